package table

import (
	"bytes"
	"slices"
	"strings"
)

const (
	// headSize is how many lines are searched for the header.
	headSize = 200
	// liveHeadSize is how many are waited for, when they arrive one by one.
	liveHeadSize = 10
	// sampleRows is how many rows are looked at to judge a header.
	sampleRows = 30
)

// A header is one way to take a line as the names of the columns.
type header struct {
	sep         byte
	names       []string
	line, lines int        // where it starts, from 1, and how many lines it takes
	end         int        // the offset after it
	rows        [][][]byte // the fields of the first rows that are not empty
}

// headLines returns the first whole lines of b, with their ends.
func headLines(b []byte) (lines [][]byte) {
	for len(lines) < headSize {
		end := bytes.IndexAny(b, "\r\n")
		if end < 0 {
			break
		}
		end = nextLine(b, end)
		lines, b = append(lines, b[:end]), b[end:]
	}
	return lines
}

// findHeader returns the line that has the required names, which skips any title. Failing that,
// and if no more text is to come, it goes by the shape of the rows.
func findHeader(b []byte, lines [][]byte, typed bool, required []string, complete bool) *header {
	all := candidates(b, lines, typed)
	var found *header
	for _, h := range all {
		if len(required) == 0 {
			break
		}
		if found != nil && (len(h.names) <= len(found.names) || h.sep == ' ' && h.line > found.line) || !h.hasAll(b, required) {
			continue
		}
		// A title or a note may hold the names too. Then the header is a wider line that fits its rows.
		if h.sample(b); found == nil || h.fits() && (h.line == found.line || !found.hasRowNames()) {
			found = h
		}
	}
	if found == nil && (complete || len(required) == 0) {
		found = likeliest(b, all)
	}
	if found != nil && len(found.names) == 1 && !found.hasRowNames() {
		found.findOnlyColumn(b, typed)
	}
	return found
}

// candidates lists each line that has text, split by each separator that it may have.
func candidates(b []byte, lines [][]byte, typed bool) (all []*header) {
	seps, start := []byte(",;\t| "), 0
	if typed {
		seps = seps[:1]
	}
	for i, line := range lines {
		if text := bytes.Trim(line, "\"\r\n"); len(text) >= 5 && bytes.EqualFold(text[:4], []byte("sep=")) && i == 0 {
			seps, start = []byte{text[4]}, len(line) // Excel's way to name the separator
			continue
		}
		for j, sep := range seps {
			if j > 0 && bytes.IndexByte(line, sep) < 0 {
				continue
			}
			fields, end, err := splitRecord(b, start, sep)
			if err != nil || filledWidth(fields) == 0 {
				continue
			}
			h := &header{sep: sep, line: i + 1, lines: 1, end: end, names: make([]string, len(fields))}
			if !typed {
				h.lines = len(headLines(b[start:end]))
			}
			for k, field := range fields {
				h.names[k] = strings.TrimSpace(cellText(field))
			}
			if sep == ' ' && h.names[0] == "#" {
				h.names = h.names[1:]
			}
			if len(h.names) > 0 {
				all = append(all, h)
			}
		}
		start += len(line)
	}
	return all
}

// hasAll reports whether h has the names. Spaces separate columns only if the rows bear that out.
func (h *header) hasAll(b []byte, names []string) bool {
	if !indexNames(h.names).hasAll(names) {
		return false
	}
	if h.sep != ' ' {
		return true
	}
	h.sample(b)
	return h.fits()
}

func (h *header) sample(b []byte) {
	h.rows = nil
	for i := h.end; i < len(b) && len(h.rows) < sampleRows; {
		fields, next, err := splitRecord(b, i, h.sep)
		if err != nil {
			return
		}
		if i = next; filledWidth(fields) > 0 {
			h.rows = append(h.rows, fields)
		}
	}
}

// fits reports whether most of the first rows are as wide as the header.
func (h *header) fits() bool {
	width := len(h.names)
	for width > 0 && h.names[width-1] == "" {
		width--
	}
	good := 0
	for _, row := range h.rows {
		if len(row) >= width && filledWidth(row) <= width {
			good++
		} else if good == 0 {
			break
		}
	}
	return good > len(h.rows)*3/4 || h.hasRowNames()
}

// likeliest returns the first line with several names that fits its rows, or else takes the file
// as one column.
func likeliest(b []byte, all []*header) *header {
	var best *header
	for _, h := range all {
		if best != nil && h.line > best.line {
			break
		}
		numeric := slices.ContainsFunc(h.names, func(name string) bool { return isNumeric([]byte(name)) })
		if len(h.names) < 2 || numeric && h.line > all[0].line {
			continue
		}
		if h.sample(b); !h.fits() || h.sep == ' ' && !slices.ContainsFunc(h.rows[0], isNumeric) {
			continue
		}
		if best == nil || h.sep != ' ' && len(h.names) >= len(best.names) {
			best = h
		}
	}
	if best != nil || len(all) == 0 {
		return best
	}
	// The name of a lone column stands just above its first number, if it has numbers.
	for i, h := range all {
		if i > 0 && all[i-1].line == h.line {
			continue
		}
		if best != nil && isNumeric([]byte(h.names[0])) {
			return best
		}
		if best == nil || !newMissingCells(nil).isNumber([]byte(h.names[0])) && h.line > best.line+1 {
			best = h
			best.sample(b)
		}
	}
	best = all[0]
	for _, h := range all {
		if h.line == best.line && h.sep != ' ' && len(h.names) > len(best.names) {
			best = h
		}
	}
	best.sample(b)
	return best
}

// findOnlyColumn decides what follows a lone name: R's row names and a cell, or else lines that
// are one cell each, whatever commas they hold.
func (h *header) findOnlyColumn(b []byte, typed bool) {
	for _, h.sep = range []byte(";\t ") {
		if h.sample(b); !typed && h.hasRowNames() {
			return
		}
	}
	if h.sep = noSeparator; typed {
		h.sep = ','
	}
	h.sample(b)
}
