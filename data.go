package hmmrun

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/hmmrun/hmmrun/internal/job"
	"github.com/hmmrun/hmmrun/internal/table"
)

// Data is rows that a spec's models can use, grouped by sequence and in order of time.
type Data struct{ data *job.Data }

// Columns is data in memory. The slices are not copied, and must not change while they are in use.
type Columns struct {
	Numbers map[string][]float64 // NaN is a missing cell
	Symbols map[string][]string  // "" is a missing cell
	// Lengths cuts the rows into sequences; nil means one.
	Lengths []int
}

// NewData checks that columns hold what the spec's models need.
func (s *Spec) NewData(columns Columns) (*Data, error) {
	wants := job.Wants(s.spec.Models)
	found, rows := make([]*table.Column, len(wants)), -1
	for i, want := range wants {
		column, err := columns.find(want)
		switch {
		case err != nil:
			return nil, err
		case column == nil:
			continue
		case rows >= 0 && len(column.Values) != rows:
			return nil, fmt.Errorf("the column %q has %d rows, but another has %d", want.Name, len(column.Values), rows)
		}
		found[i], rows = column, len(column.Values)
	}
	if rows <= 0 {
		return nil, errors.New("the data has no rows")
	}
	for i, want := range wants {
		if found[i] == nil {
			found[i] = &table.Column{Name: want.Name, Kind: want.Kind, Values: slices.Repeat([]float64{math.NaN()}, rows), Absent: true}
		}
	}
	starts, err := columns.starts(rows)
	if err != nil {
		return nil, err
	}
	return &Data{job.NewData(table.New(found, starts), wants)}, nil
}

// find returns a wanted column, or nil for an optional one that is absent.
func (c Columns) find(want table.Want) (*table.Column, error) {
	if values, ok := c.Numbers[want.Name]; ok && want.Kind != table.Symbols {
		if row := slices.IndexFunc(values, func(x float64) bool { return math.IsInf(x, 0) }); row >= 0 {
			return nil, fmt.Errorf("row %d, column %q: the value is infinite", row+1, want.Name)
		}
		return &table.Column{Name: want.Name, Kind: table.Numbers, Values: values}, nil
	}
	if cells, ok := c.Symbols[want.Name]; ok && want.Kind != table.Numbers {
		return encode(want.Name, cells), nil
	}
	switch _, misplaced := c.Numbers[want.Name]; {
	case want.Optional && !misplaced:
		return nil, nil
	case want.Kind == table.Symbols:
		return nil, fmt.Errorf("the spec needs the column %q among the Symbols", want.Name)
	}
	return nil, fmt.Errorf("the spec needs the column %q among the Numbers", want.Name)
}

func encode(name string, cells []string) *table.Column {
	codes := map[string]float64{}
	for _, cell := range cells {
		codes[cell] = math.NaN()
	}
	column := &table.Column{Name: name, Kind: table.Symbols, Values: make([]float64, len(cells))}
	column.Symbols = slices.DeleteFunc(slices.Collect(maps.Keys(codes)), func(cell string) bool { return cell == "" })
	table.SortSymbols(column.Symbols)
	for i, symbol := range column.Symbols {
		codes[symbol] = float64(i)
	}
	for row, cell := range cells {
		column.Values[row] = codes[cell]
	}
	return column
}

func (c Columns) starts(rows int) ([]int, error) {
	if c.Lengths == nil {
		return nil, nil
	}
	starts := []int{0}
	for i, length := range c.Lengths {
		if length < 1 || length > rows {
			return nil, fmt.Errorf("sequence %d has length %d, in data of %d rows", i+1, length, rows)
		}
		starts = append(starts, starts[i]+length)
	}
	if total := starts[len(c.Lengths)]; total != rows {
		return nil, fmt.Errorf("the lengths add up to %d, but there are %d rows", total, rows)
	}
	return starts, nil
}

// Rows returns the number of rows.
func (d *Data) Rows() int { return d.data.Rows }
