package report

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hmmrun/hmmrun/emissions"
	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/internal/kernel"
)

// fitted returns [state][x]: the density of a column at each x in each of the states that colour
// it, times that state's share. It asks a family for nothing but a log-likelihood, with the node's
// other columns missing, and so marginalised. Where a density depends on regressors, it is
// averaged over a sample of their rows.
func (s *study) fitted(col *column, xs []float64) (kernel.Matrix, error) {
	f, tallies := s.g.Factors[col.factor], s.tallies(col)
	curves, logs := kernel.NewMatrix(len(s.colors(col)), len(xs)), kernel.NewMatrix(f.States, len(xs))
	block := emissions.Block{Matrix: kernel.NewMatrix(len(f.Columns), len(xs)), Gaps: f.Observed > 1 && !tallies}
	if tallies {
		for i, symbol := range xs {
			block.Set(int(symbol), i, 1)
		}
	} else {
		block.Fill(math.NaN())
		copy(block.Row(col.index), xs)
	}
	total := 0.0
	for _, rows := range s.alike(col) {
		for i := f.Observed; i < len(f.Columns); i++ {
			block.RowRange(i, i+1).Fill(s.rows.Columns[f.Columns[i]][rows[0]])
		}
		if err := s.model.Density(col.factor).LogLikelihood(logs, block); err != nil {
			return curves, err
		}
		for state, weight := range s.stateWeights(col, rows) {
			total += weight
			curve := curves.Row(state * curves.Rows / f.States) // the first parent is the slowest index
			for i, log := range logs.Row(state) {
				if weight > 0 && !math.IsNaN(log) {
					curve[i] += weight * math.Exp(log)
				}
			}
		}
	}
	if total == 0 {
		return curves, errors.New("too few of its rows are complete")
	}
	for state := range curves.Rows {
		floats.Scale(1/total, curves.Row(state))
	}
	return curves, nil
}

// alike returns groups of a column's rows, within each of which a state has one density.
func (s *study) alike(col *column) [][]int {
	const budget = 1 << 17 // rows times states
	f := s.g.Factors[col.factor]
	given := f.Columns[f.Observed:]
	most := budget
	if len(given) > 0 {
		most = min(max(budget/f.States, 20), 2000)
	}
	rows := slices.DeleteFunc(sample(s.all(), most), func(row int) bool {
		return math.IsNaN(col.values[row]) || slices.ContainsFunc(given, func(column int) bool { return math.IsNaN(s.rows.Columns[column][row]) })
	})
	if len(given) > 0 {
		return slices.Collect(slices.Chunk(rows, 1))
	}
	return [][]int{rows}
}

// stateWeights returns how many of some rows fall to each state of a column's factor: by their
// probabilities where those are known, and otherwise along the most probable path.
func (s *study) stateWeights(col *column, rows []int) []float64 {
	f, tallies := s.g.Factors[col.factor], s.tallies(col)
	weights := make([]float64, f.States)
	for _, row := range rows {
		weight := s.weight(row)
		if tallies {
			weight *= s.rowTotal(f, row)
		}
		if s.Marginals == nil || !hasOneParent(f) {
			weights[s.factorState(f, row)] += weight
			continue
		}
		for state := range weights {
			weights[state] += weight * s.Marginals[col.latent].At(state, row)
		}
	}
	return weights
}

func hasOneParent(f *graph.Factor) bool { return len(f.Parents) == 1 && !f.Parents[0].Previous }

func (s *study) rowTotal(f *graph.Factor, row int) (total float64) {
	for _, column := range f.Columns[:f.Observed] {
		if count := s.rows.Columns[column][row]; count > 0 {
			total += count
		}
	}
	return total
}
