package graph

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/hmmrun/hmmrun/specs"
)

// block reads one block's attributes by type, and remembers the names asked for,
// so that finish can report the others.
type block struct {
	*compiler
	node       string
	body       *specs.Body
	asked      []string
	parameters []*Parameter

	unlistedInputs bool // the data says which of its node's inputs are symbols
}

func (c *compiler) block(node string, body *specs.Body) *block {
	return &block{compiler: c, node: node, body: body}
}

func (b *block) get(name string) *specs.Attribute {
	b.asked = append(b.asked, name)
	return b.body.Get(name)
}

// where returns the range of an attribute, or else of the block's header.
func (b *block) where(name string) hcl.Range {
	if attribute := b.body.Get(name); attribute != nil {
		return attribute.Range
	}
	return b.body.Range
}

func (b *block) invalid(name, format string, args ...any) {
	b.fail(b.where(name), "Invalid "+name, format, args...)
}

// typed returns an attribute's value if it is written and has type T.
func typed[T any](b *block, name, wanted string) (value T, ok bool) {
	attribute := b.get(name)
	if attribute == nil {
		return value, false
	}
	if value, ok = attribute.Value.(T); !ok {
		b.invalid(name, "%s must be %s.", name, wanted)
	}
	return value, ok
}

func (b *block) flag(name string) bool {
	value, _ := typed[bool](b, name, "true or false")
	return value
}

// text returns a text attribute, which must be one of the choices if there are any.
func (b *block) text(name string, choices ...string) (string, bool) {
	value, ok := typed[string](b, name, "text in quotes")
	if ok && len(choices) > 0 && !slices.Contains(choices, value) {
		b.invalid(name, "%s must be one of %s, not %q.%s", name, quoted(choices), value, specs.Suggest(value, choices))
		return "", false
	}
	return value, ok
}

// keyword reports whether an attribute that could also hold numbers is the given word.
func (b *block) keyword(name, word string) bool {
	if !b.holdsText(name) {
		return false
	}
	_, ok := b.text(name, word)
	return ok
}

func (b *block) holdsText(name string) bool {
	attribute := b.body.Get(name)
	if attribute == nil {
		return false
	}
	_, ok := attribute.Value.(string)
	return ok
}

func (b *block) number(name string) (float64, bool) {
	array, ok := typed[specs.Array](b, name, "a number")
	if ok && len(array.Shape) > 0 {
		b.invalid(name, "%s must be one number, not a list.", name)
		return 0, false
	}
	if !ok {
		return 0, false
	}
	return array.Values[0], true
}

// count returns a whole number within bounds; it is the lower bound if absent or invalid.
func (b *block) count(name string, least, most int) (int, bool) {
	value, ok := b.number(name)
	if ok && (value != math.Trunc(value) || value < float64(least) || value > float64(most)) {
		b.invalid(name, "%s must be a whole number from %d to %d, not %g.", name, least, most, value)
		ok = false
	}
	if !ok {
		return least, false
	}
	return int(value), true
}

// names returns a list of distinct names. Numbers count as names, and so does one text alone.
func (b *block) names(name string) []string {
	attribute := b.get(name)
	if attribute == nil {
		return nil
	}
	var names []string
	switch value := attribute.Value.(type) {
	case string:
		names = []string{value}
	case []string:
		names = value
	case specs.Array:
		for i := 0; len(value.Shape) == 1 && i < len(value.Values); i++ {
			names = append(names, strconv.FormatFloat(value.Values[i], 'f', -1, 64))
		}
	}
	if len(names) == 0 && name != "inputs" {
		b.invalid(name, `%s must be a list of names, such as ["a", "b"].`, name)
	}
	b.requireDistinct(name, names)
	return names
}

func (b *block) requireDistinct(attribute string, names []string) {
	seen := make(map[string]bool, len(names))
	for _, name := range names {
		if seen[name] {
			b.invalid(attribute, "%s lists %q twice.", attribute, name)
			return
		}
		seen[name] = true
	}
}

// finish applies the block's fixed list and reports the attributes that nothing asked for.
func (b *block) finish() {
	for _, attribute := range b.body.Attributes {
		if !slices.Contains(b.asked, attribute.Name) {
			hint := specs.Suggest(attribute.Name, append(b.asked, "fixed", "given"))
			if hint == "" {
				hint = " It takes " + strings.Join(slices.Compact(slices.Sorted(slices.Values(b.asked))), ", ") + "."
			}
			b.fail(attribute.NameRange, "Unsupported argument", "This block has no argument named %q.%s", attribute.Name, hint)
		}
	}
	for _, fixed := range b.body.Fixed {
		b.hold(fixed)
	}
	for _, p := range b.parameters {
		b.holdDetermined(p)
	}
}

func quoted(names []string) string {
	const most = 12
	var parts []string
	for _, name := range names[:min(len(names), most)] {
		parts = append(parts, strconv.Quote(name))
	}
	if len(names) > most {
		parts = append(parts, fmt.Sprintf("and %d more", len(names)-most))
	}
	return strings.Join(parts, ", ")
}
