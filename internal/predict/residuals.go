package predict

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/internal/job"
	"github.com/hmmrun/hmmrun/internal/kernel"
)

// Each use of a seed has a stream of its own, so that residuals owe nothing to a sample's draws.
const (
	residualStream = iota + 1
	sampleStream
	forecastStream
)

// Residuals returns "<column>.residual" for each numeric observed column, at each scored row:
// Φ⁻¹(F(x)), where F is the column's distribution given the rows before. Under a true model these
// are independent and standard normal. For counts, F(x) is drawn from between F(x-1) and F(x).
// A cell that the model does not score has none. With no numeric column, the result is empty.
func Residuals(ctx context.Context, m *job.Model, data *job.Data, seed uint64) ([]Column, error) {
	bound, err := m.Bind(data)
	if err != nil {
		return nil, err
	}
	if err := bound.Afford(8*len(m.Graph.Columns), "working out residuals", "take the data in parts"); err != nil {
		return nil, err
	}
	r := residuals{rows: bound.Data, values: make([][]float64, len(m.Graph.Columns)), seed: seed}
	if r.tracker, err = newTracker(bound.Model); err != nil {
		return nil, err
	}
	var columns []Column
	for i, f := range m.Graph.Factors {
		if f.Role != graph.Observation || isSymbolic(m.Graph, f) {
			continue
		}
		r.mixtures = append(r.mixtures, newMixture(bound.Model, i, "residuals"))
		for _, column := range f.Columns[:f.Observed] {
			r.values[column] = blanks(r.rows.Rows())
			columns = append(columns, Column{m.Graph.Columns[column].Name + ".residual", r.values[column]})
		}
	}
	if columns == nil {
		return nil, nil
	}
	return columns, r.sweep(ctx, r.rows, r.visit, r.finish)
}

func isSymbolic(g *graph.Graph, f *graph.Factor) bool { return g.Columns[f.Columns[0]].Symbols != nil }

type residuals struct {
	*tracker
	rows     *graph.Data
	mixtures []*mixture
	values   [][]float64 // for each of the graph's columns that has residuals
	seed     uint64
}

func (r *residuals) visit(k *track, row int) error {
	if _, err := r.advance(k, row); err != nil {
		return err
	}
	cells := r.row(row)
	if k.linear != nil {
		means, sds := k.linear.Predict(cells)
		for column, values := range r.values {
			if values != nil {
				values[row] = min(max((cells[column]-means[column])/sds[column], -math.MaxFloat64), math.MaxFloat64)
			}
		}
		return r.observe(k, row)
	}
	for _, x := range r.mixtures {
		if !slices.ContainsFunc(x.Columns[x.Observed:], func(column int) bool { return math.IsNaN(cells[column]) }) {
			x.add(row, &k.belief)
		}
	}
	return r.observe(k, row)
}

func (r *residuals) finish(graph.Span) error {
	for _, x := range r.mixtures {
		if len(x.rows) == 0 {
			continue
		}
		x.fill(r.rows)
		below, upTo, err := x.steps()
		if err != nil {
			return err
		}
		for i, column := range x.Columns[:x.Observed] {
			for j, row := range x.rows {
				chance := upTo.At(i, j)
				if x.Layout.Discrete {
					chance -= (chance - below.At(i, j)) * r.uniform(column, row)
				}
				if !math.IsNaN(r.rows.Columns[column][row]) {
					r.values[column][row] = normalScore(chance)
				}
			}
		}
		x.clear()
	}
	return nil
}

// uniform returns a cell's own random number, whatever the size of a block.
func (r *residuals) uniform(column, row int) float64 {
	var source rand.PCG
	source.Seed(r.seed, uint64(column)<<8|residualStream)
	source.Seed(source.Uint64()+uint64(row)*0x9e3779b97f4a7c15, uint64(row))
	return float64(source.Uint64()>>11) / (1 << 53)
}

// steps returns the CDF at the block's own values and, for counts, just below them.
func (x *mixture) steps() (below, upTo kernel.Matrix, err error) {
	values, below, upTo := x.newResult(), x.newResult(), x.newResult()
	values.CopyFrom(x.block.RowRange(0, x.Observed))
	if x.circular {
		if err := x.moments(); err != nil {
			return below, upTo, err
		}
		for column := range x.Observed {
			for j, angle := range values.Row(column) {
				values.Set(column, j, nearest(angle, x.mean.At(column, j)))
			}
		}
	}
	if err = x.cdf(upTo, values); err == nil && x.Layout.Discrete {
		err = x.addCDF(below, values, -1)
	}
	return below, upTo, err
}

// normalScore is Φ⁻¹. A chance cannot come nearer to 1 than about 1e-16, so both tails stop there, at ±8.2.
func normalScore(chance float64) float64 {
	const least = 0x1p-53
	return distuv.UnitNormal.Quantile(min(max(chance, least), 1-least))
}
