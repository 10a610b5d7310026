package inference

import (
	"github.com/hmmrun/hmmrun/emissions"
	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/internal/kernel"
)

// allocator is an emission in another process, which reads its own memory without a copy.
type allocator interface {
	Allocate(n int) (data []float64, release func())
}

// evidence passes rows to the factors, and turns their states into the trellis's and back.
type evidence struct {
	*chain
	rows         []emissions.Block // for each factor
	own, classes kernel.Matrix
	releases     []func()
	borrowed     []*kernel.Matrix
}

// resize shapes a matrix that factors will see.
func (v *evidence) resize(m *kernel.Matrix, rows, cols int) {
	if size := rows * (cols + 16); v.remote != nil && (size > cap(m.Data) || !v.isBorrowed(m)) {
		data, release := v.remote.Allocate(size)
		m.Data, v.releases, v.borrowed = data[:size:size], append(v.releases, release), append(v.borrowed, m)
	}
	m.Resize(rows, cols)
}

func (v *evidence) isBorrowed(m *kernel.Matrix) bool {
	for _, borrowed := range v.borrowed {
		if borrowed == m {
			return true
		}
	}
	return false
}

// release returns the borrowed memory, and lets go of the model.
func (v *evidence) release() {
	for i, release := range v.releases {
		*v.borrowed[i] = kernel.Matrix{}
		release()
	}
	v.chain, v.releases, v.borrowed = nil, v.releases[:0], v.borrowed[:0]
}

// load makes room for n rows, and has fill supply each column.
func (v *evidence) load(data *graph.Data, n int, fill func(dst, column []float64)) {
	v.rows = grow(v.rows, len(v.Graph.Factors))
	for i, f := range v.Graph.Factors {
		v.resize(&v.rows[i].Matrix, len(f.Columns), n)
		v.rows[i].Gaps = data.HasGaps(f)
		for j, column := range f.Columns {
			fill(v.rows[i].Row(j), data.Columns[column])
		}
	}
}

func (v *evidence) block(factor, from, n int) emissions.Block {
	return emissions.Block{Matrix: v.rows[factor].ColRange(from, from+n), Gaps: v.rows[factor].Gaps}
}

// score sets dst[state][j] to the log-likelihood of loaded row from+j. If shifts is not nil,
// it sets dst to the likelihood over e^shifts[j] instead.
func (v *evidence) score(dst kernel.Matrix, shifts []float64, from int) error {
	logs := dst
	if v.Classes < v.States {
		v.resize(&v.classes, v.Classes, dst.Cols)
		logs = v.classes
	}
	if !v.direct[0] {
		logs.Fill(0)
	}
	for i, density := range v.densities {
		own := logs
		if i > 0 || !v.direct[0] {
			v.resize(&v.own, v.Graph.Factors[i].States, dst.Cols)
			own = v.own
		}
		if err := density.LogLikelihood(own, v.block(i, from, dst.Cols)); err != nil {
			return err
		}
		for class, state := range v.Views[i] {
			if state >= 0 && (i > 0 || !v.direct[0]) {
				kernel.AddScaled(logs.Row(class), 1, own.Row(int(state)))
			}
		}
	}
	if shifts != nil {
		kernel.ExpShifted(logs, shifts)
	}
	for state := 0; v.Classes < v.States && state < v.States; state++ {
		copy(dst.Row(state), logs.Row(int(v.Class[state])))
	}
	return nil
}

// accumulate adds each factor's statistics for the loaded rows from on, weighted by posterior[state][j].
func (v *evidence) accumulate(stats []float64, posterior kernel.Matrix, from int) error {
	for state := range v.States {
		stats[v.visits.From+state] += kernel.Sum(posterior.Row(state))
	}
	for i, f := range v.Graph.Factors {
		if f.Statistics.Len() == 0 {
			continue
		}
		weights := posterior
		if !v.direct[i] || v.Classes < v.States {
			v.resize(&v.own, f.States, posterior.Cols)
			weights = v.own
			weights.Fill(0)
			for state, class := range v.Class {
				if own := v.Views[i][class]; own >= 0 {
					kernel.AddScaled(weights.Row(int(own)), 1, posterior.Row(state))
				}
			}
		}
		if err := v.densities[i].Accumulate(graph.In(stats, f.Statistics), v.block(i, from, posterior.Cols), weights); err != nil {
			return err
		}
	}
	return nil
}

// marginalize sums the posterior over all but one latent. The result lasts until the next call.
func (v *evidence) marginalize(posterior kernel.Matrix, latent int) kernel.Matrix {
	v.resize(&v.own, len(v.Graph.Latents[latent].States), posterior.Cols)
	v.own.Fill(0)
	for state, value := range v.Values[latent] {
		kernel.AddScaled(v.own.Row(int(value)), 1, posterior.Row(state))
	}
	for state := range v.own.Rows {
		for j, chance := range v.own.Row(state) {
			if chance < 1e-100 { // what the floors leave of an impossible state
				v.own.Set(state, j, 0)
			} else if chance > 1 {
				v.own.Set(state, j, 1)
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
