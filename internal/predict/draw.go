package predict

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/hmmrun/hmmrun/emissions"
	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/inference"
)

// drawer fills in rows of a recipe's variables. A row's lags are the rows just before it.
type drawer struct {
	*recipe
	random  *rand.Rand
	purpose string

	// For each row: how many rows of its sequence come before it, and its discrete state.
	positions []int
	walkers   []inference.Walker

	block emissions.Block
	views []int
	cells []float64
}

func newDrawer(r *recipe, rows int, random *rand.Rand, purpose string) *drawer {
	for _, v := range r.variables {
		v.Values = make([]float64, rows)
	}
	return &drawer{
		recipe: r, random: random, purpose: purpose,
		positions: make([]int, rows), walkers: make([]inference.Walker, rows), cells: make([]float64, len(r.Columns)),
	}
}

// copyRows copies n rows, of which each is complete.
func (d *drawer) copyRows(to, from, n int) {
	for _, v := range d.variables {
		copy(v.Values[to:to+n], v.Values[from:])
	}
}

// setInputs gives a row the values at a row of the inputs.
func (d *drawer) setInputs(row, inputRow int) {
	for _, v := range d.variables {
		if v.input != nil {
			v.Values[row] = v.input[inputRow]
		}
	}
}

// cell returns one of the graph's lags or inputs at a row. Before a sequence starts, all is zero.
func (d *drawer) cell(column, row int) float64 {
	lag := d.Columns[column].Lag
	if lag > d.positions[row] {
		return 0
	}
	return d.view(column, d.sources[column].Values[row-lag])
}

// drawDiscrete draws rows whose walkers and inputs are set, and none of which is another's lag.
func (d *drawer) drawDiscrete(rows []int) error {
	for i, v := range d.states {
		for _, row := range rows {
			v.Values[row] = float64(d.walkers[row].Value(i))
		}
	}
	for _, f := range d.Factors {
		for i := 0; f.Role == graph.Labels && i < len(rows); i++ {
			d.sources[f.Columns[0]].Values[rows[i]] = d.states[f.Parents[0].Latent].Values[rows[i]]
		}
	}
	for _, factor := range d.order {
		if err := d.drawFactor(factor, rows); err != nil {
			return err
		}
	}
	return nil
}

func (d *drawer) drawFactor(factor int, rows []int) error {
	f := d.Factors[factor]
	d.block.Resize(len(f.Columns), len(rows))
	d.block.Gaps, d.views = true, d.views[:0]
	d.block.RowRange(0, f.Observed).Fill(math.NaN())
	for j, row := range rows {
		d.views = append(d.views, d.walkers[row].View(factor))
		for i := f.Observed; i < len(f.Columns); i++ {
			d.block.Set(i, j, d.cell(f.Columns[i], row))
		}
	}
	if err := d.model.Density(factor).Sample(d.block, d.views, d.random.Uint64()); err != nil {
		return lacking(err, f, "sampler (Sample)", d.purpose)
	}
	for i, column := range f.Columns[:f.Observed] {
		for j, value := range d.block.Row(i) {
			if err := d.sources[column].set(rows[j], value); err != nil {
				return err
			}
		}
	}
	return nil
}

// drawLinear draws a sampler's next row.
func (d *drawer) drawLinear(sampler *inference.LinearSampler, row int) (err error) {
	for _, f := range d.Factors {
		for _, column := range f.Columns[f.Observed:] {
			d.cells[column] = d.cell(column, row)
		}
	}
	for axis, value := range sampler.Next(d.cells) {
		d.states[axis].Values[row] = value
	}
	for _, f := range d.Factors {
		for i := 0; i < f.Observed && err == nil; i++ {
			err = d.sources[f.Columns[i]].set(row, d.cells[f.Columns[i]])
		}
	}
	return err
}

func (v *variable) set(row int, value float64) error {
	switch v.Values[row] = value; {
	case math.IsNaN(value) || math.IsInf(value, 0):
		return fmt.Errorf("%s, column %q: %w", v.maker.Name, v.Name, errOverflow)
	case v.Symbols != nil && (value < 0 || value >= float64(len(v.Symbols))):
		return fmt.Errorf("%s: the family %s drew %v, which is not the index of a symbol", v.maker.Name, v.maker.Family, value)
	}
	return nil
}
