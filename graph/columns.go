package graph

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/hmmrun/hmmrun/emissions"
	"github.com/hmmrun/hmmrun/internal/table"
	"github.com/hmmrun/hmmrun/specs"
)

// Column is a column that factors read, and how it derives from the data's column of that name.
type Column struct {
	Name    string
	Symbols []string // nil for numbers
	Unknown bool     // an unlisted symbol gets the index after the last
	// Indicator, if positive, makes the value 1 for that symbol and 0 for the others.
	Indicator int
	Lag       int
	Input     bool // it is given, and not modelled
	Labels    bool

	either bool // the data says whether it holds numbers or symbols
}

// Levels returns the number of symbols, counting the unknown one.
func (c Column) Levels() int {
	if c.Unknown {
		return len(c.Symbols) + 1
	}
	return len(c.Symbols)
}

// Title returns the column's name in summaries, such as "flow[-1]" or "day=Monday".
func (c Column) Title() string {
	switch {
	case c.Lag > 0:
		return fmt.Sprintf("%s[-%d]", c.Name, c.Lag)
	case c.Indicator > 0:
		return c.Name + "=" + c.Symbols[c.Indicator]
	}
	return c.Name
}

func (c *compiler) column(column Column) int {
	c.graph.Columns = append(c.graph.Columns, column)
	return len(c.graph.Columns) - 1
}

// inputs returns the columns that a block's inputs attribute names.
func (b *block) inputs() (columns []Column) {
	names := b.names("inputs")
	listed, _ := typed[map[string][]string](b, "input_symbols", `a map from inputs to their symbols, such as { action = ["coin", "push"] }`)
	for _, name := range slices.Sorted(maps.Keys(listed)) {
		if b.requireDistinct("input_symbols", listed[name]); !slices.Contains(names, name) || len(listed[name]) == 0 {
			b.invalid("input_symbols", "%q must be one of the inputs, with at least one symbol.%s", name, specs.Suggest(name, names))
			return nil
		}
	}
	settled := map[string][]string{}
	for _, name := range names {
		column := Column{Name: name, Input: true, Symbols: listed[name]}
		if column.Symbols == nil && b.body.Get("input_symbols") == nil {
			column.either, b.unlistedInputs = true, true
			column.Symbols = b.schema.inputSymbols(name)
		}
		if column.Symbols != nil {
			settled[name] = column.Symbols
		}
		columns = append(columns, column)
	}
	if len(settled) > 0 {
		b.settle("input_symbols", settled)
	}
	return columns
}

// Key names a column as it is read.
type Key struct {
	Name string
	Kind table.Kind
}

func (c Column) key() Key {
	switch {
	case c.either:
		return Key{c.Name, table.Either}
	case c.Symbols != nil:
		return Key{c.Name, table.Symbols}
	}
	return Key{c.Name, table.Numbers}
}

// Wants returns the columns that the graphs need read, each once.
func Wants(graphs ...*Graph) []table.Want {
	var wants []table.Want
	for _, g := range graphs {
		// A fitted model predicts the labels that a file lacks.
		predicts := g.Unwritten() == nil && len(g.model.Observed) > 0
		for index, column := range g.Columns {
			// The counts that a model was fitted with need not come with new rows.
			key, optional := column.key(), column.Labels && predicts || index == g.weight && g.model.Result != nil
			i := slices.IndexFunc(wants, func(w table.Want) bool { return Key{w.Name, w.Kind} == key })
			if i < 0 {
				i, wants = len(wants), append(wants, table.Want{Name: key.Name, Kind: key.Kind, Optional: true})
			}
			wants[i].Optional = wants[i].Optional && optional
			if !slices.Equal(column.Symbols, placeholder) {
				wants[i].Known = append(wants[i].Known, column.Symbols...)
			}
		}
	}
	return wants
}

// Schema is what the compiler needs to know of the data.
type Schema map[Key]Summary

// Summary describes one column: its symbols, or else its numbers.
type Summary struct {
	Symbols []string
	emissions.Column
	Sequences int // in the data
}

// placeholder stands for symbols until the data is read.
var placeholder = []string{"(first in the data)", "(second in the data)"}

func (s Schema) symbols(name string) []string {
	if s == nil {
		return placeholder
	}
	return s[Key{name, table.Symbols}].Symbols
}

// inputSymbols returns nil for a column of numbers, and for one that is mostly numbers: a stray
// word there is to be reported, and must not make a symbol of every number.
func (s Schema) inputSymbols(name string) []string {
	symbols := s[Key{name, table.Either}].Symbols
	if words := slices.DeleteFunc(slices.Clone(symbols), isNumeral); 2*len(words) < len(symbols) {
		return nil
	}
	return symbols
}

// isNumeral reports whether text looks like a number, with any marks for decimals and thousands.
var isNumeral = regexp.MustCompile(`^[-+]?[.,]?\d[\d.,' ]*([eE][-+]?\d+)?$`).MatchString

func (s Schema) describe(column Column) emissions.Column {
	described := s[column.key()].Column
	if described.Scale == 0 {
		described.Scale = 1
	}
	described.Name = column.Title()
	return described
}

// Summarize describes a table that was read with the given wants.
func Summarize(t *table.Table, wants []table.Want) Schema {
	schema := Schema{}
	for i, column := range t.Columns {
		summary := Summary{Symbols: column.Symbols}
		if column.Kind == table.Numbers {
			summary = Summary{Column: summarizeNumbers(column.Values, t.Evict)}
		}
		summary.Sequences = len(t.Starts) - 1
		schema[Key{wants[i].Name, wants[i].Kind}] = summary
	}
	return schema
}

// SampleStep returns the length of the windows of rows from each of which Summarize takes the first
// number; a few thousand settle a scale well enough. A table of one row for each window has the same summary.
func SampleStep(rows int) int { return max(rows/4096, 1) }

func summarizeNumbers(values []float64, evict func()) emissions.Column {
	var sample []float64
	for _, window := range windows(len(values), SampleStep(len(values))) {
		if window.From%evictionRows < window.Len() {
			evict()
		}
		if i := slices.IndexFunc(In(values, window), func(x float64) bool { return !math.IsNaN(x) }); i >= 0 {
			sample = append(sample, values[window.From+i])
		}
	}
	if len(sample) == 0 {
		return emissions.Column{}
	}
	slices.Sort(sample)
	quantile := func(p float64) float64 { return stat.Quantile(p, stat.Empirical, sample, nil) }
	summary := emissions.Column{Center: quantile(0.5)}
	// Widen the quantiles until they differ, as they may not where one value is common.
	for _, tail := range []float64{0.16, 0.05, 0.01, 0} {
		if summary.Scale = quantile(1-tail)/2 - quantile(tail)/2; summary.Scale > 0 {
			break
		}
	}
	if summary.Scale == 0 {
		summary.Scale = math.Abs(summary.Center)
	}
	for i := 1; i < len(sample); i++ {
		if gap := sample[i] - sample[i-1]; gap > 0 && (summary.Resolution == 0 || gap < summary.Resolution) {
			summary.Resolution = gap
		}
	}
	return summary
}

// evictionRows is how many rows a pass over a table reads between evictions.
const evictionRows = 1 << 16

// windows cuts 0 ≤ i < n into spans of the given length.
func windows(n, length int) []Span {
	spans := make([]Span, 0, n/length+1)
	for from := 0; from < n; from += length {
		spans = append(spans, Span{from, min(from+length, n)})
	}
	return spans
}
