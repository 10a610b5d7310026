package specs

import (
	"maps"
	"math"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// mostErrors is where decoding gives up, so that errors too take bounded work.
const mostErrors = 100

// decoder turns one file's syntax into a Spec, and collects every mistake on the way.
type decoder struct {
	spec  *Spec
	diags hcl.Diagnostics
	scope map[string]cty.Value // var, and within a variant, each

	work, values, arrayValues int  // spent so far
	overLimit                 bool // a limit has been reported
	abandoned                 bool // the expression being evaluated has failed
	usedEach                  bool // the expression being evaluated depends on the variant

	metered   map[hcl.Expression]hclsyntax.Expression
	constants map[*hcl.Attribute]any // values that all variants share
	contents  map[hcl.Body]*content
	arrays    map[string]*Array
}

func newDecoder(spec *Spec) *decoder {
	return &decoder{
		spec:      spec,
		scope:     map[string]cty.Value{"var": cty.EmptyObjectVal},
		metered:   map[hcl.Expression]hclsyntax.Expression{},
		constants: map[*hcl.Attribute]any{},
		contents:  map[hcl.Body]*content{},
		arrays:    map[string]*Array{},
	}
}

func (d *decoder) stopped() bool { return d.overLimit || len(d.diags) >= mostErrors }

func (d *decoder) report(diags hcl.Diagnostics) {
	if !d.stopped() {
		d.diags = append(d.diags, diags...)
	}
}

func (d *decoder) fail(at hcl.Range, summary, format string, args ...any) {
	d.report(problem(at, summary, format, args...))
}

// refuse reports a limit, after which nothing more is evaluated.
func (d *decoder) refuse(at hcl.Range, summary, format string, args ...any) {
	d.fail(at, summary, format, args...)
	d.overLimit = true
}

// spend counts work, and reports whether decoding may go on.
func (d *decoder) spend(at hcl.Range, work int) bool {
	if d.work += work; d.work > MaxWork && !d.stopped() {
		d.refuse(at, "Too much to evaluate",
			`The spec's expressions, over all variants, pass the limit of %d steps. Keep large tables in NumPy files, as in npy("table.npy").`, MaxWork)
	}
	return !d.stopped()
}

// schema lists what a block may hold.
type schema struct {
	attributes []string // nil admits any, for the compiler to check
	blocks     []hcl.BlockHeaderSchema
}

// content is what a block holds. It is found once, however many variants there are.
type content struct {
	attributes hcl.Attributes
	ordered    []*hcl.Attribute
	blocks     map[string]hcl.Blocks
}

func (d *decoder) content(body hcl.Body, s schema) *content {
	if c := d.contents[body]; c != nil {
		return c
	}
	syntax := *body.(*hclsyntax.Body)
	c := &content{attributes: hcl.Attributes{}}
	for name, attribute := range syntax.Attributes {
		c.attributes[name] = attribute.AsHCLAttribute()
	}
	c.ordered = slices.SortedFunc(maps.Values(c.attributes), func(a, b *hcl.Attribute) int {
		return a.Range.Start.Byte - b.Range.Start.Byte
	})
	for _, a := range c.ordered {
		d.checkName(a, s)
	}
	syntax.Attributes = nil
	found, diags := syntax.Content(&hcl.BodySchema{Blocks: s.blocks})
	d.report(diags)
	c.blocks = found.Blocks.ByType()
	d.contents[body] = c
	return c
}

func (d *decoder) checkName(a *hcl.Attribute, s schema) {
	switch {
	case d.stopped():
	case slices.ContainsFunc(s.blocks, func(b hcl.BlockHeaderSchema) bool { return b.Type == a.Name }):
		d.fail(a.NameRange, "Unsupported argument", "%s is a block: write it with braces and no equals sign.", a.Name)
	case s.attributes != nil && !slices.Contains(s.attributes, a.Name):
		d.fail(a.NameRange, "Unsupported argument", "An argument named %q is not expected here.%s", a.Name, Suggest(a.Name, s.attributes))
	}
}

// single returns the block of a type that may appear once, or nil.
func (d *decoder) single(c *content, blockType string) *hcl.Block {
	blocks := c.blocks[blockType]
	if len(blocks) == 0 {
		return nil
	}
	for _, extra := range blocks[1:] {
		d.fail(extra.DefRange, "Duplicate "+blockType+" block", "Only one is allowed here, and there is one on line %d.", blocks[0].DefRange.Start.Line)
	}
	return blocks[0]
}

// declare records a name, and reports whether it is new.
func (d *decoder) declare(names map[string]hcl.Range, name string, at hcl.Range) bool {
	d.spend(at, len(name)/bytesPerWork)
	key := cty.NormalizeString(name)
	first, taken := names[key]
	switch {
	case name == "":
		d.fail(at, "Empty name", "A block's name cannot be empty.")
	case taken:
		d.fail(at, "Duplicate name", "The name %q is already used on line %d.", name, first.Start.Line)
	default:
		names[key] = at
	}
	return name != "" && !taken
}

func (d *decoder) invalid(a *hcl.Attribute, wanted string) {
	d.fail(a.Expr.Range(), "Invalid "+a.Name, "%s must be %s.", a.Name, wanted)
}

// typed returns an attribute's value, or nil if it is absent or if read does not accept it.
func typed[T any](d *decoder, a *hcl.Attribute, wanted string, read func(any) (T, bool)) *T {
	value := d.value(a)
	if value == nil {
		return nil
	}
	result, ok := read(value)
	if !ok {
		d.invalid(a, wanted)
		return nil
	}
	return &result
}

func as[T any](value any) (T, bool) {
	result, ok := value.(T)
	return result, ok
}

func asNumber(value any) (float64, bool) {
	if array, ok := value.(Array); ok && len(array.Shape) == 0 {
		return array.Values[0], true
	}
	return 0, false
}

func asCount(least, most int) func(any) (int, bool) {
	return func(value any) (int, bool) {
		x, ok := asNumber(value)
		return int(x), ok && x == math.Trunc(x) && x >= float64(least) && x <= float64(most)
	}
}

func asText(value any) (string, bool) {
	if x, ok := asNumber(value); ok {
		return scalarText(x)
	}
	return as[string](value)
}

// asTexts takes one text as a list of one, and numbers as their spellings.
func asTexts(value any) ([]string, bool) {
	switch value := value.(type) {
	case string:
		return []string{value}, true
	case Array:
		if len(value.Shape) > 1 || len(value.Values) > MaxTokens {
			return nil, false
		}
		texts := make([]string, len(value.Values))
		for i, x := range value.Values {
			texts[i], _ = scalarText(x)
		}
		return texts, true
	}
	return as[[]string](value)
}

func orZero[T any](pointer *T) (value T) {
	if pointer != nil {
		value = *pointer
	}
	return value
}
