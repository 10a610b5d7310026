package graph

import (
	"math"
	"slices"

	"github.com/hmmrun/hmmrun/emissions"
	"github.com/hmmrun/hmmrun/internal/kernel"
	"github.com/hmmrun/hmmrun/internal/linalg"
)

// Chart is coordinates for a linear graph's free parameters, about one point. A step of 1 in any of
// them is very roughly one standard error. A covariance is charted by its root, in which a variance
// that belongs at zero is an ordinary optimum, and not an edge that EM only creeps towards.
type Chart struct {
	Size int

	graph  *Graph
	origin []float64
	means  []meanChart
	noises []noiseChart
}

// meanChart covers the free coefficients of one outcome, which move by basisᵀ·coordinates.
type meanChart struct {
	Span
	law, outcome int
	terms        []int     // -1 is the offset
	pivots       []float64 // the values about which slopes turn: zero, unless the offset is free
	basis        kernel.Matrix
}

// noiseChart covers a covariance, whose free entries are those of root·rootᵀ + diag(ridge).
type noiseChart struct {
	Span
	law         int
	free        []int // in the lower triangle
	root, ridge []float64
	steps       []float64 // for each row of the root
}

// Chart returns coordinates about params, given their statistics.
func (g *Graph) Chart(params, stats []float64) (*Chart, error) {
	surprises, err := g.surprises(params)
	if err != nil {
		return nil, err
	}
	c := &Chart{graph: g, origin: params}
	for i, law := range g.Laws {
		if law.moments(stats).At(0, 0) < emissions.Negligible {
			continue
		}
		for outcome, surprise := range surprises[i] {
			c.addMean(i, outcome, surprise, stats)
		}
		if !law.Tied {
			c.addNoise(i, surprises[i], law.moments(stats).At(0, 0))
		}
	}
	return c, nil
}

// surprises returns, for each law's outcomes, the standard deviation given some rows before. That,
// and not the law's own noise, is how sharply the data tells a change in the law.
func (g *Graph) surprises(params []float64) ([][]float64, error) {
	system, err := g.System(params)
	if err != nil {
		return nil, err
	}
	initial := g.Laws[InitialLaw]
	system.InitialRoot.Fill(0)
	for i, outcome := range initial.Outcomes {
		system.InitialRoot.Set(i, i, outcome.Scale)
	}
	filter, _ := g.probe(system)
	_, state := filter.State()
	_, columns := filter.Predict(make([]float64, len(g.Columns)))
	surprises := [][]float64{slices.Clone(state), state}
	for i, sd := range state {
		surprises[InitialLaw][i] = math.Sqrt(sd*sd + params[initial.Noise.From+i*(len(state)+1)])
	}
	for _, f := range g.Factors {
		surprises = append(surprises, columns[f.Columns[0]:][:f.Observed])
	}
	return surprises, nil
}

func (c *Chart) place(size int) Span {
	c.Size += size
	return Span{c.Size - size, c.Size}
}

func (c *Chart) addMean(index, outcome int, surprise float64, stats []float64) {
	law := c.graph.Laws[index]
	m, centers := meanChart{law: index, outcome: outcome, pivots: make([]float64, len(law.Terms))}, c.graph.centers(law, c.origin)
	for term := -1; term < len(law.Terms); term++ {
		if at := law.Entry(outcome, term); at >= 0 && !c.graph.Held[at] {
			m.terms = append(m.terms, term)
		}
	}
	n := len(m.terms)
	if n == 0 {
		return
	}
	if m.terms[0] < 0 {
		m.pivots = centers
	}
	moments, products := law.moments(stats), make([]float64, n*n)
	for i, a := range m.terms {
		rowA, liftA := m.locate(law, a, centers)
		for j, b := range m.terms[:i+1] {
			rowB, liftB := m.locate(law, b, centers)
			products[i*n+j] = moments.At(rowA, rowB) + liftA*moments.At(rowB, 0) + liftB*(moments.At(rowA, 0)+liftA*moments.At(0, 0))
		}
	}
	linalg.Cholesky(products, n, 1e-13)
	m.Span, m.basis = c.place(n), kernel.Dense(make([]float64, n*n), n, n)
	linalg.InvertLower(m.basis.Data, products, n)
	kernel.Affine(m.basis.Data, surprise, m.basis.Data, 0)
	c.means = append(c.means, m)
}

// locate returns a term's row of the moments, and what to add to measure it from its pivot.
func (m *meanChart) locate(law *Law, term int, centers []float64) (row int, lift float64) {
	if term < 0 {
		return 0, 0
	}
	return 1 + len(law.Outcomes) + term, centers[term] - m.pivots[term]
}

func (c *Chart) addNoise(index int, surprises []float64, rows float64) {
	law, n := c.graph.Laws[index], len(surprises)
	covariance, held := In(c.origin, law.Noise.Span), In(c.graph.Held, law.Noise.Span)
	v := noiseChart{law: index, ridge: make([]float64, n)}
	for at := range covariance {
		if at%n <= at/n && !held[at] {
			v.free = append(v.free, at)
		}
	}
	// The ridge keeps the matrix far enough from singular for the gradient to have some digits.
	for _, share := range []float64{1e-6, 1e-8} {
		v.root = slices.Clone(covariance)
		for i, floor := range law.Floors {
			if at := i * (n + 1); !held[at] {
				v.ridge[i] = floor + share*covariance[at]
				v.root[at] -= v.ridge[i]
			}
		}
		if linalg.Cholesky(v.root, n, 0) {
			break
		}
	}
	for _, surprise := range surprises {
		v.steps = append(v.steps, surprise/math.Sqrt(rows))
	}
	if v.Span = c.place(len(v.free)); v.Len() > 0 {
		c.noises = append(c.noises, v)
	}
}

func (v *noiseChart) rootAt(point []float64) kernel.Matrix {
	n, root := len(v.steps), slices.Clone(v.root)
	for i, at := range v.free {
		root[at] += v.steps[at/n] * point[v.From+i]
	}
	return kernel.Dense(root, n, n)
}

// At returns the parameters at a point.
func (c *Chart) At(point []float64) []float64 {
	params := slices.Clone(c.origin)
	for _, m := range c.means {
		law, moves := c.graph.Laws[m.law], make([]float64, m.Len())
		for i, coordinate := range In(point, m.Span) {
			kernel.AddScaled(moves, coordinate, m.basis.Row(i))
		}
		for i, term := range m.terms {
			if params[law.Entry(m.outcome, term)] += moves[i]; term >= 0 && m.terms[0] < 0 {
				params[law.Entry(m.outcome, -1)] -= moves[i] * m.pivots[term]
			}
		}
	}
	for _, v := range c.noises {
		root, covariance := v.rootAt(point), In(params, c.graph.Laws[v.law].Noise.Span)
		for _, at := range v.free {
			i, j := at/root.Rows, at%root.Rows
			if covariance[at] = kernel.Dot(root.Row(i), root.Row(j)); i == j {
				covariance[at] += v.ridge[i]
			}
			covariance[j*root.Rows+i] = covariance[at]
		}
	}
	c.graph.Tie(params)
	return params
}
