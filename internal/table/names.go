package table

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agext/levenshtein"
	"golang.org/x/text/unicode/norm"
)

// fold reduces a column's name to what survives a change of program: case goes, and so do the
// spaces, dots, hyphens and underscores between words, and the # that NumPy puts before a header.
func fold(name string) string {
	words := strings.FieldsFunc(strings.ToLower(norm.NFKC.String(strings.TrimPrefix(name, "# "))), func(r rune) bool {
		return unicode.IsSpace(r) || r == '_' || r == '.' || r == '-' || r == '\ufeff'
	})
	return strings.Join(words, " ")
}

// A nameIndex finds columns in a header.
type nameIndex struct {
	names         []string
	exact, folded map[string][]int
}

func indexNames(names []string) nameIndex {
	x := nameIndex{names, map[string][]int{}, map[string][]int{}}
	for i, name := range names {
		if name != "" {
			key := fold(name)
			x.exact[name], x.folded[key] = append(x.exact[name], i), append(x.folded[key], i)
		}
	}
	return x
}

func (x nameIndex) matches(name string) []int {
	if at := x.exact[norm.NFC.String(name)]; at != nil {
		return at
	}
	if key := fold(name); key != "" {
		return x.folded[key]
	}
	return nil
}

func (x nameIndex) hasAll(names []string) bool {
	for _, name := range names {
		if x.matches(name) == nil {
			return false
		}
	}
	return true
}

// find returns the index of a column, or -1 if it is optional and absent.
func (x nameIndex) find(name string, optional bool) (int, error) {
	switch at := x.matches(name); {
	case len(at) == 1:
		return at[0], nil
	case len(at) > 1:
		return 0, fmt.Errorf("columns %d and %d are both named %s; rename one", at[0]+1, at[1]+1, show(name))
	case optional:
		return -1, nil
	}
	return 0, x.unknown(name)
}

func (x nameIndex) unknown(name string) error {
	const most = 20
	var list []string
	nearest, distance := "", max(2, len(name)/3)+1
	for _, other := range x.names {
		if !utf8.ValidString(other) || strings.Contains(other, "\x00") {
			return fmt.Errorf("there is no column %s, and %w", show(name), errEncoding)
		}
		if other == "" {
			continue
		}
		if list = append(list, show(other)); len(other) > 4*len(name)+8 {
			continue
		}
		if d := levenshtein.Distance(fold(name), fold(other), nil); d < distance && d < len(name) {
			nearest, distance = other, d
		}
	}
	if nearest != "" {
		return fmt.Errorf("there is no column %s; did you mean %s?", show(name), show(nearest))
	}
	if len(list) > most {
		list = append(list[:most], fmt.Sprintf("and %d more", len(list)-most))
	}
	return fmt.Errorf("there is no column %s; the columns are %s", show(name), strings.Join(list, ", "))
}
