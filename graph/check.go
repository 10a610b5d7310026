package graph

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/hmmrun/hmmrun/emissions"
	"github.com/hmmrun/hmmrun/internal/table"
)

// Check reports the first cell of the data that a factor cannot take.
func (g *Graph) Check(d *Data) error {
	var block emissions.Block
	for _, f := range g.Factors {
		if err := g.checkInputs(d, f); err != nil {
			return err
		}
		if f.Role != Observation || g.Columns[f.Columns[0]].Symbols != nil {
			continue
		}
		length := 1 << 11
		if f.Layout.Remote {
			length = evictionRows
		}
		for _, rows := range windows(d.Rows(), length) {
			d.Fill(&block, f, rows)
			err := f.Emission.Check(block)
			if cell := (*emissions.CellError)(nil); errors.As(err, &cell) {
				return fmt.Errorf("%s, column %q: the value %v %s, so the family %s cannot produce it", d.Locate(rows.From+cell.Row),
					g.Columns[f.Columns[cell.Column]].Name, block.At(cell.Column, cell.Row), cell.Reason, f.Family)
			} else if err != nil {
				return err
			}
			if rows.From%evictionRows == 0 {
				d.Evict()
			}
		}
	}
	return nil
}

// checkInputs reports a missing input that the factor needs: an input has no distribution to sum over.
func (g *Graph) checkInputs(d *Data, f *Factor) error {
	for _, column := range f.Columns {
		if !g.Columns[column].Input || !d.Gaps[column] {
			continue
		}
		for row, value := range d.Columns[column] {
			if math.IsNaN(value) && g.needsInputs(d, f, row) {
				return fmt.Errorf("%s, column %q: the cell is missing, but %q needs this input", d.Locate(row), g.Columns[column].Name, f.Name)
			}
		}
	}
	return nil
}

func (g *Graph) needsInputs(d *Data, f *Factor, row int) bool {
	if f.Role != Switch {
		return f.observes(d, row)
	}
	l := g.Latents[f.Parents[len(f.Parents)-1].Latent]
	return !l.Chain || l.Mealy || d.Starts[d.SequenceOf(row)] != row
}

// observes reports whether the factor scores a cell of the row.
func (f *Factor) observes(d *Data, row int) bool {
	present := func(column int) bool { return !math.IsNaN(d.Columns[column][row]) }
	for _, column := range f.lagged {
		if !present(column) {
			return false
		}
	}
	return slices.ContainsFunc(f.Columns[:f.Observed], present)
}

func (g *Graph) observes(d *Data, row int) bool {
	return slices.ContainsFunc(g.Factors, func(f *Factor) bool { return f.observes(d, row) })
}

// Observations counts the rows of a span with at least one scored cell, each by its weight.
func (g *Graph) Observations(d *Data, rows Span) (count float64) {
	whole := slices.ContainsFunc(g.Factors, func(f *Factor) bool { return f.Observed > 0 && !d.HasGaps(f) })
	if whole && d.Weights == nil {
		return float64(rows.Len())
	}
	for row := rows.From; row < rows.To; row++ {
		if weight := 1.0; whole || g.observes(d, row) {
			if d.Weights != nil {
				weight = d.Weights[row]
			}
			count += weight
		}
		if row%evictionRows == 0 {
			d.Evict()
		}
	}
	return count
}

// CheckComplete reports a column that a table lacks. A fitted model can do without some, but a fit cannot.
func (g *Graph) CheckComplete(t *table.Table) error {
	for _, column := range g.Columns {
		if source := column.source(t); source != nil && source.Absent {
			return fmt.Errorf("%s: there is no column %q, which a fit of %s needs", cmp.Or(strings.Join(t.Files, ", "), "the data"), column.Name, g.Name)
		}
	}
	return nil
}

// CheckFittable reports data from which a parameter could not be learned at all.
func (g *Graph) CheckFittable(d *Data) error {
	if d.Weights != nil && !slices.ContainsFunc(d.Weights, func(weight float64) bool { return weight > leastWeight }) {
		return fmt.Errorf("%s, column %q: a weight is a count, and every one is zero or nearly so; there is nothing to fit", d.Locate(0), g.Columns[g.weight].Name)
	}
	for _, f := range g.Factors {
		if !slices.Contains(In(g.Known, f.Parameters), false) {
			continue
		}
		for _, column := range f.Columns[:f.Observed] {
			if !slices.ContainsFunc(d.Columns[column], func(value float64) bool { return !math.IsNaN(value) }) {
				return fmt.Errorf("%s, column %q: this cell and all the others are missing, so %q cannot be fitted", d.Locate(0), g.Columns[column].Name, f.Name)
			}
		}
	}
	return nil
}
