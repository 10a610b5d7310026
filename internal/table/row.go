package table

import (
	"errors"
	"fmt"
)

// record reads the row at i, and returns where the next one starts.
func (p *parser) record(b []byte, i int) int {
	sep, fields, start := p.sep, p.fields, i
	for n := 0; ; n++ {
		end := -1
		if n < len(fields) {
			if c := fields[n].plain; c != nil {
				if v, after := scanNumber(b, i, c.trusted); after >= 0 && endsField(b[after], sep) {
					c.values, end = append(c.values, v), after
				}
			} else if c := fields[n].sequence; c != nil {
				end = c.extend(b, i)
			}
		}
		if end < 0 {
			if end = p.anyField(b, start, i, n); end < 0 {
				return 0
			}
		}
		if i = end + 1; !isLineEnd(b[end]) {
			continue
		}
		if n+1 < p.width {
			return p.fail("", p.widthError(b, start))
		}
		if p.line, p.inner = p.line+p.inner, 0; b[end] == '\n' {
			return i
		}
		return nextLine(b, end)
	}
}

// anyField reads field n, at i, of the record at start. It returns the field's end, or -1.
func (p *parser) anyField(b []byte, start, i, n int) int {
	end, lines, err := fieldEnd(b, i, p.sep)
	if err != nil {
		return p.fail("", err)
	}
	if !p.typed {
		p.inner += lines
	}
	if n >= len(p.fields) {
		if len(bare(b[i:end])) > 0 && !p.typed {
			return p.fail("", p.widthError(b, start))
		}
		return end
	}
	for _, use := range p.fields[n].uses {
		if err := use.add(b[i:end]); err != nil {
			return p.failCell(b, start, p.fields[n].name, err)
		}
	}
	return end
}

func (p *parser) fail(column string, err error) int {
	p.fault = &fault{p.line, column, err}
	return -1
}

// failCell blames a cell, unless the row's cells are not in their columns to begin with.
func (p *parser) failCell(b []byte, start int, column string, err error) int {
	if fields, _, bad := splitRecord(b, start, p.sep); bad == nil && !errors.As(err, new(notNumbers)) &&
		(len(fields) < p.width || filledWidth(fields) > len(p.fields)) {
		return p.fail("", p.widthError(b, start))
	}
	return p.fail(column, err)
}

func (p *parser) widthError(b []byte, start int) error {
	fields, _, err := splitRecord(b, start, p.sep)
	switch {
	case err != nil:
		return err
	case len(fields) < p.width:
		return fmt.Errorf("the row that starts with %s has only %d of the %d columns", show(string(bare(fields[0]))), len(fields), p.width)
	}
	return fmt.Errorf("the row has %d cells, but there are %d columns; a cell that holds %q must be in quotes", len(fields), p.width, string(p.sep))
}
