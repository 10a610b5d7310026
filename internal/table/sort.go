package table

import (
	"cmp"
	"slices"
	"strings"
)

// SortSymbols sorts symbols by value if all are numbers, and otherwise as text in which a run of
// digits counts as a number, so that s2 comes before s10.
func SortSymbols(symbols []string) {
	values := make(map[string]float64)
	for _, s := range symbols {
		v, ok := parseDecimal(s)
		if !ok {
			slices.SortFunc(symbols, func(a, b string) int { return cmp.Or(compareNaturally(a, b), strings.Compare(a, b)) })
			return
		}
		values[s] = v
	}
	slices.SortFunc(symbols, func(a, b string) int { return cmp.Or(cmp.Compare(values[a], values[b]), strings.Compare(a, b)) })
}

func compareNaturally(a, b string) int {
	for a != "" && b != "" {
		if !isDigit(a[0]) || !isDigit(b[0]) {
			if a[0] != b[0] {
				return cmp.Compare(a[0], b[0])
			}
			a, b = a[1:], b[1:]
			continue
		}
		var x, y string
		x, a = cutDigits(a)
		y, b = cutDigits(b)
		if c := cmp.Or(cmp.Compare(len(x), len(y)), strings.Compare(x, y)); c != 0 {
			return c
		}
	}
	return cmp.Compare(len(a), len(b))
}

// cutDigits splits off the digits that s starts with, less their leading zeros.
func cutDigits(s string) (digits, rest string) {
	n := 0
	for n < len(s) && isDigit(s[n]) {
		n++
	}
	return strings.TrimLeft(s[:n], "0"), s[n:]
}
