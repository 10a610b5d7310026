package specs

import (
	"slices"
	"strconv"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
)

type variant struct {
	key   string
	value cty.Value
}

// decodeVariants adds a model block's models to the spec.
func (d *decoder) decodeVariants(block *hcl.Block, fit Fit, names map[string]hcl.Range) {
	add := func(name string) {
		if len(d.spec.Models) == MaxVariants {
			d.tooManyVariants(block.DefRange)
		}
		if d.spend(block.DefRange, declarationWork+len(name)) {
			d.declare(names, name, block.LabelRanges[0])
			d.spec.Models = append(d.spec.Models, d.decodeModel(block, name, fit))
		}
	}
	forEach := d.content(block.Body, modelSchema).attributes["for_each"]
	if forEach == nil {
		add(block.Labels[0])
		return
	}
	defer delete(d.scope, "each")
	variants := d.variants(forEach)
	if variants == nil {
		// The block's other mistakes can still be found.
		d.scope["each"] = cty.DynamicVal
		d.decodeModel(block, block.Labels[0], fit)
	}
	before := len(d.diags)
	for _, v := range variants {
		d.scope["each"] = cty.ObjectVal(map[string]cty.Value{"key": cty.StringVal(v.key), "value": v.value})
		if add(block.Labels[0] + "[" + v.key + "]"); len(d.diags) > before {
			return // the other variants would only repeat it
		}
	}
}

func (d *decoder) tooManyVariants(at hcl.Range) {
	d.refuse(at, "Too many models", "The limit is %d models in one spec, counting each variant.", MaxVariants)
}

// variants names a map's elements by key, and a list's by value or else by position.
func (d *decoder) variants(a *hcl.Attribute) []variant {
	collection := d.evaluate(a.Expr)
	switch {
	case !collection.IsKnown():
		return nil
	case !isList(collection) && !isMap(collection) || collection.LengthInt() == 0:
		d.invalid(a, "a list or a map with at least one element, such as [2, 3] or range(2, 6)")
		return nil
	case collection.LengthInt() > MaxVariants:
		d.tooManyVariants(a.Expr.Range())
		return nil
	}
	var variants []variant
	seen := map[string]bool{}
	for key, value := range collection.Elements() {
		name := strconv.Itoa(len(variants))
		if isMap(collection) {
			name = key.AsString()
		} else if value.Type().IsPrimitiveType() && !value.IsNull() {
			name, _ = scalarText(d.plain(value, a.Expr.Range()))
		}
		if seen[name] {
			d.fail(a.Expr.Range(), "Duplicate variant", "for_each lists %q twice.", name)
			return nil
		}
		seen[name] = true
		variants = append(variants, variant{name, value})
	}
	d.sortAsWritten(variants, a.Expr)
	return variants
}

// sortAsWritten undoes cty's sorting of a map's keys, where they are written out.
func (d *decoder) sortAsWritten(variants []variant, expr hcl.Expression) {
	pairs, _ := hcl.ExprMap(expr)
	position := map[string]int{}
	for i, pair := range pairs {
		if key, ok := d.literalKey(pair.Key); ok {
			position[key] = i
		}
	}
	slices.SortStableFunc(variants, func(a, b variant) int { return position[a.key] - position[b.key] })
}
