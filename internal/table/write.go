package table

import (
	"io"
	"math"
	"strconv"
	"strings"
)

// AppendText appends text as one CSV cell. Text that a spreadsheet would run as a formula gets
// an apostrophe in front, which the reader takes off again.
func AppendText(dst []byte, text string) []byte {
	if isFormula(text) {
		text = "'" + text
	}
	// Semicolons and tabs separate cells in other locales.
	if !strings.ContainsAny(text, ",;\t\"\r\n") && len(strings.TrimSpace(text)) == len(text) {
		return append(dst, text...)
	}
	dst = append(dst, '"')
	dst = append(dst, strings.ReplaceAll(text, `"`, `""`)...)
	return append(dst, '"')
}

// isFormula reports whether text needs a guarding apostrophe. It looks past apostrophes that are
// already there, so that guarding can be undone.
func isFormula(text string) bool {
	text = strings.TrimLeft(text, "' ")
	if text == "" {
		return false
	}
	switch text[0] {
	case '=', '@', '\t', '\r':
		return true
	case '+', '-':
		_, isNumber := parseDecimal(text)
		return len(text) > 1 && !isNumber
	}
	return false
}

// AppendNumber appends the shortest text that reads back as v, and nothing for NaN.
func AppendNumber(dst []byte, v float64) []byte {
	switch size := math.Abs(v); {
	case v != v:
		return dst
	case size < 1e15 && v == math.Trunc(v):
		return strconv.AppendInt(dst, int64(v), 10)
	case size >= 1e-4 && size < 1e15:
		return strconv.AppendFloat(dst, v, 'f', -1, 64)
	}
	return strconv.AppendFloat(dst, v, 'e', -1, 64)
}

// WriteRows writes a header, unless it is nil, and then rows in order. appendRow appends one row's
// cells and commas, with no line end; it is called from several goroutines at once.
func WriteRows(w io.Writer, header []string, rows, threads int, appendRow func(dst []byte, row int) []byte) error {
	if header != nil {
		if _, err := w.Write(appendRecord(nil, header, AppendText)); err != nil {
			return err
		}
	}
	job := &writing{w: w, rows: rows, appendRow: appendRow, batch: max(1, (1<<14)/max(4, len(header)))}
	return inOrder(threads, func() worker { return &rowWriter{writing: job} })
}

func appendRecord(dst []byte, cells []string, appendCell func([]byte, string) []byte) []byte {
	for i, cell := range cells {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendCell(dst, cell)
	}
	return append(dst, '\n')
}

type writing struct {
	w                 io.Writer
	appendRow         func(dst []byte, row int) []byte
	rows, batch, next int
}

type rowWriter struct {
	*writing
	from, to int
	text     []byte
}

func (w *rowWriter) take() bool {
	w.from, w.to = w.next, min(w.next+w.batch, w.rows)
	w.next = w.to
	return w.from < w.to
}

func (w *rowWriter) work() {
	text := w.text[:0]
	for row := w.from; row < w.to; row++ {
		start := len(text)
		if text = w.appendRow(text, row); len(text) == start {
			text = append(text, `""`...) // readers skip a blank line
		}
		text = append(text, '\n')
	}
	w.text = text
}

func (w *rowWriter) deliver() error {
	_, err := w.w.Write(w.text)
	return err
}
