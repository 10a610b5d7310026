package cli

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// grid is a table for the terminal. Its first row holds the headings, and its first column the rows' names.
type grid [][]string

const lineWidth = 96

func (g grid) widths() (widths []int) {
	for _, row := range g {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], utf8.RuneCountInString(printable(cell)))
		}
	}
	return widths
}

// join puts another grid's columns beside these, or returns nil if its rows differ or it would not fit.
func (g grid) join(other grid) (joined grid) {
	if !slices.EqualFunc(g, other, func(a, b []string) bool { return a[0] == b[0] }) {
		return nil
	}
	for i, row := range g {
		joined = append(joined, slices.Concat(row, other[i][1:]))
	}
	width := 0
	for _, column := range joined.widths() {
		width += column + 2
	}
	if width > lineWidth {
		return nil
	}
	return joined
}

func (g grid) String() string {
	var text strings.Builder
	widths := g.widths()
	for _, row := range g {
		line := fmt.Sprintf("  %-*s", widths[0], printable(row[0]))
		for i, cell := range row[1:] {
			line += fmt.Sprintf("  %*s", widths[i+1], printable(cell))
		}
		fmt.Fprintln(&text, strings.TrimRight(line, " "))
	}
	return text.String()
}

// printable quotes a user's text if a terminal would act on it.
func printable(text string) string {
	if strings.ContainsFunc(text, unicode.IsControl) {
		return strconv.Quote(text)
	}
	return text
}
