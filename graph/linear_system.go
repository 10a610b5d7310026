package graph

import (
	"fmt"
	"slices"

	"github.com/hmmrun/hmmrun/emissions"
	"github.com/hmmrun/hmmrun/internal/kalman"
	"github.com/hmmrun/hmmrun/internal/kernel"
	"github.com/hmmrun/hmmrun/internal/linalg"
)

// System returns a linear graph's chain at params, which must not change while it is in use.
func (g *Graph) System(params []float64) (*kalman.System, error) {
	roots := make([]kernel.Matrix, len(g.Laws))
	for i, law := range g.Laws {
		n := len(law.Outcomes)
		roots[i] = kernel.Dense(slices.Clone(In(params, law.Noise.Span)), n, n)
		if !linalg.Cholesky(roots[i].Data, n, 0) {
			return nil, fmt.Errorf("%s: %w", law.Noise.Node, &emissions.AttributeError{Attribute: law.Noise.Name, Reason: "must be positive definite"})
		}
	}
	d, p := g.Latents[0].Dimension, 0
	for _, f := range g.Factors {
		p += f.Observed
	}
	s := &kalman.System{
		Mean:        In(params, g.Laws[InitialLaw].Offset.Span),
		Transition:  kernel.Dense(In(params, g.Laws[MoveLaw].Slopes.Span), d, d),
		Loadings:    kernel.Dense(make([]float64, p*d), p, d),
		InitialRoot: roots[InitialLaw], MoveRoot: roots[MoveLaw], SensorRoot: kernel.Dense(make([]float64, p*p), p, p),
	}
	from := 0
	for i, law := range g.Laws[NodeLaws:] {
		to := from + len(law.Outcomes)
		copy(s.Loadings.Data[from*d:], In(params, law.Slopes.Span))
		s.SensorRoot.RowRange(from, to).ColRange(from, to).CopyFrom(roots[NodeLaws+i])
		s.Nodes, from = append(s.Nodes, law.node(params)), to
	}
	return s, nil
}

func (law *Law) node(params []float64) kalman.Node {
	f := law.factor
	node := kalman.Node{Sensors: f.Columns[:f.Observed], Regressors: f.Columns[f.Observed:], Offset: make([]float64, f.Observed)}
	if law.Offset != nil {
		node.Offset = In(params, law.Offset.Span)
	}
	if law.Coefficients != nil {
		node.Coefficients = kernel.Dense(In(params, law.Coefficients.Span), f.Observed, len(node.Regressors))
	}
	for _, term := range law.Terms[law.Slopes.Width():] {
		node.Centers = append(node.Centers, term.Center)
	}
	return node
}

// probe filters some rows that are just as predicted. It returns the filter at the row after them,
// and their log-densities.
func (g *Graph) probe(system *kalman.System) (filter *kalman.Filter, peaks []float64) {
	filter, inputs := kalman.NewFilter(system), make([]float64, len(g.Columns))
	for filter.Advance(); len(peaks) < 16+2*len(system.Mean); filter.Advance() {
		row, _ := filter.Predict(inputs)
		for _, node := range system.Nodes {
			for _, column := range node.Regressors {
				row[column] = 0
			}
		}
		peaks = append(peaks, filter.Observe(row))
	}
	return filter, peaks
}
