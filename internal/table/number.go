package table

import (
	"encoding/binary"
	"math"
	"math/bits"
	"strconv"
	"unicode/utf8"
)

var (
	powers      = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}
	wholePowers = [...]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8}
)

// scanNumber reads a short plain number at b[i], such as -12.345, with the given decimal mark. It
// returns the index after it, or -1 if there is none. The result is exact: up to 15 digits and
// the power of ten are both exact in a float64, so their quotient is rounded once.
func scanNumber(b []byte, i int, mark byte) (float64, int) {
	var sign uint64
	if b[i] == '-' {
		sign = 1
	}
	i += int(sign)
	start, digits, decimals := i, uint64(0), 0
	for ; b[i]-'0' <= 9; i++ {
		digits = 10*digits + uint64(b[i]-'0')
	}
	whole := i - start
	if b[i] == mark {
		if i++; i+8 <= len(b) {
			value, n := eightDigits(binary.LittleEndian.Uint64(b[i:]))
			digits, decimals, i = digits*wholePowers[n]+value, n, i+n
		}
		for ; b[i]-'0' <= 9; i++ {
			digits, decimals = 10*digits+uint64(b[i]-'0'), decimals+1
		}
	}
	if whole == 0 || whole+decimals > 15 {
		return 0, -1
	}
	return math.Float64frombits(math.Float64bits(float64(int64(digits))/powers[decimals]) | sign<<63), i
}

// eightDigits returns the value and the count of the digits that eight bytes start with. It has
// no branch, because the count varies from cell to cell.
func eightDigits(text uint64) (uint64, int) {
	const ones = 0x0101010101010101
	text ^= '0' * ones
	n := bits.TrailingZeros64((text+0x76*ones|text)&(0x80*ones)) / 8 // the first byte above 9
	text <<= uint(64 - 8*n)
	text = (text * (10<<8 + 1) >> 8) & 0x00ff00ff00ff00ff
	text = (text * (100<<16 + 1) >> 16) & 0x0000ffff0000ffff
	return text * (10000<<32 + 1) >> 32, n
}

// parseDecimal is strconv.ParseFloat without its words, hexadecimals and underscores.
// A number too large for a float64 is infinite.
func parseDecimal(text string) (float64, bool) {
	for i := range len(text) {
		if c := text[i]; c-'0' > 9 && c != '.' && c != '-' && c != '+' && c|0x20 != 'e' {
			return 0, false
		}
	}
	v, err := strconv.ParseFloat(text, 64)
	return v, err == nil || math.IsInf(v, 0)
}

// parseNumber reads a number with the given decimal mark. The other mark, a space or an
// apostrophe may group the digits before it, in threes or as in 12,34,567.
func parseNumber(cell []byte, r reading) (float64, bool) {
	mark, other := '.', ','
	if r == decimalComma {
		mark, other = other, mark
	}
	plain := make([]byte, 0, 32)
	group, groups, whole := 0, 0, true
	for len(cell) > 0 {
		c, size := rune(cell[0]), 1
		if c >= utf8.RuneSelf {
			if c, size = utf8.DecodeRune(cell); '！' <= c && c <= '～' { // full-width ASCII
				c -= '！' - '!'
			}
		}
		cell = cell[size:]
		switch c {
		case '0', '1', '2', '3', '4', '5', '6', '7', '8', '9':
			if plain = append(plain, byte(c)); whole {
				group++
			}
		case mark:
			plain, whole = append(plain, '.'), false
		case 'e', 'E':
			plain, whole = append(plain, 'e'), false
		case '-', '−':
			plain = append(plain, '-')
		case '+':
			plain = append(plain, '+')
		case other, ' ', '\'', '’', '\u00a0', '\u2009', '\u202f':
			if !whole || group < 1 || group > 3 || groups > 0 && group < 2 || groups == 0 && plain[len(plain)-group] == '0' {
				return 0, false
			}
			group, groups = 0, groups+1
		default:
			return 0, false
		}
	}
	if groups > 0 && group != 3 {
		return 0, false
	}
	return parseDecimal(string(plain))
}

// A numberReader reads one column's numbers and follows what they show of the decimal mark.
type numberReader struct {
	*convention
	at *cursor
	// pointIsUsual is false in a file separated by semicolons, where 1.234 may well be a thousand.
	pointIsUsual bool
}

// read returns false if the cell is no number.
func (n *numberReader) read(cell []byte) (float64, bool, error) {
	if n.settled != unknown {
		if v, ok := parseNumber(cell, n.settled); ok {
			return v, true, nil
		}
	}
	point, isPoint := parseNumber(cell, decimalPoint)
	comma, isComma := parseNumber(cell, decimalComma)
	switch {
	case !isPoint && !isComma:
		return 0, false, nil
	case !isComma:
		return point, true, n.prove(decimalPoint, n.at.witness(cell))
	case !isPoint:
		return comma, true, n.prove(decimalComma, n.at.witness(cell))
	case point == comma:
		return point, true, nil
	}
	v, r := point, decimalPoint // for now, the one mark is decimal: that is the smaller number
	if math.Abs(comma) < math.Abs(point) {
		v, r = comma, decimalComma
	}
	if n.doubts[r].text == "" {
		n.doubts[r] = n.at.witness(cell)
		n.doubts[r].usual = r == decimalPoint && n.pointIsUsual
	}
	return v, true, nil
}

// mark is the decimal mark that scanNumber may take on trust. Until one is known it is a digit,
// which never follows a run of digits.
func (n *numberReader) mark(sep byte) byte {
	switch {
	case n.settled == decimalPoint:
		return '.'
	case n.settled == decimalComma && sep != ',':
		return ','
	}
	return '0'
}
