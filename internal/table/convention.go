package table

import "fmt"

// A reading is one of the two ways to take a cell such as 1,234 or 03/04/2020.
type reading uint8

const (
	unknown reading = iota
	decimalPoint
	decimalComma
	dayFirst
	monthFirst
	readings
)

func (r reading) String() string {
	return [...]string{"", "a decimal point", "a decimal comma", "the day first", "the month first"}[r]
}

func (r reading) ofDates() bool { return r >= dayFirst }

// A witness is a cell that bears on a convention.
type witness struct {
	text      string
	row, line int
	usual     bool // of a doubt: nearly everyone means it as it was read
}

// A convention is what one column of one file shows about its reading. A cell that could be read
// both ways is read one way for now and noted as a doubt; if that proves wrong, it is read again.
type convention struct {
	column  string
	settled reading
	proof   witness           // the cell that settled it, if one did
	doubts  [readings]witness // the first cell that was taken each way with no proof
}

// prove notes a cell that can be read in one way only.
func (c *convention) prove(r reading, cell witness) error {
	switch {
	case c.settled == unknown:
		c.settled, c.proof = r, cell
	case c.settled != r && c.proof.text == "":
		return fmt.Errorf("%s has %s, but the column is read with %s", show(cell.text), r, c.settled)
	case c.settled != r:
		return fmt.Errorf("%s has %s, but %s above it has %s", show(cell.text), r, show(c.proof.text), c.settled)
	}
	return nil
}

// join takes in the convention of a block that starts on the given line.
func (c *convention) join(block *convention, line int) *fault {
	c.column = block.column
	for r, doubt := range block.doubts {
		if doubt.line += line; c.doubts[r].text == "" {
			c.doubts[r] = doubt
		}
	}
	if block.settled == unknown {
		return nil
	}
	if err := c.prove(block.settled, block.proof); err != nil {
		return &fault{line + block.proof.line, c.column, err}
	}
	return nil
}

// conventions holds one convention for each Want, then the time column's as numbers and as dates.
type conventions []convention

// decimal returns the decimal mark that the columns agree on, if they do.
func (cs conventions) decimal() reading {
	var seen [readings]bool
	for i := range cs {
		seen[cs[i].settled] = true
	}
	return either(seen, decimalPoint, decimalComma)
}

func either(seen [readings]bool, a, b reading) reading {
	switch {
	case seen[a] == seen[b]:
		return unknown
	case seen[a]:
		return a
	}
	return b
}

// settle resolves a file's doubts, and reports whether any cell was misread. It goes by the
// column itself, the other columns in use, the usual meaning, and last by elsewhere. A doubt that
// remains is returned with its witness.
func (cs conventions) settle(f *file, elsewhere func(column int, r reading) reading) (misread bool, _ *witness, _ *fault) {
	decimal := cs.decimal()
	for i := range cs {
		c := &cs[i]
		verdict := c.settled
		for r := range readings {
			doubt := c.doubts[r]
			if doubt.text == "" {
				continue
			}
			if verdict == unknown && !r.ofDates() && !f.typed {
				verdict = decimal
			}
			if verdict == unknown && doubt.usual && (r.ofDates() || c.doubts[decimalComma].text == "") {
				verdict = r
			}
			if verdict == unknown {
				verdict = elsewhere(i, r)
			}
			if verdict == unknown {
				return false, &doubt, &fault{doubt.line, c.column, ambiguity(r, doubt.text)}
			}
			c.settled, misread = verdict, misread || verdict != r
		}
		c.doubts = [readings]witness{}
	}
	return misread, nil, nil
}

func ambiguity(r reading, text string) error {
	if r.ofDates() {
		return fmt.Errorf("%s is ambiguous: no date shows whether the day or the month comes first; "+
			"set time_format in the data block to %q or %q", show(text), formatLike(text, "%d", "%m"), formatLike(text, "%m", "%d"))
	}
	mark, other := ".", ","
	if r == decimalComma {
		mark, other = other, mark
	}
	return fmt.Errorf("%s is ambiguous: no number shows whether %q marks decimals or thousands; "+
		"in the data block, set decimal = %q for decimals or decimal = %q for thousands", show(text), mark, mark, other)
}
