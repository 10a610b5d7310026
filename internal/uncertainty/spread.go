package uncertainty

import (
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// spread is the shape of a peak.
type spread struct {
	// deviations are independent directions, each one standard error long.
	deviations [][]float64
	// flats are the directions in which there is no peak.
	flats [][]float64
	// units holds each coordinate's standard error when the others are known, if it has one.
	units []float64
}

// measure finds the shape of the peak. Finite differences blur a direction that is much flatter than
// the others, so where there is one it measures again along the principal directions.
func (s *surface) measure() (*spread, error) {
	const rounds, weak = 3, 1e-3
	sp := &spread{units: make([]float64, len(s.coordinates))}
	var directions [][]float64
	for k, c := range s.coordinates {
		directions = append(directions, s.axis(k, c.step))
	}
	for round, most := 1, 1e9; ; round, most = round+1, 1e4 {
		steps, err := s.sizeAll(directions, most, sp)
		if err != nil || len(steps) == 0 {
			return sp, err
		}
		for i := 0; round == 1 && i < len(steps); i++ {
			floats.AddScaled(sp.units, 1/math.Sqrt(2*steps[i].fall), steps[i].direction)
		}
		var curvatures []float64
		if directions, curvatures, err = s.principal(steps); err != nil {
			return nil, err
		}
		if curvatures[0] < weak && round < rounds {
			for _, direction := range directions {
				floats.Scale(math.Sqrt(2*s.target), direction)
			}
			continue
		}
		for i, direction := range directions {
			if curvatures[i] < weak {
				sp.flats = append(sp.flats, direction)
			} else {
				floats.Scale(1/math.Sqrt(curvatures[i]), direction)
				sp.deviations = append(sp.deviations, direction)
			}
		}
		return sp, nil
	}
}

// sizeAll returns a step for each direction that has a peak, and adds the others to the flats.
func (s *surface) sizeAll(directions [][]float64, most float64, sp *spread) (steps []step, err error) {
	sized := make([]step, len(directions))
	err = s.each(len(sized), func(i int) error {
		sized[i] = s.size(directions[i], most)
		return nil
	})
	for _, step := range sized {
		if step.fall > 0 {
			steps = append(steps, step)
		} else {
			sp.flats = append(sp.flats, step.direction)
		}
	}
	return steps, err
}

// principal returns the combinations of steps that are independent, and the information along each, rising.
func (s *surface) principal(steps []step) (directions [][]float64, curvatures []float64, err error) {
	information, err := s.information(steps)
	if err != nil {
		return nil, nil, err
	}
	var eigen mat.EigenSym
	if !eigen.Factorize(information, true) {
		return nil, nil, errors.New("the information matrix has no eigenvalues")
	}
	var vectors mat.Dense
	eigen.VectorsTo(&vectors)
	for i := range steps {
		direction := make([]float64, len(s.coordinates))
		for j, step := range steps {
			floats.AddScaled(direction, vectors.At(j, i)/math.Sqrt(2*step.fall), step.direction)
		}
		directions = append(directions, direction)
	}
	return directions, eigen.Values(nil), nil
}

// involved returns the coordinates that take a real part in a flat direction.
func (sp *spread) involved(flat []float64) (coordinates []int) {
	const slight = 0.03 // of the largest part
	parts := make([]float64, len(flat))
	for k, offset := range flat {
		if offset != 0 && sp.units[k] == 0 {
			return []int{k}
		} else if offset != 0 {
			parts[k] = math.Abs(offset / sp.units[k])
		}
	}
	largest := floats.Max(parts)
	for k, part := range parts {
		if part > slight*largest {
			coordinates = append(coordinates, k)
		}
	}
	return coordinates
}
