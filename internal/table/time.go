package table

import (
	"encoding/binary"
	"errors"
	"math"
	"sort"
	"strconv"
	"time"
)

// timeCells reads a block's time column.
type timeCells struct {
	numbers numberReader
	order   *convention
	layout  string // from time_format
	typed   bool

	values      []float64
	dates       bool    // whether the cells are dates; the first one decides
	first       witness // the first cell
	text        []byte  // the cells, end to end
	ends        []uint32
	oneSpelling bool // every cell is what spelling makes of its value
	spelling    string
}

func (c *timeCells) reset() {
	c.values, c.text, c.ends = c.values[:0], c.text[:0], c.ends[:0]
}

func (c *timeCells) add(field []byte) error {
	cell := bare(field)
	if len(cell) == 0 {
		return errors.New("the time is empty")
	}
	v, isDate, err := c.read(cell)
	if err != nil {
		return err
	}
	spelling, isRegular := spellingOf(cell, isDate && c.layout == "")
	if len(c.values) == 0 {
		c.dates, c.first, c.spelling, c.oneSpelling = isDate, c.numbers.at.witness(cell), spelling, true
	}
	if isDate != c.dates {
		return mixedTimes(string(cell), c.first.text)
	}
	c.oneSpelling = c.oneSpelling && isRegular && spelling == c.spelling && c.layout == ""
	c.values, c.text = append(c.values, v), append(c.text, cell...)
	c.ends = append(c.ends, uint32(len(c.text)))
	return nil
}

func mixedTimes(cell, first string) error {
	return badCell([]byte(cell), "and %s above it are a number and a date; times must be of one kind", show(first))
}

func (c *timeCells) cell(row int) []byte {
	if row == 0 {
		return c.text[:c.ends[0]]
	}
	return c.text[c.ends[row-1]:c.ends[row]]
}

func (c *timeCells) read(cell []byte) (v float64, isDate bool, err error) {
	if c.layout != "" {
		if t, ok := parseLayout(cell, c.layout); ok {
			return seconds(t), true, nil
		}
		if d, ok := parseDate(cell); !c.typed || !ok || d.yearLast {
			return 0, false, badCell(cell, "does not match time_format")
		}
	}
	if _, isWhole := spellingOf(cell, false); isWhole {
		v, _ = parseDecimal(string(cell))
		return v, false, nil
	}
	if d, ok := parseDate(cell); ok {
		v, err = c.readDate(d, cell)
		return v, true, err
	}
	v, ok, err := c.numbers.read(cell)
	if !ok || math.IsInf(v, 0) {
		return 0, false, badCell(cell, `is not a number or a date; if it is a date, set time_format in the data block, as in time_format = "%%d/%%m/%%Y"`)
	}
	return v, false, err
}

func (c *timeCells) readDate(d date, cell []byte) (float64, error) {
	t, valid := d.time()
	if d.yearLast && d.day != d.month {
		other, otherValid := d.swapped().time()
		r := dayFirst
		if otherValid && (!valid || c.order.settled == monthFirst) {
			r, t, valid, otherValid = monthFirst, other, true, valid
		}
		switch {
		case !valid || r == c.order.settled:
		case !otherValid:
			return seconds(t), c.order.prove(r, c.numbers.at.witness(cell))
		case c.order.doubts[r].text == "":
			c.order.doubts[r] = c.numbers.at.witness(cell)
			c.order.doubts[r].usual = d.dotted // no locale writes month.day.year
		}
	}
	if !valid {
		return 0, badCell(cell, "is not a date in the calendar")
	}
	return seconds(t), nil
}

// spellingOf returns the layout that gives back a cell from its value, or "" for a whole number.
func spellingOf(cell []byte, isDate bool) (layout string, ok bool) {
	if !isDate {
		s := scanner(cell)
		return "", len(s.while(isDigit)) == len(cell) && len(cell) <= 15 && (cell[0] != '0' || len(cell) == 1)
	}
layouts:
	for _, layout := range [...]string{time.DateOnly, time.DateTime, "2006-01-02T15:04:05", "2006-01-02T15:04:05Z"} {
		if len(layout) != len(cell) {
			continue
		}
		for i, c := range cell {
			if c != layout[i] && (!isDigit(c) || !isDigit(layout[i])) {
				continue layouts
			}
		}
		// Hour 24 and second 60 come back as the next day and minute.
		return layout, layout == time.DateOnly || string(cell[11:13]) != "24" && cell[17] != '6'
	}
	return "", false
}

// timeTexts keeps the time cells as they were written. Most take no room, being spelt as we would.
type timeTexts struct {
	spans []textSpan
	bytes []byte
}

// A textSpan covers one block's input rows.
type textSpan struct {
	row      int
	spelling string
	// kept, if not negative, is where the block is in bytes: rows+1 offsets and then the text.
	kept int
}

// pack returns a block's cells as a textSpan finds them.
func (c *timeCells) pack(dst []byte) []byte {
	start := uint32(4 * (len(c.ends) + 1))
	dst = binary.LittleEndian.AppendUint32(dst, start)
	for _, end := range c.ends {
		dst = binary.LittleEndian.AppendUint32(dst, start+end)
	}
	return append(dst, c.text...)
}

func (t *timeTexts) append(dst []byte, row int, value float64) []byte {
	span := t.spans[sort.Search(len(t.spans), func(i int) bool { return t.spans[i].row > row })-1]
	switch {
	case span.kept >= 0:
		block := t.bytes[span.kept:]
		offsets := block[4*(row-span.row):]
		return append(dst, block[binary.LittleEndian.Uint32(offsets):binary.LittleEndian.Uint32(offsets[4:])]...)
	case span.spelling == "":
		return strconv.AppendInt(dst, int64(value), 10)
	}
	return time.Unix(int64(value), 0).UTC().AppendFormat(dst, span.spelling)
}

// compareFinely orders two time cells whose float64 values are equal, as nanoseconds can be.
func compareFinely(a, b []byte, layout string) int {
	return int(min(max(finePart(a, layout)-finePart(b, layout), -1), 1))
}

func finePart(cell []byte, layout string) int64 {
	if layout != "" {
		if t, ok := parseLayout(cell, layout); ok {
			return int64(t.Nanosecond())
		}
	}
	if d, ok := parseDate(cell); ok {
		return int64((d.clock%time.Second + time.Second) % time.Second)
	}
	if n, _ := strconv.ParseInt(string(cell), 10, 64); n > 1<<53 {
		return n
	}
	return 0
}
