// Package words writes numbers for people to read.
package words

import (
	"math"
	"strconv"
)

// Count returns a number with its noun, as in "2 states".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// Number shows at least the given significant digits, with no exponent for everyday sizes.
func Number(value float64, digits int) string {
	if size := math.Abs(value); size >= 1e-4 && size < 1e12 {
		return strconv.FormatFloat(value, 'f', max(digits-1-int(math.Floor(math.Log10(size))), 0), 64)
	}
	return strconv.FormatFloat(value, 'g', digits, 64)
}
