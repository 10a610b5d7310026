package emissions

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/hmmrun/hmmrun/internal/kernel"
)

// Start implements Emission.
func (u *univariate) Start(params []float64, held []bool, rows Block, weights Matrix, seed uint64) error {
	random := rand.New(rand.NewPCG(seed, 0))
	var all batch
	for column := range u.setup.Columns {
		u.gather(&all, rows.Matrix, column, false)
		if all.whole {
			for j := range all.X {
				all.rows = append(all.rows, j)
			}
		}
		for state := range u.setup.States {
			pair := state*len(u.setup.Columns) + column
			fit := u.newFit(pair, u.load(params, pair), held)
			if !fit.anyFree() {
				continue
			}
			if err := fit.start(fit.members(rows.Matrix, all.rows, weights.Row(state)), random); err != nil {
				return err
			}
			fit.store(params)
		}
	}
	return nil
}

// weightedRows are rows of a Block, all usable, with weights that sum to 1.
type weightedRows struct {
	Matrix
	weights []float64
}

// members returns the usable rows that have weight, or all of them if none has. Equal counts are merged.
func (f *pairFit) members(rows Matrix, usable []int, weights []float64) weightedRows {
	total := 0.0
	for _, j := range usable {
		total += weights[j]
	}
	var kept []int
	var shares []float64
	seen := map[float64]int{}
	for _, j := range usable {
		share := weights[j] / total
		if total < Negligible {
			share = 1 / float64(len(usable))
		}
		x := rows.At(f.column, j)
		if i, ok := seen[x]; ok {
			shares[i] += share
		} else if share > Negligible {
			if f.Support == Counts && !f.varying {
				seen[x] = len(kept)
			}
			kept, shares = append(kept, j), append(shares, share)
		}
	}
	return weightedRows{selectRows(rows, kept), shares}
}

func selectRows(rows Matrix, kept []int) Matrix {
	selected := kernel.NewMatrix(rows.Rows, len(kept))
	for c := range rows.Rows {
		(&batch{rows: kept}).pick(selected.Row(c), rows.Row(c))
	}
	return selected
}

func (f *pairFit) start(rows weightedRows, random *rand.Rand) error {
	for local, held := range f.held {
		if !held {
			f.theta[local] = 0
			if local < len(f.Parameters) {
				f.theta[local] = f.Parameters[local].bounded(f.Parameters[local].unlink(0))
			}
		}
	}
	if rows.Cols == 0 {
		return nil
	}
	b := new(batch)
	f.gather(b, rows.Matrix, f.column, false)
	mean, variance := stat.PopMeanVariance(b.X, rows.weights)
	variance = max(variance, math.Pow(2*f.floorAt(mean, f.column), 2))
	switch {
	case f.Guess != nil:
		f.guess(b, rows, mean, variance)
	case f.Maximize == nil || f.Widen == nil && f.Support != Counts:
		f.search(rows, mean, variance, random)
	}
	if f.Maximize != nil {
		plain := *f.univariate
		plain.location, plain.setup.Regressors = -1, nil
		p, _ := f.split(f.theta)
		whole := plain.newFit(f.pair, p, nil)
		sums := make([]float64, 2+len(f.Features)+len(f.attributes))
		b.addFeatures(sums, rows.weights)
		if err := whole.maximize(sums); err != nil {
			return err
		}
		if f.adopt(whole.theta); f.exact && !f.anyHeld() {
			return nil
		}
	}
	// A loose tolerance leaves a parameter that is heading for infinity where EM can still bring it back.
	return f.climb(b, rows.weights, 1e-5)
}

