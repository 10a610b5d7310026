package inference

import (
	"github.com/hmmrun/hmmrun/emissions"
	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/internal/kernel"
)

// allocator is an emission in another process, which reads this memory without a copy.
type allocator interface {
	Allocate(n int) (data []float64, release func())
}

// evidence passes rows to the factors, and turns their states into the trellis's and back.
// A local factor works a tile at a time, in cache. A remote one is called once for all the loaded
// rows, and its tiles pass through a buffer.
type evidence struct {
	*chain
	rows          []emissions.Block // for each factor
	buffers       []kernel.Matrix   // for each remote factor: log-likelihoods, replaced by weights
	own, expanded kernel.Matrix
	releases      []func()
}

// load takes n rows, with fill supplying each column.
func (v *evidence) load(data *graph.Data, n int, fill func(dst, column []float64)) error {
	v.giveBack()
	v.rows, v.buffers = grow(v.rows, len(v.Graph.Factors)), grow(v.buffers, len(v.Graph.Factors))
	for i, f := range v.Graph.Factors {
		v.borrow(f, &v.rows[i].Matrix, len(f.Columns), n)
		v.rows[i].Gaps = data.HasGaps(f)
		for j, column := range f.Columns {
			fill(v.rows[i].Row(j), data.Columns[column])
		}
		if !f.Layout.Remote {
			continue
		}
		v.borrow(f, &v.buffers[i], f.States, n)
		if err := v.densities[i].LogLikelihood(v.buffers[i], v.rows[i]); err != nil {
			return err
		}
	}
	return nil
}

// borrow shapes a matrix, in the factor's own memory if it offers any.
func (v *evidence) borrow(f *graph.Factor, m *kernel.Matrix, rows, cols int) {
	if lender, ok := f.Emission.(allocator); ok {
		size := rows * (cols + 16)
		data, release := lender.Allocate(size)
		m.Data = data[:size:size]
		v.releases = append(v.releases, func() { *m = kernel.Matrix{}; release() })
	}
	m.Resize(rows, cols)
}

func (v *evidence) giveBack() {
	for _, release := range v.releases {
		release()
	}
	v.releases = v.releases[:0]
}

// release lets go of the model.
func (v *evidence) release() {
	v.giveBack()
	v.chain = nil
}

func (v *evidence) block(factor, from, n int) emissions.Block {
	return emissions.Block{Matrix: v.rows[factor].ColRange(from, from+n), Gaps: v.rows[factor].Gaps}
}

// score sets logs[class][j] to the log-likelihood of loaded row from+j.
func (v *evidence) score(logs kernel.Matrix, from int) error {
	for i := range v.densities {
		if err := v.addFactor(logs, i, from); err != nil {
			return err
		}
	}
	return nil
}

// byState returns a row for each state, from one for each class. The result lasts until the next call.
func (v *evidence) byState(byClass kernel.Matrix) kernel.Matrix {
	if v.Classes == v.States {
		return byClass
	}
	v.expanded.Resize(v.States, byClass.Cols)
	for state, class := range v.Class {
		copy(v.expanded.Row(state), byClass.Row(int(class)))
	}
	return v.expanded
}

// addFactor adds a factor's log-likelihood to logs[class][j]; the first factor sets it.
func (v *evidence) addFactor(logs kernel.Matrix, i, from int) error {
	f, n := v.Graph.Factors[i], logs.Cols
	var own kernel.Matrix
	switch {
	case f.Layout.Remote:
		own = v.buffers[i].ColRange(from, from+n)
	case i == 0 && v.direct[i]:
		return v.densities[i].LogLikelihood(logs, v.block(i, from, n))
	default:
		v.own.Resize(f.States, n)
		own = v.own
		if err := v.densities[i].LogLikelihood(own, v.block(i, from, n)); err != nil {
			return err
		}
	}
	for class, state := range v.Views[i] {
		switch {
		case i == 0 && state < 0:
			clear(logs.Row(class))
		case i == 0:
			copy(logs.Row(class), own.Row(int(state)))
		case state >= 0:
			kernel.AddScaled(logs.Row(class), 1, own.Row(int(state)))
		}
	}
	return nil
}

// accumulate adds each factor's statistics for the loaded rows from on, weighted by
// posterior[state][j]. Once every row has had its turn, flush must follow.
func (v *evidence) accumulate(stats []float64, posterior kernel.Matrix, from int) error {
	for state := range v.States {
		stats[v.visits.From+state] += kernel.Sum(posterior.Row(state))
	}
	for i, f := range v.Graph.Factors {
		weights := posterior
		switch {
		case f.Statistics.Len() == 0:
			continue
		case f.Layout.Remote:
			v.weigh(v.buffers[i].ColRange(from, from+posterior.Cols), i, posterior)
			continue
		case !v.direct[i] || v.Classes < v.States:
			v.own.Resize(f.States, posterior.Cols)
			weights = v.own
			v.weigh(weights, i, posterior)
		}
		if err := v.densities[i].Accumulate(graph.In(stats, f.Statistics), v.block(i, from, posterior.Cols), weights); err != nil {
			return err
		}
	}
	return nil
}

// weigh sums the posterior into a factor's own states.
func (v *evidence) weigh(weights kernel.Matrix, factor int, posterior kernel.Matrix) {
	if v.direct[factor] && v.Classes == v.States {
		weights.CopyFrom(posterior)
		return
	}
	weights.Fill(0)
	for state, class := range v.Class {
		if own := v.Views[factor][class]; own >= 0 {
			kernel.AddScaled(weights.Row(int(own)), 1, posterior.Row(state))
		}
	}
}

// flush adds the remote factors' statistics.
func (v *evidence) flush(stats []float64) error {
	for i, f := range v.Graph.Factors {
		if !f.Layout.Remote || f.Statistics.Len() == 0 {
			continue
		}
		if err := v.densities[i].Accumulate(graph.In(stats, f.Statistics), v.rows[i], v.buffers[i]); err != nil {
			return err
		}
	}
	return nil
}

// marginalize sums the posterior over all but one latent. The result lasts until the next call.
func (v *evidence) marginalize(posterior kernel.Matrix, latent int) kernel.Matrix {
	v.own.Resize(len(v.Graph.Latents[latent].States), posterior.Cols)
	v.own.Fill(0)
	for state, value := range v.Values[latent] {
		kernel.AddScaled(v.own.Row(int(value)), 1, posterior.Row(state))
	}
	for state := range v.own.Rows {
		chances := v.own.Row(state)
		for j, chance := range chances {
			if chance < 1e-100 { // what the floors leave of an impossible state
				chances[j] = 0
			} else if chance > 1 {
				chances[j] = 1
			}
		}
	}
	return v.own
}

// grow returns a slice of length n, keeping the elements, and so the buffers, that s has had.
func grow[T any](s []T, n int) []T {
	if n <= cap(s) {
		return s[:n]
	}
	return append(s[:cap(s)], make([]T, n-cap(s))...)
}
