package table

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
)

// MaxLine is the longest line that is read, in bytes.
const MaxLine = 4 << 20

// chunkSize keeps a chunk and its parsed values in a core's cache.
const chunkSize = 128 << 10

// noSeparator is the separator of a file with one column.
const noSeparator = '\n'

var (
	errLongLine = fmt.Errorf("the line is longer than the limit of %d MiB, or a quote is never closed", MaxLine>>20)
	errOpen     = errors.New("a quote is never closed")
	errStray    = errors.New(`text follows a closing quote; write a quote inside a quoted cell as ""`)
)

// A chunker cuts text into chunks of whole records. A chunk always ends with a line end, which
// is what stops the scanning loops below. Unlike encoding/csv, this lets threads share one file.
type chunker struct {
	r       io.Reader
	live    bool   // hand over each record as it arrives, rather than wait for a full chunk
	rest    []byte // read, but not yet handed over
	ended   bool
	afterCR bool // the last chunk ended in \r, so its \n may be yet to come
}

// fill reads more text onto buf.
func (c *chunker) fill(buf []byte) ([]byte, error) {
	if len(buf) > MaxLine {
		return buf, errLongLine
	}
	size := min(max(chunkSize, 2*len(buf)), MaxLine+1)
	buf = slices.Grow(buf, size-len(buf))
	for len(buf) < size {
		n, err := c.r.Read(buf[len(buf):size])
		buf = buf[:len(buf)+n]
		if err == io.EOF {
			c.ended = true
			if len(buf) > 0 && !isLineEnd(buf[len(buf)-1]) {
				buf = append(buf, '\n')
			}
			break
		}
		if err != nil || c.live && n > 0 {
			return buf, err
		}
	}
	return buf, nil
}

// next returns the next chunk in buf's memory, or io.EOF.
func (c *chunker) next(buf []byte, sep byte) (_ []byte, err error) {
	buf = append(buf[:0], c.rest...)
	c.rest = c.rest[:0]
	for {
		if c.afterCR && len(buf) > 0 {
			if c.afterCR = false; buf[0] == '\n' {
				buf = slices.Delete(buf, 0, 1)
			}
		}
		if c.ended && len(buf) == 0 {
			return buf, io.EOF
		}
		if c.ended {
			return buf, nil
		}
		whole := buf
		if !c.live {
			whole = bytes.TrimRight(buf, "\r")
		}
		if end := recordsEnd(whole, sep); end > 0 {
			c.rest, c.afterCR = append(c.rest, buf[end:]...), buf[end-1] == '\r'
			return buf[:end], nil
		}
		if buf, err = c.fill(buf); err != nil {
			return buf[:0], err
		}
	}
}

// recordsEnd returns the length of the whole records that b starts with.
func recordsEnd(b []byte, sep byte) int {
	end := 0
	for i := 0; i >= 0 && i < len(b); {
		quote := len(b)
		if n := bytes.IndexByte(b[i:], '"'); n >= 0 {
			quote = i + n
		}
		if n := linesEnd(b[i:quote]); n > 0 {
			end = i + n
		}
		if i = quote + 1; quote < len(b) && startsField(b, quote, sep) {
			i = quoteEnd(b, quote)
		}
	}
	return end
}

func linesEnd(b []byte) int {
	n := len(b)
	for n > 0 && !isLineEnd(b[n-1]) {
		n--
	}
	return n
}

func startsField(b []byte, i int, sep byte) bool {
	for i > 0 && b[i-1] == ' ' && sep != ' ' {
		i--
	}
	return i == 0 || endsField(b[i-1], sep)
}

// quoteEnd returns the index after the quote that closes the one at i, or -1.
func quoteEnd(b []byte, i int) int {
	for {
		n := bytes.IndexByte(b[i+1:], '"')
		if n < 0 {
			return -1
		}
		if i += n + 2; i == len(b) || b[i] != '"' {
			return i
		}
	}
}

func isLineEnd(c byte) bool { return c == '\n' || c == '\r' }

func endsField(c, sep byte) bool { return c == sep || c == '\n' || c == '\r' }

// fieldEnd returns the index of the separator or line end after the field that starts at i, and
// how many line ends are inside it. A quote is special only at the start of a field.
func fieldEnd(b []byte, i int, sep byte) (end, lines int, err error) {
	for b[i] == ' ' {
		i++
	}
	if b[i] != '"' {
		for !endsField(b[i], sep) {
			i++
		}
		return i, 0, nil
	}
	if end = quoteEnd(b, i); end < 0 {
		return 0, 0, errOpen
	}
	for b[end] == ' ' && sep != ' ' {
		end++
	}
	if !endsField(b[end], sep) {
		return 0, 0, errStray
	}
	return end, bytes.Count(b[i:end], []byte{'\n'}), nil
}

// nextLine steps over the line end at i. Python's csv module writes \r\r\n on Windows.
func nextLine(b []byte, i int) int {
	if b[i] == '\r' {
		for _, end := range [...]string{"\r\n", "\r\r\n"} {
			if len(b)-i >= len(end) && string(b[i:i+len(end)]) == end {
				return i + len(end)
			}
		}
	}
	return i + 1
}

// splitRecord returns the fields of the record at i as they are written, and where the next starts.
func splitRecord(b []byte, i int, sep byte) (fields [][]byte, next int, err error) {
	for {
		end, _, err := fieldEnd(b, i, sep)
		if err != nil {
			return nil, 0, err
		}
		if fields = append(fields, b[i:end]); isLineEnd(b[end]) {
			return fields, nextLine(b, end), nil
		}
		i = end + 1
	}
}

// emptyRecord reports whether the record at i has no text, and if so where its line ends and
// how many fields it has.
func emptyRecord(b []byte, i int, sep byte) (end, fields int, empty bool) {
	for fields = 1; !isLineEnd(b[i]); i++ {
		switch {
		case b[i] == sep:
			fields++
		case b[i] == '"' && b[i+1] == '"' && sep != noSeparator && endsField(b[i+2], sep):
			i++
		case b[i] != ' ' && b[i] != '\t':
			return 0, 0, false
		}
	}
	return i, fields, true
}

// unquote returns a field's content. Spaces around it are dropped, unless they are inside quotes.
func unquote(field []byte) []byte {
	field = bytes.TrimSpace(field)
	if len(field) < 2 || field[0] != '"' || field[len(field)-1] != '"' {
		return field
	}
	if field = field[1 : len(field)-1]; bytes.IndexByte(field, '"') >= 0 {
		return bytes.ReplaceAll(field, []byte(`""`), []byte(`"`))
	}
	return field
}

// bare returns a field's content with no spaces around it.
func bare(field []byte) []byte { return bytes.TrimSpace(unquote(field)) }
