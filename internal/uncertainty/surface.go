package uncertainty

import (
	"context"
	"errors"
	"math"
	"slices"

	"golang.org/x/sync/errgroup"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/inference"
)

// surface is what a fit maximised, around its optimum. A direction holds an offset for each coordinate.
type surface struct {
	ctx         context.Context
	graph       *graph.Graph
	data        *graph.Data
	threads     int
	params      []float64
	coordinates []*coordinate
	peak        float64
	// target is the fall that a step should give: far above rounding, yet well within the quadratic
	// region. Sizing steps by it makes them free of units.
	target float64
}

var errOutOfRange = errors.New("a step leaves the parameters' range")

// height returns the objective at a multiple of a direction.
func (s *surface) height(direction []float64, multiple float64) (float64, error) {
	params := slices.Clone(s.params)
	for k, offset := range direction {
		if offset *= multiple; offset == 0 {
			continue
		}
		for _, i := range s.coordinates[k].with {
			params[i] = s.coordinates[k].scale.move(params[i], offset)
		}
		for _, i := range s.coordinates[k].against {
			params[i] -= offset
		}
	}
	for _, c := range s.coordinates {
		if c.against != nil && slices.ContainsFunc(c.entries(), func(i int) bool { return params[i] < 0 }) {
			return 0, errOutOfRange
		}
	}
	// An evaluator remembers its last pass, so a shared one would make the result depend on the threads.
	evaluator := inference.Evaluator{Data: s.data, Threads: 1}
	height, err := evaluator.Expect(s.ctx, s.graph, params, nil)
	if height += s.graph.LogPrior(params); err == nil && (math.IsNaN(height) || math.IsInf(height, 0)) {
		err = errOutOfRange
	}
	return height, err
}

// fall returns the mean loss at ±v, for v a multiple of a direction. That is vᵀHv/2, where H is the information.
func (s *surface) fall(direction []float64, multiple float64) (float64, error) {
	ahead, err := s.height(direction, multiple)
	if err != nil {
		return 0, err
	}
	behind, err := s.height(direction, -multiple)
	return s.peak - (ahead+behind)/2, err
}

// axis returns the direction of one coordinate.
func (s *surface) axis(k int, length float64) []float64 {
	direction := make([]float64, len(s.coordinates))
	direction[k] = length
	return direction
}

// atBoundary reports whether a coordinate can go to one end of its range, and only one, at no loss.
func (s *surface) atBoundary(k int) bool {
	const vanishing = 1e-12
	c := s.coordinates[k]
	if c.ends == [2]float64{} {
		return false
	}
	if value := s.params[c.with[0]]; c.against != nil && value < vanishing || c.scale.slope(value) == 0 {
		return true
	}
	var costless [2]bool
	for side, end := range c.ends {
		height, err := s.height(s.axis(k, end), 1)
		costless[side] = err == nil && s.peak-height < 2*s.target
	}
	return costless[0] != costless[1]
}

// step is a direction, sized so that the surface falls by about the target.
type step struct {
	direction []float64
	fall      float64 // zero if the surface is flat, or has no peak, that way
}

// size stretches a direction by at most the given factor, until the surface falls by about the target.
func (s *surface) size(direction []float64, most float64) step {
	var length, fall float64
	for try, tries := 1.0, 0; tries < 24 && s.ctx.Err() == nil; tries++ {
		measured, err := s.fall(direction, try)
		if err != nil { // out of range
			try, most = max(try/4, math.Sqrt(length*try)), try/1.5
			continue
		}
		length, fall = try, measured
		if fall > s.target/2 && fall < 2*s.target || fall < s.target && try >= most || fall < -s.target {
			break
		}
		try = min(try*min(max(math.Sqrt(s.target/max(fall, 0)), 0.01), 30), most)
	}
	if fall < s.target/100 {
		return step{direction: direction}
	}
	// On a peak, half the step loses a quarter as much. A tangent to a curved ridge loses a sixteenth.
	if half, err := s.fall(direction, length/2); err != nil || fall > 6*half {
		return step{direction: direction}
	}
	return step{floats.ScaleTo(make([]float64, len(direction)), length, direction), fall}
}

// information returns the observed information between steps, each scaled to have an information of 1.
func (s *surface) information(steps []step) (*mat.SymDense, error) {
	h := mat.NewSymDense(len(steps), nil)
	return h, s.each(len(steps), func(i int) error {
		h.SetSym(i, i, 1)
		a := steps[i]
		for j := i + 1; j < len(steps); j++ {
			// The midpoint of two steps is in range if they are, and it falls by (fall a + fall b + aᵀHb)/4.
			b := steps[j]
			between, err := s.fall(floats.AddTo(make([]float64, len(a.direction)), a.direction, b.direction), 0.5)
			if err != nil {
				return err
			}
			h.SetSym(i, j, (4*between-a.fall-b.fall)/(2*math.Sqrt(a.fall*b.fall)))
		}
		return nil
	})
}

// each calls work(0) to work(n-1) across the threads.
func (s *surface) each(n int, work func(i int) error) error {
	var group errgroup.Group
	group.SetLimit(s.threads)
	for i := range n {
		group.Go(func() error { return work(i) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return s.ctx.Err()
}