// guess asks the author. Outliers may have swamped the moments, so it then also asks with the
// median and the quartiles, and keeps the better answer.
func (f *pairFit) guess(b *batch, rows weightedRows, mean, variance float64) {
	ask := func(mean, variance float64) []float64 {
		p, _ := f.split(slices.Clone(f.theta))
		f.Guess(p, mean, variance)
		f.adopt(p)
		return slices.Clone(f.theta)
	}
	plain := ask(mean, variance)
	if math.Sqrt(variance) < 10*f.setup.Columns[f.column].Scale {
		return
	}
	few := rows.thinned(f.column, 24)
	quantile := func(share float64) float64 {
		return stat.Quantile(share, stat.Empirical, few.Row(f.column), few.weights)
	}
	spread := max((quantile(0.75)-quantile(0.25))/1.35, 2*f.floorAt(quantile(0.5), f.column))
	if robust := ask(quantile(0.5), spread*spread); f.objective(b, rows.weights, robust) < f.objective(b, rows.weights, plain) {
		f.theta = plain
	}
}

// adopt takes the free parameters from p.
func (f *pairFit) adopt(p []float64) {
	for i := range f.Parameters {
		if !f.held[i] && !math.IsNaN(p[i]) {
			f.theta[i] = p[i]
		}
	}
	f.project(f.theta)
}

// search picks the best combination of likely parameter values, judged on a few rows.
func (f *pairFit) search(rows weightedRows, mean, variance float64, random *rand.Rand) {
	const mostTrials = 300
	few, b := rows.thinned(f.column, 24), new(batch)
	f.gather(b, few.Matrix, f.column, false)
	choices, combinations := make([][]float64, len(f.Parameters)), 1
	for i, s := range f.Parameters {
		if choices[i] = f.theta[i : i+1]; !f.held[i] {
			choices[i] = s.likelyValues(mean, variance, floats.Min(b.X), floats.Max(b.X))
		}
		combinations = min(combinations*len(choices[i]), mostTrials+1)
	}
	best, top := f.theta, math.Inf(-1)
	try := func(theta []float64) {
		f.project(theta)
		if value := f.objective(b, few.weights, theta); value > top && !f.narrow(f.typical(theta), f.column, 0.99) {
			best, top = theta, value
		}
	}
	for trial := range combinations {
		theta := slices.Clone(f.theta)
		for i, values := range choices {
			if combinations > mostTrials {
				trial = random.IntN(len(values))
			}
			theta[i], trial = values[trial%len(values)], trial/len(values)
		}
		try(theta)
	}
	for sweep := 0; sweep < 2 && combinations > mostTrials; sweep++ {
		for i, values := range choices {
			for _, value := range values {
				theta := slices.Clone(best)
				theta[i] = value
				try(theta)
			}
		}
	}
	f.theta = best
}

// thinned returns the two extreme rows and up to n at even steps of weight between them.
func (w weightedRows) thinned(column, n int) weightedRows {
	x, order := w.Row(column), make([]int, w.Cols)
	for j := range order {
		order[j] = j
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(x[a], x[b]) })
	var kept []int
	var shares []float64
	share := 0.0
	for rank, j := range order {
		if share += w.weights[j]; share*float64(n) >= 1 || rank == 0 || rank == len(order)-1 {
			kept, shares, share = append(kept, j), append(shares, share), 0
		}
	}
	return weightedRows{selectRows(w.Matrix, kept), shares}
}

// likelyValues lists what a parameter might be if it were a shape, a location, a scale, a rate
// or an end of the support, so that one of them suits the data's units.
func (s Scalar) likelyValues(mean, variance, least, greatest float64) []float64 {
	sd := math.Sqrt(variance)
	values := []float64{1, mean, sd, variance, 1 / mean, 1 / sd, 1 / variance, 5, least * 0.99, greatest * 1.01}
	switch s.Constraint {
	case Real:
		values = []float64{0, 1, -1, mean, math.Log(mean), math.Log(sd), least - sd/10, greatest + sd/10}
	case Probability:
		values = []float64{0.5, 0.1, 0.9, 1 / (1 + mean)}
	case Angle:
		values = []float64{0, 1, 2, 3, -1, -2}
	}
	return slices.DeleteFunc(values, func(value float64) bool { return !s.allows(value) || !finiteNumber(s.link(value)) })
}
