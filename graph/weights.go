package graph

import (
	"fmt"
	"math"

	"github.com/hmmrun/hmmrun/internal/table"
)

// leastWeight is the count below which an M-step would take a state for empty.
const leastWeight = 1e-9

// bindWeights gives each row its count: its own among independent rows, otherwise its sequence's,
// which any of the sequence's cells may state.
func (g *Graph) bindWeights(d *Data, t *table.Table, skip int) (err error) {
	if g.weight < 0 || g.Columns[g.weight].source(t).Absent {
		return nil
	}
	if d.Weights, err = t.Alloc(d.Rows()); err != nil {
		return err
	}
	column, row := g.Columns[g.weight], 0
	cells := column.source(t)
	for i := range len(t.Starts) - 1 {
		rows, weight := Span{t.Starts[i], t.Starts[i+1]}, math.NaN()
		if g.Engine != IndependentRows {
			if weight, err = sequenceWeight(t, cells, rows); err != nil {
				return err
			}
		}
		for own := rows.From + skip; own < rows.To; own, row = own+1, row+1 {
			if g.Engine == IndependentRows {
				weight = cells.Values[own]
			}
			switch {
			case math.IsNaN(weight) && g.observes(d, row):
				return fmt.Errorf("%s, column %q: the weight is missing", d.Locate(row), column.Name)
			case weight < 0:
				return fmt.Errorf("%s, column %q: the weight %g is negative", d.Locate(row), column.Name, weight)
			case !math.IsNaN(weight):
				d.Weights[row] = weight
			}
			if row%evictionRows == 0 {
				d.Evict()
			}
		}
	}
	return nil
}

// sequenceWeight returns the one number that the cells of some rows hold, or NaN if all are missing.
func sequenceWeight(t *table.Table, cells *table.Column, rows Span) (float64, error) {
	weight := math.NaN()
	for row := rows.From; row < rows.To; row++ {
		if cell := cells.Values[row]; math.IsNaN(weight) {
			weight = cell
		} else if cell != weight && !math.IsNaN(cell) {
			return 0, fmt.Errorf("%s, column %q: the weight is %g here but %g earlier in the sequence; in a chain, a weight counts whole sequences",
				t.Locate(row), cells.Name, cell, weight)
		}
		if row%evictionRows == 0 {
			t.Evict()
		}
	}
	return weight, nil
}
