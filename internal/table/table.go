// Package table reads data files into columns of float64, grouped by sequence and ordered by time.
//
// A missing cell is NaN, and a symbol is its index in the column's Symbols.
package table

import "io"

// Request says what to read.
type Request struct {
	Paths []string  // files or globs; "-" is Stdin
	Stdin io.Reader // nil unless a path is "-"

	Sequence, Time, TimeFormat, Step string
	Encoding, Decimal                string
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
}
