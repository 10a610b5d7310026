package table

import (
	"bytes"
	"encoding/binary"
	"errors"
)

// A run is consecutive input rows of one sequence.
type run struct{ sequence, rows int32 }

// sequenceCells reads a block's sequence column.
type sequenceCells struct {
	dictionary
	runs []run
	last []byte // the field of the last run
	// word is a short last and the separator after it, as the bytes that mask selects.
	word, mask uint64
}

func newSequenceCells() *sequenceCells {
	return &sequenceCells{dictionary: dictionary{clean: func(field []byte) (string, bool, error) {
		if text := cellText(field); text != "" {
			return text, true, nil
		}
		return "", false, errors.New("the cell is empty, so the row is in no sequence")
	}}}
}

func (c *sequenceCells) add(field []byte) error {
	if n := len(c.runs); n > 0 && string(field) == string(c.last) {
		c.runs[n-1].rows++
		return nil
	}
	id, err := c.id(field)
	if err != nil {
		return err
	}
	c.runs, c.last, c.mask = append(c.runs, run{id, 1}), field, 0
	if len(field) < 8 && cap(field) >= 8 && bytes.IndexByte(field, '\n') < 0 {
		c.mask = ^uint64(0) >> (56 - 8*len(field))
		c.word = binary.LittleEndian.Uint64(field[:8]) & c.mask
	}
	return nil
}

// extend adds a row to the last run if the field at i repeats it, and returns the field's end or -1.
func (c *sequenceCells) extend(b []byte, i int) int {
	if c.mask == 0 || i+8 > len(b) || binary.LittleEndian.Uint64(b[i:])&c.mask != c.word {
		return -1
	}
	c.runs[len(c.runs)-1].rows++
	return i + len(c.last)
}
