package table

import (
	"math"
	"slices"
	"strings"
)

// A cursor is the row that a parser is on, counted from the start of its block.
type cursor struct{ row, line int }

func (c *cursor) witness(cell []byte) witness {
	return witness{text: string(cell), row: c.row, line: c.line}
}

// cells is one wanted column of a block. A symbol is its number in the parser's dictionary.
type cells struct {
	values  []float64
	missing int
}

// missingCells holds the spellings of a missing cell. An empty cell is always one.
type missingCells struct {
	spellings []string
	inNumbers []string  // in any case
	values    []float64 // those that are numbers, so that -999 covers -999.0
}

func newMissingCells(spellings []string) *missingCells {
	m := &missingCells{spellings: spellings, inNumbers: spellings}
	if spellings == nil {
		m.spellings = []string{"NA", "NaN", "#N/A", "null"}
		m.inNumbers = append([]string{"N/A", "<NA>"}, m.spellings...)
	}
	for _, s := range spellings {
		if v, ok := parseDecimal(s); ok {
			m.values = append(m.values, v)
		}
	}
	return m
}

func (m *missingCells) isSymbol(text string) bool {
	return text == "" || slices.Contains(m.spellings, text)
}

func (m *missingCells) isNumber(cell []byte) bool {
	for _, s := range m.inNumbers {
		if len(s) == len(cell) && strings.EqualFold(s, string(cell)) {
			return true
		}
	}
	return len(cell) == 0
}

// notNumbers says that a column of kind Either has to be read as symbols.
type notNumbers struct{ want int }

func (notNumbers) Error() string { return "the column is not all numbers" }

// numberCells reads a block's column of numbers.
type numberCells struct {
	*cells
	numberReader
	spellings *missingCells
	want      int
	either    bool
	sep       byte
	trusted   byte // the decimal mark for scanNumber
}

func (c *numberCells) add(field []byte) error {
	v, err := c.value(bare(field))
	if v != v {
		c.missing++
	}
	c.values, c.trusted = append(c.values, v), c.mark(c.sep)
	return err
}

func (c *numberCells) value(cell []byte) (float64, error) {
	if c.spellings.isNumber(cell) {
		return math.NaN(), nil
	}
	v, ok, err := c.read(cell)
	switch {
	case ok && err == nil && slices.Contains(c.spellings.values, v):
		return math.NaN(), nil
	case ok && err == nil && !math.IsInf(v, 0):
		return v, nil
	case math.IsInf(v, 0) || isWord(strings.TrimLeft(string(cell), "+-"), "inf", "infinity"):
		return 0, badCell(cell, "is not a finite number; if it stands for a missing cell, list it in the data block's missing")
	case c.either:
		return 0, notNumbers{c.want}
	case err != nil:
		return 0, err
	case isWord(string(cell), "true"):
		return 1, nil
	case isWord(string(cell), "false"):
		return 0, nil
	}
	return 0, badCell(cell, "is not a number; if it stands for a missing cell, list it in the data block's missing")
}

func isWord(text string, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.EqualFold(text, word) })
}
