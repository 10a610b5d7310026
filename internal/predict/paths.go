package predict

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/hmmrun/hmmrun/inference"
)

// paths are random futures of one sequence. They stand in for a node's distribution where that
// depends on values that are yet to be drawn. Each has a window of rows: its lags, and then its newest.
type paths struct {
	*drawer
	source   *rand.PCG
	newest   []int
	samplers []*inference.LinearSampler
	values   []float64
}

// newPaths makes 32,768 paths, or fewer if their windows are very large.
func newPaths(r *recipe) *paths {
	window := r.Conditioned + 1
	count := min(max(1<<24/(window*len(r.variables)), 1<<10), 1<<15)
	p := &paths{source: rand.NewPCG(0, 0), values: make([]float64, count)}
	p.drawer = newDrawer(r, count*window, rand.New(p.source), "a forecast with lags")
	for i := range count {
		p.newest = append(p.newest, (i+1)*window-1)
		p.positions[p.newest[i]] = r.Conditioned
	}
	return p
}

// startPaths draws where each path stands at the sequence's last row.
func (f *forecaster) startPaths(sequence int, k *track, fresh bool) {
	if f.paths == nil {
		f.paths = newPaths(f.recipe)
	}
	p := f.paths
	p.source.Seed(f.Seed, forecastStream) // so that a sequence's forecast owes nothing to the others
	starts := make([]inference.Walker, len(p.newest))
	if p.samplers = p.samplers[:0]; k.linear == nil && !fresh {
		k.belief.Scatter(starts, p.random)
	}
	for i, row := range p.newest {
		if p.walkers[row] = starts[i]; k.linear != nil {
			p.samplers = append(p.samplers, k.linear.Fork(p.random))
		}
		for column, c := range f.Columns {
			if c.Lag > 0 {
				f.sources[column].Values[row-c.Lag] = f.future.Columns[column][sequence*f.Steps]
			}
		}
	}
}

// simulate takes the paths to a row of the forecast, and describes the nodes that need them.
func (f *forecaster) simulate(row int) error {
	p := f.paths
	for _, newest := range p.newest {
		p.setInputs(newest, f.inputRows[row/f.Steps]+row%f.Steps)
	}
	if alive, err := p.draw(f.ahead.stepper, row); err != nil || !alive {
		f.paths = nil // so the rest of this sequence has empty cells
		return err
	}
	for _, x := range f.mixtures {
		for i := 0; i < x.Observed && !f.exact(x.Factor, row%f.Steps); i++ {
			v := f.sources[x.Columns[i]]
			for j, newest := range p.newest {
				p.values[j] = v.Values[newest]
			}
			if v.Symbols != nil {
				setRow(f.outputs[x.Columns[i]], row, shares(p.values, len(v.Symbols))...)
			} else {
				setRow(f.outputs[x.Columns[i]], row, describe(p.values, f.Level, x.circular)...)
			}
		}
	}
	for _, newest := range p.newest {
		p.copyRows(newest-f.Conditioned, newest-f.Conditioned+1, f.Conditioned)
	}
	return nil
}

// draw draws each path's newest row, and reports whether there are any. A forecast takes it that
// the sequence goes on, so a path that ends is replaced by a copy of one that does not.
func (p *paths) draw(stepper *inference.Stepper, row int) (alive bool, err error) {
	for i, sampler := range p.samplers {
		if err := p.drawLinear(sampler, p.newest[i]); err != nil {
			return false, err
		}
	}
	if stepper == nil {
		return true, nil
	}
	var living, ended []int
	for _, newest := range p.newest {
		if goesOn, err := stepper.Walk(&p.walkers[newest], row, p.random); err != nil {
			return false, err
		} else if goesOn {
			living = append(living, newest)
		} else {
			ended = append(ended, newest)
		}
	}
	if living == nil {
		return false, nil
	}
	for _, newest := range ended {
		twin := living[p.random.IntN(len(living))]
		p.walkers[newest] = p.walkers[twin]
		p.copyRows(newest-p.Conditioned, twin-p.Conditioned, p.Conditioned)
	}
	return true, p.drawDiscrete(p.newest)
}

func shares(symbols []float64, levels int) []float64 {
	shares := make([]float64, levels)
	for _, symbol := range symbols {
		shares[int(symbol)] += 1 / float64(len(symbols))
	}
	return shares
}

// describe returns the mean, the standard deviation and the ends of an interval. It reorders the values.
func describe(values []float64, level float64, circular bool) []float64 {
	if circular {
		center := stat.CircularMean(values, nil)
		for i, angle := range values {
			values[i] = nearest(angle, center)
		}
	}
	slices.Sort(values)
	mean, sd := stat.MeanStdDev(values, nil)
	outside := int((1 - level) / 2 * float64(len(values)))
	if math.IsNaN(sd) {
		sd = math.Inf(1)
	}
	return []float64{mean, sd, values[outside], values[len(values)-1-outside]}
}
