package graph

import (
	"math"
	"slices"

	"github.com/hmmrun/hmmrun/emissions"
	"github.com/hmmrun/hmmrun/internal/kernel"
	"github.com/hmmrun/hmmrun/internal/linalg"
)

// maximizeLaws is the M-step of a linear graph. Each law is a normal regression, so the Gaussian
// family takes the step, with its care for held entries and floors. It regresses the law's
// noise, and so finds the change in each coefficient.
func (g *Graph) maximizeLaws(params, stats []float64) ([]float64, error) {
	next := slices.Clone(params)
	for _, law := range g.Laws {
		entries, moments := law.entries(), law.moments(stats)
		means := len(entries) - law.Noise.Len()
		own, held := make([]float64, len(entries)), make([]bool, len(entries))
		for i, at := range entries {
			held[i] = at < 0 || g.Held[at]
		}
		if !slices.Contains(held, false) || moments.At(0, 0) < emissions.Negligible {
			continue
		}
		copy(own[means:], In(params, law.Noise.Span))
		if err := law.regress(own, held, moments, g.centers(law, params)); err != nil {
			return nil, err
		}
		for i, at := range entries[:means] {
			if !held[i] {
				next[at] += own[i]
			}
		}
		copy(In(next, law.Noise.Span), own[means:])
	}
	if g.Laws[InitialLaw].Tied {
		g.shortenTied(next, params, stats)
	}
	return next, nil
}

// Entry returns where the parameter vector holds an outcome's coefficient on a term, or its offset
// for term -1. It returns -1 if the law has no offset.
func (law *Law) Entry(outcome, term int) int {
	switch {
	case term < 0 && law.Offset == nil:
		return -1
	case term < 0:
		return law.Offset.From + outcome
	case term < law.Slopes.Width():
		return law.Slopes.From + outcome*law.Slopes.Width() + term
	}
	return law.Coefficients.From + outcome*law.Coefficients.Width() + term - law.Slopes.Width()
}

// entries lists the law's parameters in the order of a Gaussian's.
func (law *Law) entries() (entries []int) {
	for i := range law.Outcomes {
		entries = append(entries, law.Entry(i, -1))
	}
	for i := range law.Outcomes {
		for j := range law.Terms {
			entries = append(entries, law.Entry(i, j))
		}
	}
	for at := law.Noise.From; at < law.Noise.To; at++ {
		entries = append(entries, at)
	}
	return entries
}

// moments views the law's statistics: the lower triangle of Σ weight·E[v·vᵀ], where v is 1,
// the noise, and the terms less their centers.
func (law *Law) moments(stats []float64) kernel.Matrix {
	return kernel.Dense(In(stats, law.statistics), law.side(), law.side())
}

// centers returns what a law's terms are measured from, in statistics gathered at params.
func (g *Graph) centers(law *Law, params []float64) []float64 {
	centers := make([]float64, len(law.Terms))
	for i, term := range law.Terms {
		centers[i] = term.Center
	}
	copy(centers, In(params, g.Laws[InitialLaw].Offset.Span))
	return centers
}

// regress takes a Gaussian's M-step, in place, on rows that have the given moments.
func (law *Law) regress(params []float64, held []bool, moments kernel.Matrix, centers []float64) error {
	rows, weights := rowsWith(moments)
	setup := emissions.Setup{States: 1}
	for _, floor := range law.Floors { // the family's own floor is 1e-12 of a squared scale
		setup.Columns = append(setup.Columns, emissions.Column{Scale: 1e6 * math.Sqrt(floor)})
	}
	for i, center := range centers {
		row := rows.Row(len(law.Outcomes) + i)
		kernel.Affine(row, 1, row, center)
		setup.Regressors = append(setup.Regressors, emissions.Column{Center: kernel.Sum(row) / float64(len(row)), Scale: law.Terms[i].Scale})
	}
	emission, err := emissions.Gaussian{}.Configure(setup)
	if err != nil {
		return err
	}
	density, err := emission.At(slices.Clone(params))
	if err != nil {
		return err
	}
	stats := make([]float64, emission.Layout().Statistics)
	if err := density.Accumulate(stats, emissions.Block{Matrix: rows}, weights); err != nil {
		return err
	}
	return density.Maximize(params, held, stats)
}

// rowsWith returns weighted rows with the given moments: the mean, plus and minus each column
// of the covariance's root.
func rowsWith(moments kernel.Matrix) (rows, weights kernel.Matrix) {
	n, total := moments.Rows-1, moments.At(0, 0)
	root := slices.Clone(moments.Data)
	linalg.Cholesky(root, n+1, 1e-15)
	rows, weights = kernel.NewMatrix(n, 2*n), kernel.NewMatrix(1, 2*n)
	weights.Fill(total / float64(2*n))
	for i := range n {
		for j, value := range root[(i+1)*(n+1)+1:][:n] {
			mean, reach := moments.At(i+1, 0)/total, value*math.Sqrt(float64(n)/total)
			rows.Set(i, 2*j, mean+reach)
			rows.Set(i, 2*j+1, mean-reach)
		}
	}
	return rows, weights
}
