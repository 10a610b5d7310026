package inference

import (
	"math"
	"slices"

	"github.com/hmmrun/hmmrun/emissions"
	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/internal/kernel"
)

const (
	nudge     = 1e-3 // of a column's spread
	mostNudge = 4    // groups of columns that are nudged apart
	narrower  = 50   // times the usual sharpness: a spread seven times less
	foreign   = 4    // nats below the usual log density: three standard deviations out
	lasting   = 0.8  // chance that a row in a spike is followed by another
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
	for group := range min(f.Observed, mostNudge) {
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

// shifted returns the log densities with one group of columns moved by some spreads.
func (p *profile) shifted(group int, by float64) (kernel.Matrix, error) {
	rows := emissions.Block{Matrix: kernel.NewMatrix(p.rows.Rows, p.rows.Cols), Gaps: p.rows.Gaps}
	rows.CopyFrom(p.rows.Matrix)
	for column := group; column < p.factor.Observed; column += mostNudge {
		kernel.Affine(rows.Row(column), 1, rows.Row(column), by*p.spreads[column])
	}
	// The range of the data lies within the support.
	if by != 0 && p.factor.Emission.Check(rows) != nil {
		for column := group; column < p.factor.Observed; column += mostNudge {
			present := slices.DeleteFunc(slices.Clone(p.rows.Row(column)), math.IsNaN)
			least, most := slices.Min(append(present, math.Inf(1))), slices.Max(append(present, math.Inf(-1)))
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
	mean := make([]float64, p.rows.Cols)
	for state := range sharpness.Rows {
		for row, above := range sharpness.Row(state) {
			value := 2*p.logs.At(state, row) - above - below.At(state, row)
			if !(value > 0 && value < math.Inf(1)) {
				value = 0
			}
			sharpness.Set(state, row, value)
		}
	}
	for row := range mean {
		heaviest := 0
		for state := range sharpness.Rows {
			if p.weights.At(state, row) > p.weights.At(heaviest, row) {
				heaviest = state
			}
		}
		mean[row] = sharpness.At(heaviest, row)
	}
	sample := append(slices.DeleteFunc(everyNth(mean, 256), func(value float64) bool { return value == 0 }), nudge*nudge)
	slices.Sort(sample)
	p.sharpness, p.usual = append(p.sharpness, sharpness), append(p.usual, sample[len(sample)/2])
	return nil
}

// sharpest returns the group of columns in which a state is narrowest, and its greatest sharpness there.
func (p *profile) sharpest(state int) (group int, peak float64) {
	weights := p.weights.Row(state)
	least := min(0.2, slices.Max(weights)/2)
	for i, sharpness := range p.sharpness {
		for row, value := range sharpness.Row(state) {
			if weights[row] > least && value/p.usual[i] > peak/p.usual[group] {
				group, peak = i, value
			}
		}
	}
	return group, peak
}

// examine reports whether a suspect is a spike and, if so, a genuine one. It is genuine if it has
// enough rows, and they come in long runs or nothing else in the model could explain them.
func (p *profile) examine(s suspect) (spiked, genuine bool, err error) {
	group, peak := p.sharpest(s.state)
	inside := slices.Clone(p.weights.Row(s.state))
	for row, value := range p.sharpness[group].Row(s.state) {
		if value < peak/4 {
			inside[row] = 0
		}
	}
	rows, ratio := kernel.Sum(inside), peak/p.usual[group]
	switch {
	case !s.collapsed && (ratio < narrower || rows >= handful(p.factor) || rows < 0.5):
		return false, false, nil
	case rows < fewestRows(p.factor) || len(p.factor.Parents) == 1 && s.rows < 0.5:
		return true, false, nil
	case ratio < 4: // most of the data is as narrow
		return true, true, nil
	case s.collapsed && p.timed && kernel.Dot(inside[1:], inside[:len(inside)-1]) > lasting*kernel.Dot(inside, inside):
		return true, true, nil
	}
	distance, err := p.distance(s.state, group, peak, inside)
	return s.collapsed || distance < foreign, distance >= foreign, err
}

// distance returns how far the log density of a spike's rows, under the rest of the model, falls
// short of that of the other rows.
func (p *profile) distance(state, group int, peak float64, inside []float64) (float64, error) {
	rest := slices.Repeat([]float64{kernel.Lowest}, len(inside))
	usual, total := 0.0, kernel.Tiny
	for other := range p.factor.States {
		for row, log := range p.logs.Row(other) {
			if weight := p.weights.At(other, row); p.sharpness[group].At(other, row) < peak/4 {
				if rest[row] = max(rest[row], log); weight > 1e-9 {
					usual, total = usual+weight*log, total+weight
				}
			}
		}
	}
	if kernel.Sum(inside) < 0.9*kernel.Sum(p.weights.Row(state)) { // a component, whose siblings show just beside it
		beside, err := p.shifted(group, 10*nudge/math.Sqrt(peak))
		if err != nil {
			return 0, err
		}
		for row, log := range beside.Row(state) {
			rest[row] = max(rest[row], log)
		}
	}
	distance := 0.0
	for row, weight := range inside {
		distance += weight * min(usual/total-rest[row], 4*foreign)
	}
	return distance / kernel.Sum(inside), nil
}
