package inference

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hmmrun/hmmrun/emissions"
	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/internal/kernel"
)

const (
	nudge      = 1e-3 // of a column's spread
	mostGroups = 4    // of columns that are nudged together
)

// profile measures how narrow a factor's states are, with no knowledge of the family. The
// sharpness at a row is the second difference of the log density, 2·L(x) - L(x+δ) - L(x-δ),
// which for a Gaussian is (δ/σ)².
type profile struct {
	factor  *graph.Factor
	density emissions.Density
	rows    emissions.Block
	timed   bool      // the order of the rows means something
	spreads []float64 // of the observed columns

	weights, logs kernel.Matrix   // [state][row]
	sharpness     []kernel.Matrix // for each group of columns
	usual         []float64       // the median sharpness of each group
}

func newProfile(g *graph.Graph, f *graph.Factor, data *graph.Data, params []float64, shares []kernel.Matrix) (p *profile, err error) {
	p = &profile{factor: f, timed: g.Engine == graph.DiscreteChain, weights: jointWeights(f, data, shares)}
	data.Fill(&p.rows, f, graph.Span{To: data.Rows()})
	for column := range f.Observed {
		_, spread := centerAndSpread(everyNth(p.rows.Row(column), 256))
		p.spreads = append(p.spreads, spread)
	}
	if p.density, err = f.At(params); err != nil {
		return nil, err
	}
	if p.logs, err = p.shifted(0, 0); err != nil {
		return nil, err
	}
	for group := range min(f.Observed, mostGroups) {
		if err := p.measure(group); err != nil {
			return nil, err
		}
	}
	return p, nil
}

// everyNth returns about n values at even steps.
func everyNth(values []float64, n int) (sample []float64) {
	for i := 0; i < len(values); i += ceilDiv(len(values), n) {
		sample = append(sample, values[i])
	}
	return sample
}

// extremes returns the least and the greatest value that is not missing.
func extremes(values []float64) (least, most float64) {
	return values[floats.MinIdx(values)], values[floats.MaxIdx(values)]
}

// shifted returns the log densities with one group of columns moved by some spreads.
func (p *profile) shifted(group int, by float64) (kernel.Matrix, error) {
	rows := emissions.Block{Matrix: kernel.NewMatrix(p.rows.Rows, p.rows.Cols), Gaps: p.rows.Gaps}
	rows.CopyFrom(p.rows.Matrix)
	for column := group; column < p.factor.Observed; column += mostGroups {
		kernel.Affine(rows.Row(column), 1, rows.Row(column), by*p.spreads[column])
	}
	// The range of the data lies within the support.
	if by != 0 && p.factor.Emission.Check(rows) != nil {
		for column := group; column < p.factor.Observed; column += mostGroups {
			least, most := extremes(p.rows.Row(column))
			for row, value := range rows.Row(column) {
				rows.Set(column, row, min(max(value, least), most))
			}
		}
	}
	logs := kernel.NewMatrix(p.factor.States, rows.Cols)
	return logs, p.density.LogLikelihood(logs, rows)
}

func (p *profile) measure(group int) error {
	sharpness, err := p.shifted(group, nudge)
	if err != nil {
		return err
	}
	below, err := p.shifted(group, -nudge)
	if err != nil {
		return err
	}
	own := make([]float64, p.rows.Cols)
	for state := range sharpness.Rows {
		for row, above := range sharpness.Row(state) {
			value := 2*p.logs.At(state, row) - above - below.At(state, row)
			if !(value > 0 && value < math.Inf(1)) {
				value = 0
			}
			sharpness.Set(state, row, value)
		}
	}
	for row := range own {
		heaviest := 0
		for state := range sharpness.Rows {
			if p.weights.At(state, row) > p.weights.At(heaviest, row) {
				heaviest = state
			}
		}
		own[row] = sharpness.At(heaviest, row)
	}
	sample := append(slices.DeleteFunc(everyNth(own, 256), func(value float64) bool { return value == 0 }), nudge*nudge)
	slices.Sort(sample)
	p.sharpness, p.usual = append(p.sharpness, sharpness), append(p.usual, sample[len(sample)/2])
	return nil
}

// peak returns a state's greatest sharpness among its own rows, in one group of columns.
func (p *profile) peak(state, group int) (peak float64) {
	weights := p.weights.Row(state)
	least := min(0.2, slices.Max(weights)/2)
	for row, value := range p.sharpness[group].Row(state) {
		if weights[row] > least {
			peak = max(peak, value)
		}
	}
	return peak
}
