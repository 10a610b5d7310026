// Package table reads data files into columns of float64, grouped by sequence and ordered by time.
//
// A missing cell is NaN, and a symbol is its index in the column's Symbols.
//
// Every format becomes UTF-8 CSV, which is cut into chunks of whole records. Chunks are parsed in
// parallel into blocks, and blocks are joined in order. "Input rows" count the rows of all the
// files as they come; plain "rows" are the table's, after grouping, sorting and filling.
package table

import (
	"fmt"
	"io"
	"strconv"
)

// Request says what to read.
type Request struct {
	Paths []string  // files or globs; "-" is Stdin
	Stdin io.Reader // nil unless a path is "-"

	Sequence, Time, TimeFormat, Step string
	Encoding, Decimal                string   // Decimal is ".", "," or "" to go by the cells
	Missing                          []string // nil means the default spellings

	Columns []Want
	Threads int
	// MemoryLimit, if positive, is the bytes that the table may keep in memory.
	// Columns beyond it live in a temporary file.
	MemoryLimit int64
}

// Kind is how a column's cells are read.
type Kind int

// The kinds of column.
const (
	Numbers Kind = iota
	Symbols
	Either // Numbers if every cell is one, otherwise Symbols
)

// Want asks for one column. A column may be wanted once in each Kind.
type Want struct {
	Name     string
	Kind     Kind
	Optional bool // an absent column is read as all missing
	// Known are symbols that never count as a missing cell, even if they are spelt like one.
	Known []string
}

// Column is one column, in the table's row order.
type Column struct {
	Name    string
	Kind    Kind // Numbers or Symbols
	Values  []float64
	Symbols []string // in the order of SortSymbols
	Missing int      // how many of Values are NaN
	Absent  bool     // an optional column that no file has
}

// Table is the wanted columns of all the files. Each sequence's rows are together, in order of time.
type Table struct {
	Files   []string
	Rows    int
	Columns []*Column // one for each Want
	// Starts holds the first row of each sequence, and then Rows.
	Starts []int
	// Sequences holds each sequence's name: its cell in the sequence column, or else its file.
	Sequences []string

	memory  arena
	places  places
	origins []int32 // each row's input row, or added; nil if they are the same
	times   []float64
	dates   bool
	texts   timeTexts
}

// added is the origin of a row that stands for an absent time.
const added = -1

// New makes a table of columns that are already in memory, and counts their missing cells.
// starts is as Table.Starts; nil means one sequence.
func New(columns []*Column, starts []int) *Table {
	t := &Table{Columns: columns, Starts: starts}
	if len(starts) > 0 {
		t.Rows = starts[len(starts)-1]
	} else {
		if len(columns) > 0 {
			t.Rows = len(columns[0].Values)
		}
		t.Starts = []int{0, t.Rows}
	}
	for i := range len(t.Starts) - 1 {
		t.Sequences = append(t.Sequences, strconv.Itoa(i))
	}
	for _, c := range columns {
		c.Missing = countMissing(c.Values)
	}
	return t
}

// Locate says where a row came from, as in "data.csv, line 5".
func (t *Table) Locate(row int) string {
	if len(t.places) == 0 {
		return fmt.Sprintf("row %d", row+1)
	}
	if t.origin(row) != added {
		return t.places.locate(t.origin(row))
	}
	for t.origin(row) == added {
		row--
	}
	return "an absent time after " + t.Locate(row)
}

func (t *Table) origin(row int) int {
	if t.origins == nil {
		return row
	}
	return int(t.origins[row])
}

// InputOrder returns the table's row for each input row, leaving out the rows that a step added.
// It returns nil if every row is where it was in the input.
func (t *Table) InputOrder() []int {
	if t.origins == nil {
		return nil
	}
	order, n := make([]int, t.Rows), 0
	for row, origin := range t.origins {
		if origin != added {
			order[origin] = row
			n++
		}
	}
	return order[:n]
}

// Times returns each row's time, as a number or in Unix seconds. It is nil with no time column.
func (t *Table) Times() []float64 { return t.times }

// TimeIsDate reports whether Times are Unix seconds.
func (t *Table) TimeIsDate() bool { return t.dates }

// AppendTime appends a row's time as the user wrote it, with no CSV quoting.
// It appends nothing with no time column, or for a row that a step added.
func (t *Table) AppendTime(dst []byte, row int) []byte {
	if t.times == nil || t.origin(row) == added {
		return dst
	}
	return t.texts.append(dst, t.origin(row), t.times[row])
}

// Spilled reports whether any column lives in a temporary file.
func (t *Table) Spilled() bool { return t.memory.spilled.Load() }

// Evict drops the pages of spilled columns from resident memory. The values stay as they are.
// It is safe to call while other goroutines use the columns.
func (t *Table) Evict() { t.memory.evict() }

// Alloc returns n zeros, in a temporary file if they would not fit within the memory limit.
func (t *Table) Alloc(n int) ([]float64, error) {
	if t.memory.reserve(8 * n) {
		return make([]float64, n), nil
	}
	s := store[float64]{arena: &t.memory}
	defer s.close()
	if err := s.repeat(0, n); err != nil {
		return nil, err
	}
	return s.finish()
}

// Close releases the temporary files. The columns of a spilled table must not be used afterwards.
func (t *Table) Close() error { return t.memory.close() }

func countMissing(values []float64) int {
	n := 0
	for _, v := range values {
		if v != v {
			n++
		}
	}
	return n
}
