package specs

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/hashicorp/hcl/v2/hclwrite"
)

// printer lays out HCL as Tidy would. hclwrite is slow on large tables, and misrounds some numbers.
type printer struct {
	text    bytes.Buffer
	indent  string
	pending [][2]string // names and values, waiting to have their equals signs aligned
	inline  int         // the most values that an array may have in the text
	arrays  map[string][]byte
	err     error
}

func (p *printer) lines(text string) {
	for line := range strings.SplitSeq(text, "\n") {
		p.text.WriteString(p.indent + line + "\n")
	}
}

func (p *printer) flush() {
	width := 0
	for _, attribute := range p.pending {
		width = max(width, len(attribute[0]))
	}
	for _, attribute := range p.pending {
		p.lines(fmt.Sprintf("%-*s = %s", width, attribute[0], attribute[1]))
	}
	p.pending = nil
}

func (p *printer) attribute(name, source string) {
	if strings.Contains(source, "\n") {
		p.flush()
		p.lines(name + " = " + source)
		return
	}
	p.pending = append(p.pending, [2]string{name, source})
}

func (p *printer) block(header string, labels []string, contents func()) {
	p.flush()
	if !bytes.HasSuffix(p.text.Bytes(), []byte("{\n")) {
		p.text.WriteByte('\n')
	}
	for _, label := range labels {
		header += " " + Quote(label)
	}
	p.lines(header + " {")
	outer, start := p.indent, p.text.Len()
	p.indent += "  "
	contents()
	p.flush()
	p.indent = outer
	if p.text.Len() == start {
		p.text.Truncate(start - 1)
		p.text.WriteString("}\n")
		return
	}
	p.lines("}")
}

func (p *printer) value(name string, value any) {
	switch value := value.(type) {
	case string:
		p.attribute(name, Quote(value))
	case []string:
		p.attribute(name, list(value, Quote))
	case map[string][]string:
		var entries []byte
		for _, key := range slices.Sorted(maps.Keys(value)) {
			entries = fmt.Appendf(entries, "%s = %s\n", Quote(key), list(value[key], Quote))
		}
		p.attribute(name, string(hclwrite.Format(fmt.Appendf(nil, "{\n%s}", entries))))
	case float64:
		p.array(name, Array{Values: []float64{value}})
	case Array:
		p.array(name, value)
	case bool, int, uint64:
		p.attribute(name, fmt.Sprint(value))
	default:
		p.err = fmt.Errorf("%s has a value of type %T, which a spec cannot hold", name, value)
	}
}

func (p *printer) array(name string, array Array) {
	count := 1
	for _, n := range array.Shape {
		count *= n
	}
	switch {
	case count != len(array.Values):
		p.err = fmt.Errorf("%s has %d values for the shape %v", name, len(array.Values), array.Shape)
	case slices.ContainsFunc(array.Values, func(x float64) bool { return !isFinite(x) }):
		p.err = fmt.Errorf("%s holds a number that is not finite", name)
	case count == 0:
		p.attribute(name, "[]")
	case count > p.inline:
		contents := encodeArray(array)
		checksum := sha256.Sum256(contents)
		file := fmt.Sprintf("%x.npy", checksum[:12])
		p.arrays[file] = contents
		p.attribute(name, "npy("+Quote(file)+")")
	default:
		p.attribute(name, nest(array.Values, array.Shape))
	}
}

// nest writes one row to a line.
func nest(values []float64, shape []int) string {
	switch len(shape) {
	case 0:
		return numberSource(values[0])
	case 1:
		return list(values, numberSource)
	}
	var text strings.Builder
	for part := range slices.Chunk(values, len(values)/shape[0]) {
		text.WriteString("\n" + nest(part, shape[1:]) + ",")
	}
	return "[" + strings.ReplaceAll(text.String(), "\n", "\n  ") + "\n]"
}

func list[T any](elements []T, source func(T) string) string {
	parts := make([]string, len(elements))
	for i, element := range elements {
		parts[i] = source(element)
	}
	return "[" + strings.Join(parts, ", ") + "]"
}

// numberSource returns the shortest spelling that reads back as the same float64.
func numberSource(x float64) string {
	if size := math.Abs(x); size >= 1e-4 && size < 1e15 {
		return strconv.FormatFloat(x, 'f', -1, 64)
	}
	return strconv.FormatFloat(x, 'g', -1, 64)
}

var escapes = map[rune]string{'"': `\"`, '\\': `\\`, '\n': `\n`, '\r': `\r`, '\t': `\t`}

// Quote returns an HCL string literal that reads back as text, and is never a template.
func Quote(text string) string {
	var quoted strings.Builder
	quoted.WriteByte('"')
	// HCL reads a run of template marks before a brace ambiguously, and each mark is one of
	// the MaxChain pieces that a text may have. In those cases the marks are written by number.
	marks := strings.Count(text, "$") + strings.Count(text, "%")
	byNumber := marks > 1 && strings.Contains(text, "{") || marks > MaxChain/4
	for i, r := range text {
		isMark := r == '$' || r == '%'
		switch {
		case escapes[r] != "":
			quoted.WriteString(escapes[r])
		case isMark && !byNumber && strings.HasPrefix(text[i+1:], "{"):
			quoted.WriteString(string(r) + string(r))
		case unicode.IsPrint(r) && (!isMark || !byNumber):
			quoted.WriteRune(r)
		case r <= 0xffff:
			fmt.Fprintf(&quoted, `\u%04x`, r)
		default:
			fmt.Fprintf(&quoted, `\U%08x`, r)
		}
	}
	return quoted.String() + `"`
}
