package specs

import (
	"strconv"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// A value goes from its expression to a tree of nil, float64, string, bool, Array, []any and
// map[string]any, and from there to one of the types that Attribute.Value lists.

// value returns an attribute's value, or nil if it is absent, null or mistaken.
func (d *decoder) value(a *hcl.Attribute) any {
	if a == nil || d.stopped() {
		return nil
	}
	value, known := d.constants[a]
	if !known {
		d.usedEach = false
		value = d.compute(a)
		if !d.usedEach {
			d.constants[a] = value
		}
	}
	if d.values += size(value); d.values > MaxValues {
		d.refuse(a.Expr.Range(), "Too many values", "The limit is %d values in all models together.", MaxValues)
		return nil
	}
	return value
}

func (d *decoder) compute(a *hcl.Attribute) any {
	tree, ok := d.literal(a.Expr)
	if !ok {
		tree = d.plain(d.evaluate(a.Expr), a.Expr.Range())
	}
	if tree == nil || d.stopped() {
		return nil
	}
	value, err := fromTree(tree)
	if err != nil {
		d.fail(a.Expr.Range(), "Invalid "+a.Name, "In %s, %v.", a.Name, err)
		return nil
	}
	return value
}

func size(value any) (n int) {
	switch value := value.(type) {
	case Array:
		return len(value.Values)
	case []string:
		return len(value)
	case map[string][]string:
		for _, texts := range value {
			n += 1 + len(texts)
		}
	}
	return n
}

// literal reads what is written out in full. That needs no budget, is fast for large tables,
// and keeps text exactly, where cty would normalise it to NFC.
func (d *decoder) literal(expr hcl.Expression) (tree any, ok bool) {
	source := expr.Range().SliceBytes(d.spec.Files[d.spec.Path].Bytes)
	switch e := expr.(type) {
	case *hclsyntax.LiteralValueExpr, *hclsyntax.UnaryOpExpr:
		x, err := strconv.ParseFloat(string(source), 64)
		return x, err == nil && isFinite(x)
	case *hclsyntax.TemplateExpr:
		if !e.IsStringLiteral() || len(source) < 2 || source[0] != '"' {
			return nil, false
		}
		text, diags := hclsyntax.ParseStringLiteralToken(hclsyntax.Token{Type: hclsyntax.TokenQuotedLit, Bytes: source[1 : len(source)-1]})
		return text, !diags.HasErrors() && cty.StringVal(text).RawEquals(e.Parts[0].(*hclsyntax.LiteralValueExpr).Val)
	case *hclsyntax.TupleConsExpr:
		list := make([]any, len(e.Exprs))
		for i, element := range e.Exprs {
			if list[i], ok = d.literal(element); !ok {
				return nil, false
			}
		}
		return list, true
	case *hclsyntax.ObjectConsExpr:
		entries := map[string]any{}
		for _, item := range e.Items {
			key, named := d.literalKey(item.KeyExpr)
			if entries[key], ok = d.literal(item.ValueExpr); !ok || !named {
				return nil, false
			}
		}
		return entries, true
	}
	return nil, false
}

func (d *decoder) literalKey(expr hcl.Expression) (string, bool) {
	key, ok := expr.(*hclsyntax.ObjectConsKeyExpr)
	if !ok || key.ForceNonLiteral {
		return "", false
	}
	if name := hcl.ExprAsKeyword(key.Wrapped); name != "" {
		return name, true
	}
	if tree, ok := d.literal(key.Wrapped); ok {
		return scalarText(tree)
	}
	return "", false
}

// plain returns the tree of an evaluated value, whose parts may be shared many times over.
func (d *decoder) plain(value cty.Value, at hcl.Range) any {
	switch {
	case !value.IsKnown() || value.IsNull() || !d.spend(at, 3):
		return nil
	case value.Type() == cty.Number:
		x, _ := value.AsBigFloat().Float64()
		if !isFinite(x) {
			d.report(outOfRange(at))
		}
		return x
	case value.Type() == cty.String:
		d.spend(at, len(value.AsString())/bytesPerWork)
		return value.AsString()
	case value.Type() == cty.Bool:
		return value.True()
	case value.Type().IsCapsuleType():
		return *value.EncapsulatedValue().(*Array)
	}
	list, entries := []any{}, map[string]any{}
	for key, element := range value.Elements() {
		if d.stopped() {
			return nil
		}
		if isMap(value) {
			entries[key.AsString()] = d.plain(element, at)
		} else {
			list = append(list, d.plain(element, at))
		}
	}
	if isMap(value) {
		return entries
	}
	return list
}
