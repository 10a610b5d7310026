package graph

import (
	"slices"
	"sort"

	"github.com/hmmrun/hmmrun/emissions"
)

// Data is the scored rows, in the form that one graph's factors read.
type Data struct {
	Columns [][]float64 // one for each of the graph's Columns
	Gaps    []bool      // whether each column has a missing cell
	// Starts holds the first row of each sequence, and then the number of rows.
	Starts []int
	// Weights holds the count of each row, or is nil.
	Weights []float64
	// Unfinished says that the sequences go on beyond these rows, so none is scored for stopping.
	Unfinished bool

	// Locate names a row's file and line.
	Locate func(row int) string
	// Evict lets go of the rows read so far, where they are mapped from a file.
	Evict func()
}

// Rows returns the number of rows.
func (d *Data) Rows() int { return d.Starts[len(d.Starts)-1] }

// Sequences returns the number of sequences.
func (d *Data) Sequences() int { return len(d.Starts) - 1 }

// Sequence returns the rows of sequence i.
func (d *Data) Sequence(i int) Span { return Span{d.Starts[i], d.Starts[i+1]} }

// SequenceOf returns the sequence that holds a row.
func (d *Data) SequenceOf(row int) int { return sort.SearchInts(d.Starts, row+1) - 1 }

// Longest returns the length of the longest sequence.
func (d *Data) Longest() (length int) {
	for i := range d.Sequences() {
		length = max(length, d.Sequence(i).Len())
	}
	return length
}

// HasGaps reports whether any of a factor's columns has a missing cell.
func (d *Data) HasGaps(f *Factor) bool {
	return slices.ContainsFunc(f.Columns, func(column int) bool { return d.Gaps[column] })
}

// Fill copies a span of rows into a block for a factor, reusing the block's memory.
func (d *Data) Fill(block *emissions.Block, f *Factor, rows Span) {
	block.Resize(len(f.Columns), rows.Len())
	block.Gaps = d.HasGaps(f)
	for i, column := range f.Columns {
		copy(block.Row(i), In(d.Columns[column], rows))
	}
}

// Select returns a copy of every step-th row of each span, with each span as one sequence.
func (d *Data) Select(spans []Span, step int) *Data {
	part := &Data{Gaps: d.Gaps, Starts: []int{0}, Unfinished: d.Unfinished, Evict: func() {}}
	for _, span := range spans {
		part.Starts = append(part.Starts, part.Rows()+(span.Len()+step-1)/step)
	}
	pick := func(values []float64) []float64 {
		picked := make([]float64, 0, part.Rows())
		for _, span := range spans {
			for row := span.From; row < span.To; row += step {
				if picked = append(picked, values[row]); len(picked)%256 == 0 {
					d.Evict()
				}
			}
		}
		return picked
	}
	for _, values := range d.Columns {
		part.Columns = append(part.Columns, pick(values))
	}
	if d.Weights != nil {
		part.Weights = pick(d.Weights)
	}
	part.Locate = func(row int) string {
		i := part.SequenceOf(row)
		return d.Locate(spans[i].From + (row-part.Starts[i])*step)
	}
	return part
}
