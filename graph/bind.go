package graph

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/hmmrun/hmmrun/internal/table"
	"github.com/hmmrun/hmmrun/specs"
)

// Bind returns the rows of a table that holds the graph's Wants, less the first skip of
// each sequence; skip is at least g.Conditioned. It reports the first cell that the model cannot take.
func (g *Graph) Bind(t *table.Table, skip int) (*Data, error) {
	d := &Data{Starts: t.Starts, Locate: t.Locate, Evict: t.Evict}
	var kept []Span // the table's rows, for each of d's sequences
	if skip > 0 {
		d.Starts = []int{0}
		for i := range len(t.Starts) - 1 {
			if rows := (Span{t.Starts[i] + skip, t.Starts[i+1]}); rows.Len() > 0 {
				kept, d.Starts = append(kept, rows), append(d.Starts, d.Rows()+rows.Len())
			}
		}
		if len(kept) == 0 {
			return nil, fmt.Errorf("%s: no sequence has more rows than the %d that lags takes as given", strings.Join(t.Files, ", "), skip)
		}
		d.Locate = func(row int) string {
			i := d.SequenceOf(row)
			return t.Locate(kept[i].From + row - d.Starts[i])
		}
	}
	for _, column := range g.Columns {
		source := column.source(t)
		if source == nil {
			return nil, fmt.Errorf("the model %s needs the column %q, which was not read, or not as it needs", g.Name, column.Name)
		}
		values, err := column.derive(t, source, kept)
		if err != nil {
			return nil, err
		}
		d.Columns, d.Gaps = append(d.Columns, values), append(d.Gaps, source.Missing > 0 || source.Absent)
	}
	if err := g.bindWeights(d, t, skip); err != nil {
		return nil, err
	}
	return d, g.Check(d)
}

// source finds the table's column. Where numbers are needed but text was read, that is returned,
// so that the offending cell can be named.
func (c Column) source(t *table.Table) (found *table.Column) {
	for _, column := range t.Columns {
		if column.Name == c.Name && (column.Kind == table.Symbols) == (c.Symbols != nil) {
			return column
		} else if column.Name == c.Name && c.Symbols == nil {
			found = column
		}
	}
	return found
}

// Encoder returns the function that gives a symbol's value in this column, or says why it has none.
func (c Column) Encoder() func(symbol string) (float64, error) {
	index := make(map[string]int, len(c.Symbols))
	for i, symbol := range c.Symbols {
		index[symbol] = i
	}
	return func(symbol string) (float64, error) {
		i, listed := index[symbol]
		switch {
		case c.Symbols == nil:
			value, err := strconv.ParseFloat(symbol, 64)
			if err != nil {
				return 0, fmt.Errorf("%q is not a number", symbol)
			}
			return value, nil
		case !listed && c.Unknown:
			return float64(len(c.Symbols)), nil
		case !listed:
			hint := specs.Suggest(symbol, c.Symbols)
			if !c.Labels && !c.Input {
				hint += " To allow unseen symbols, fit with unknown = true."
			}
			return 0, fmt.Errorf("%q is not one of %s.%s", symbol, quoted(c.Symbols), hint)
		case c.Indicator == 0:
			return float64(i), nil
		case c.Indicator == i:
			return 1, nil
		}
		return 0, nil
	}
}

// derive returns the column's values over the kept rows, or over all where kept is nil.
// It shares the table's memory where it can.
func (c Column) derive(t *table.Table, source *table.Column, kept []Span) ([]float64, error) {
	if c.Symbols == nil && source.Kind == table.Symbols {
		if row := slices.IndexFunc(source.Values, func(v float64) bool { return v >= 0 && !isNumeral(source.Symbols[int(v)]) }); row >= 0 {
			return nil, fmt.Errorf("%s, column %q: %q is not a number; if this input holds symbols, list them in input_symbols",
				t.Locate(row), c.Name, source.Symbols[int(source.Values[row])])
		}
	}
	codes, same := make([]float64, len(source.Symbols)), true
	encode := c.Encoder()
	for i, symbol := range source.Symbols {
		var err error
		if codes[i], err = encode(symbol); err != nil {
			// Name the earliest line, whichever unlisted symbol it holds.
			for row, value := range source.Values {
				if !math.IsNaN(value) {
					if _, err := encode(source.Symbols[int(value)]); err != nil {
						return nil, fmt.Errorf("%s, column %q: %w", t.Locate(row), c.Name, err)
					}
				}
			}
		}
		same = same && codes[i] == float64(i)
	}
	if kept == nil {
		if same {
			return source.Values, nil
		}
		kept = []Span{{0, t.Rows}}
	}
	values, err := t.Alloc(t.Rows)
	if err != nil {
		return nil, err
	}
	values = values[:0]
	for _, rows := range kept {
		for _, value := range source.Values[rows.From-c.Lag : rows.To-c.Lag] {
			if !same && !math.IsNaN(value) {
				value = codes[int(value)]
			}
			if values = append(values, value); len(values)%evictionRows == 0 {
				t.Evict()
			}
		}
	}
	return values, nil
}
