package graph

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/hmmrun/hmmrun/emissions"
)

// Unconstrain maps parameters to coordinates in which every point is valid and no unit matters,
// so that straight lines there are safe to follow. Probabilities become square roots, in which one
// that dwindles to nothing settles, where its logarithm would run on.
func (g *Graph) Unconstrain(params []float64) []float64 {
	point := slices.Clone(params)
	for _, p := range g.Parameters {
		values := In(point, p.Span)
		if p.Constraint == emissions.Covariance {
			p.Groups(func(_ int, group Span) { factorCovariance(In(point, group), p.Width()) })
			continue
		}
		for i, value := range values {
			switch p.Constraint {
			case emissions.Simplex:
				values[i] = math.Sqrt(value)
			case emissions.Probability:
				values[i] = math.Asin(math.Sqrt(value))
			case emissions.Positive, emissions.NonNegative:
				values[i] = math.Log(max(value, 1e-300)) / 2
			default:
				values[i] = value / p.unit(i)
			}
		}
	}
	return point
}

// Constrain is the inverse of Unconstrain. Held entries, and any covariance matrix that has one,
// are taken from near. It returns nil if the point is too far out to be represented.
func (g *Graph) Constrain(point, near []float64) []float64 {
	params := slices.Clone(point)
	for _, p := range g.Parameters {
		values := In(params, p.Span)
		for i, value := range values {
			switch p.Constraint {
			case emissions.Simplex:
				values[i] = value * value
			case emissions.Probability:
				values[i] = math.Pow(math.Sin(value), 2)
			case emissions.Positive, emissions.NonNegative:
				values[i] = math.Exp(2 * value)
			case emissions.Real, emissions.Angle:
				values[i] = value * p.unit(i)
			}
			if g.Held[p.From+i] {
				values[i] = near[p.From+i]
			}
		}
		switch p.Constraint {
		case emissions.Simplex:
			p.Groups(func(row int, group Span) { rescale(In(params, group), In(g.Held, group), p.Total(params, row)) })
		case emissions.Covariance:
			p.Groups(func(_ int, group Span) {
				if slices.Contains(In(g.Held, group), true) {
					copy(In(params, group), In(near, group))
				} else {
					expandCovariance(In(params, group), p.Width())
				}
			})
		}
	}
	g.avoidZeros(params)
	if slices.ContainsFunc(params, func(value float64) bool { return math.IsNaN(value) || math.IsInf(value, 0) }) {
		return nil
	}
	return params
}

func (p *Parameter) unit(i int) float64 {
	if len(p.Units) == 0 {
		return 1
	}
	return p.Units[i%len(p.Units)]
}

// factorCovariance replaces a matrix by its Cholesky factor, with each row divided by its
// diagonal entry, and that entry by its logarithm.
func factorCovariance(m []float64, n int) {
	if n == 1 {
		m[0] = math.Log(m[0]) / 2
		return
	}
	var factor mat.Cholesky
	valid := factor.Factorize(mat.NewSymDense(n, m))
	clear(m)
	if !valid {
		m[0] = math.NaN()
		return
	}
	upper := factor.RawU()
	for i := range n {
		for j := range i {
			m[i*n+j] = upper.At(j, i) / upper.At(i, i)
		}
		m[i*n+i] = math.Log(upper.At(i, i))
	}
}

func expandCovariance(m []float64, n int) {
	lower := make([]float64, n*n)
	for i := range n {
		lower[i*n+i] = math.Exp(m[i*n+i])
		for j := range i {
			lower[i*n+j] = m[i*n+j] * lower[i*n+i]
		}
	}
	for i := range n {
		for j := range i + 1 {
			sum := 0.0
			for k := range j + 1 {
				sum += lower[i*n+k] * lower[j*n+k]
			}
			m[i*n+j], m[j*n+i] = sum, sum
		}
	}
}
