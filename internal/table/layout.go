package table

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"
)

// A layout says where a file's cells are.
type layout struct {
	*file
	sep       byte
	names     []string // by field; row names have none
	width     int      // the fields that each row must have
	firstLine int      // the line after the header

	wanted                   []int // each Want's field, or -1
	sequenceField, timeField int   // fields, or -1
	// keepsEmpty says that a row of empty cells is a row of missing values, not a spacer. That is so
	// unless some column names or dates every row.
	keepsEmpty bool
	// totalIsLabel says that rows above the last start with "Total" too, so it is just a value.
	totalIsLabel bool
	decimal      reading // as requested, or what the first rows show, over all their columns
}

// Header returns the names of the first file's columns, leaving out those that have none.
func Header(r Request) ([]string, error) {
	r.Columns = nil
	o, err := newOptions(r)
	if err != nil {
		return nil, err
	}
	in, err := o.open(o.files[0], o.openPath, false)
	if err != nil {
		return nil, err
	}
	defer in.close()
	for _, name := range in.names {
		if !utf8.ValidString(name) || slices.Contains([]byte(name), 0) {
			return nil, (&fault{line: in.firstLine - 1, cause: errEncoding}).in(in.file)
		}
	}
	return slices.DeleteFunc(in.names, func(name string) bool { return name == "" }), nil
}

// readHeader reads until the header and a row after it are at hand, and leaves the rows unread.
func (in *input) readHeader(o *options) (err error) {
	required := o.required()
	for {
		if in.rest, err = in.fill(in.rest); err != nil && !errors.Is(err, errLongLine) {
			return in.readError(err)
		}
		lines := headLines(in.rest)
		complete := in.ended || err != nil || len(lines) == headSize || in.live && len(lines) >= liveHeadSize
		h := findHeader(in.rest[:linesEnd(in.rest)], lines, in.typed, required, complete)
		switch {
		case h != nil && (complete || in.live && len(h.rows) > 0):
			in.afterCR = h.end == len(in.rest) && in.rest[h.end-1] == '\r'
			in.rest = in.rest[h.end:]
			return in.adopt(h, o)
		case err != nil:
			return in.chunkError(err, len(lines)+1)
		case in.ended && len(bytes.TrimSpace(in.rest)) == 0:
			return errors.New(in.name + ": the file is empty")
		case complete:
			return fmt.Errorf("%s: there is no header in the first %d lines, or a quote in it is never closed", in.name, len(lines))
		}
	}
}

// adopt finds the requested columns under a header.
func (l *layout) adopt(h *header, o *options) (err error) {
	l.sep, l.names, l.firstLine = h.sep, h.names, h.line+h.lines
	if !l.typed && h.hasRowNames() {
		l.names = append([]string{""}, l.names...)
	}
	for l.width = len(l.names); l.width > 1 && l.names[l.width-1] == ""; {
		l.width--
	}
	index := indexNames(l.names)
	find := func(name string, optional bool) int {
		at, bad := index.find(name, optional)
		if err == nil && bad != nil {
			err = (&fault{line: h.line, cause: bad}).in(l.file)
		}
		return at
	}
	l.sequenceField, l.timeField = find(o.Sequence, o.Sequence == ""), find(o.Time, o.Time == "")
	used := map[int]bool{}
	for _, want := range o.Columns {
		at := find(want.Name, want.Optional)
		l.wanted, used[at] = append(l.wanted, at), true
	}
	l.keepsEmpty = l.sequenceField < 0 && l.timeField < 0
	for at := range l.width {
		if l.keepsEmpty && !used[at] && len(h.rows) > 0 {
			l.keepsEmpty = !labelsRows(h.column(at))
		}
	}
	labels := h.column(0)
	l.totalIsLabel = slices.ContainsFunc(labels[:max(0, len(labels)-1)], isTotal)
	if l.decimal = o.decimal; l.decimal == unknown {
		l.decimal = h.decimal()
	}
	return err
}

// column returns the first cells of a field.
func (h *header) column(at int) [][]byte {
	var cells [][]byte
	for _, row := range h.rows {
		if at < len(row) {
			cells = append(cells, bare(row[at]))
		}
	}
	return cells
}

// labelsRows reports whether cells are dates or whole numbers that count up.
func labelsRows(cells [][]byte) bool {
	return countsUp(cells) || len(cells) > 0 && !slices.ContainsFunc(cells, func(c []byte) bool { return !isDate(c) })
}

func countsUp(cells [][]byte) bool {
	last := -1
	for i, cell := range cells {
		s := scanner(cell)
		n, digits := s.number()
		if digits == 0 || len(s) > 0 || n < last || i > 0 && n > last+1 {
			return false
		}
		last = n
	}
	return len(cells) > 2 && !bytes.Equal(cells[0], cells[len(cells)-1])
}

// hasRowNames reports whether the rows start with a name that the header has no cell for, as R's
// write.table leaves them. Rows that are too wide through an unquoted comma must not pass.
func (h *header) hasRowNames() bool {
	seen := map[string]bool{}
	filled, named := false, true
	for _, row := range h.rows {
		if len(row) != len(h.names)+1 || seen[string(row[0])] {
			return false
		}
		seen[string(row[0])] = true
		filled = filled || filledWidth(row) == len(row)
		named = named && (isQuoted(row[0]) || len(h.names) > 1 && !isNumeric(row[0]))
	}
	return filled && (named || len(h.names) > 1 && countsUp(h.column(0)))
}

func isTotal(cell []byte) bool {
	return isWord(string(bytes.TrimSuffix(cell, []byte(":"))), "total", "totals", "grand total", "sum")
}

func isQuoted(field []byte) bool { return len(field) > 0 && field[0] == '"' }

func isNumeric(field []byte) bool {
	_, isPoint := parseNumber(bare(field), decimalPoint)
	_, isComma := parseNumber(bare(field), decimalComma)
	return isPoint || isComma
}

// filledWidth counts a record's fields up to the last that is not empty.
func filledWidth(fields [][]byte) int {
	n := len(fields)
	for n > 0 && len(bare(fields[n-1])) == 0 {
		n--
	}
	return n
}

// decimal returns the decimal mark of the first rows, if they show one and only one.
func (h *header) decimal() reading {
	var seen [readings]bool
	for _, row := range h.rows {
		for _, field := range row {
			_, isPoint := parseNumber(bare(field), decimalPoint)
			_, isComma := parseNumber(bare(field), decimalComma)
			seen[decimalPoint] = seen[decimalPoint] || isPoint && !isComma
			seen[decimalComma] = seen[decimalComma] || isComma && !isPoint
		}
	}
	return either(seen, decimalPoint, decimalComma)
}
