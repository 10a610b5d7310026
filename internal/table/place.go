package table

import (
	"errors"
	"fmt"
	"sort"
	"strconv"
	"unicode/utf8"
)

// A file is how messages refer to one input.
type file struct {
	name string
	// typed is true of a workbook or a Parquet file, which has rows rather than lines, and whose
	// numbers and dates arrive in one spelling.
	typed bool
	// unnumbered is how many of the converted lines are not rows of the file: a Parquet file's header.
	unnumbered int
}

func (f *file) at(line int) string {
	if line -= f.unnumbered; line == 0 {
		return f.name
	}
	if f.typed {
		return fmt.Sprintf("%s, row %d", f.name, line)
	}
	return fmt.Sprintf("%s, line %d", f.name, line)
}

// A mark ties an input row to its line. The rows up to the next mark are on the lines that follow.
type mark struct {
	row, line int
	file      *file
}

type places []mark

func (p places) find(row int) (*file, int) {
	m := p[sort.Search(len(p), func(i int) bool { return p[i].row > row })-1]
	return m.file, m.line + row - m.row
}

func (p places) locate(row int) string {
	f, line := p.find(row)
	return f.at(line)
}

// add marks a row, unless its line follows from the last mark.
func (p *places) add(m mark) {
	if n := len(*p); n == 0 || (*p)[n-1].file != m.file || (*p)[n-1].line-(*p)[n-1].row != m.line-m.row {
		*p = append(*p, m)
	}
}

// A fault is bad input on a line. A block counts its lines from zero, until it is joined.
type fault struct {
	line   int
	column string
	cause  error
}

func (f *fault) in(file *file) error {
	if f.column == "" {
		return fmt.Errorf("%s: %w", file.at(f.line), f.cause)
	}
	return fmt.Errorf("%s, column %s: %w", file.at(f.line), show(f.column), f.cause)
}

var errEncoding = errors.New(`the text is not UTF-8; save the file as UTF-8, or set encoding in the data block, as in encoding = "windows-1252"`)

// badCell says what is wrong with a cell, unless the likelier cause is the file's encoding.
func badCell(cell []byte, format string, args ...any) error {
	if !utf8.Valid(cell) {
		return fmt.Errorf("%s: %w", show(string(cell)), errEncoding)
	}
	return fmt.Errorf("%s %s", show(string(cell)), fmt.Sprintf(format, args...))
}

// show quotes the user's text for a message, cut short and with no control characters.
func show(text string) string {
	const most = 60
	if utf8.RuneCountInString(text) > most {
		return fmt.Sprintf("%.*q...", most, text)
	}
	return strconv.Quote(text)
}
