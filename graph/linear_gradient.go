package graph

import (
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/hmmrun/hmmrun/internal/kernel"
	"github.com/hmmrun/hmmrun/internal/linalg"
)

// lawSlopes is the gradient of the log-likelihood in one law. By Fisher's identity, it is that of
// the expected complete log-likelihood.
type lawSlopes struct {
	mean  *mat.Dense // [outcome][row of the moments], for 1 and the centred terms
	noise *mat.Dense // doubled
}

// Gradient returns the slope of the log-likelihood at a point, given its parameters and their statistics.
func (c *Chart) Gradient(point, params, stats []float64) []float64 {
	g, gradient := c.graph, make([]float64, c.Size)
	var slopes []lawSlopes
	for _, law := range g.Laws {
		slopes = append(slopes, law.slopes(params, stats))
	}
	if g.Laws[InitialLaw].Tied {
		g.passTiedSlopes(slopes[MoveLaw], slopes[InitialLaw].noise, params)
	}
	for _, m := range c.means {
		law := g.Laws[m.law]
		centers, centred, own := g.centers(law, params), slopes[m.law].mean.RawRowView(m.outcome), make([]float64, m.Len())
		for i, term := range m.terms {
			row, lift := m.locate(law, term, centers)
			own[i] = centred[row] + lift*centred[0]
		}
		for i := range own {
			gradient[m.From+i] = kernel.Dot(m.basis.Row(i), own)
		}
	}
	for _, v := range c.noises {
		n, noise := len(v.steps), slopes[v.law].noise
		for at, held := range In(g.Held, g.Laws[v.law].Noise.Span) {
			if held {
				noise.Set(at/n, at%n, 0)
			}
		}
		byRoot := times(noise, mat.NewDense(n, n, v.rootAt(point).Data))
		for i, at := range v.free {
			gradient[v.From+i] = v.steps[at/n] * byRoot.At(at/n, at%n)
		}
	}
	return gradient
}

// slopes returns Ω·Σ noise·termᵀ and Ω·(Σ noise·noiseᵀ - rows·covariance)·Ω, for the precision Ω.
func (law *Law) slopes(params, stats []float64) lawSlopes {
	n, moments := len(law.Outcomes), law.wholeMoments(stats)
	excess := moments.Slice(1, 1+n, 0, law.side()).(*mat.Dense)
	for i := range n {
		kernel.AddScaled(excess.RawRowView(i)[1:1+n], -moments.At(0, 0), In(params, law.Noise.Span)[i*n:][:n])
	}
	precision, _ := law.precision(params)
	mean := times(precision, excess)
	return lawSlopes{mean, times(mean.Slice(0, n, 1, 1+n), precision)}
}

// wholeMoments returns a copy of the law's moments with both triangles.
func (law *Law) wholeMoments(stats []float64) *mat.Dense {
	lower, whole := law.moments(stats), mat.NewDense(law.side(), law.side(), nil)
	whole.Apply(func(i, j int, _ float64) float64 { return lower.At(max(i, j), min(i, j)) }, whole)
	return whole
}

// precision returns the inverse of the law's covariance, and that covariance's log-determinant.
func (law *Law) precision(params []float64) (precision *mat.Dense, logDet float64) {
	n := len(law.Outcomes)
	values, inverse := slices.Clone(In(params, law.Noise.Span)), make([]float64, n*n)
	linalg.Cholesky(values, n, 0)
	logDet = linalg.LogDet(values, n)
	linalg.InvertLower(inverse, values, n)
	linalg.Gram(values, inverse, n)
	return mat.NewDense(n, n, values), logDet
}

// times returns the product of some matrices.
func times(first mat.Matrix, others ...mat.Matrix) (result *mat.Dense) {
	for _, other := range others {
		result = new(mat.Dense)
		result.Mul(first, other)
		first = result
	}
	return result
}
