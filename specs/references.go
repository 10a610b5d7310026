package specs

import (
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// reference looks up a name such as var.k or each.value.
func (d *decoder) reference(e *hclsyntax.ScopeTraversalExpr) evaluator {
	name := e.Traversal.RootName()
	return func(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
		d.usedEach = d.usedEach || name == "each"
		for scope := ctx; scope != nil; scope = scope.Parent() {
			if root, ok := scope.Variables[name]; ok {
				return d.traverse(root, e.Traversal[1:])
			}
		}
		if name == "each" {
			return cty.DynamicVal, problem(e.Range(), "Unknown name", "each exists only within a model that has for_each.")
		}
		if _, declared := d.scope["var"].Type().AttributeTypes()[name]; declared {
			return cty.DynamicVal, problem(e.Range(), "Unknown name", "A variable is written var.%s.", name)
		}
		return cty.DynamicVal, problem(e.Range(), "Unknown name", "Nothing here is named %s. Text needs quotes, as in %q.", name, name)
	}
}

func (d *decoder) traverse(value cty.Value, steps hcl.Traversal) (cty.Value, hcl.Diagnostics) {
	for _, step := range steps {
		key := cty.StringVal(stepName(step))
		if index, ok := step.(hcl.TraverseIndex); ok {
			key = index.Key
		}
		var diags hcl.Diagnostics
		if value, diags = d.element(value, key, step.SourceRange()); diags.HasErrors() {
			return cty.DynamicVal, diags
		}
	}
	return value, nil
}

func (d *decoder) index(e *hclsyntax.IndexExpr) evaluator {
	collection, key := d.meter(e.Collection), d.meter(e.Key)
	return func(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
		c, _ := collection.Value(ctx)
		k, _ := key.Value(ctx)
		return d.element(c, k, e.BracketRange)
	}
}

func (d *decoder) element(collection, key cty.Value, at hcl.Range) (cty.Value, hcl.Diagnostics) {
	if !collection.IsKnown() || !key.IsKnown() || !d.weigh(key, at) {
		return cty.DynamicVal, nil
	}
	named := key.Type() == cty.String && !key.IsNull()
	if named && isList(collection) {
		return cty.DynamicVal, problem(at, "Invalid index", "A list's elements are found by number, not by name.")
	}
	if named && collection.Type().IsObjectType() && !collection.Type().HasAttribute(key.AsString()) {
		known := slices.Sorted(maps.Keys(collection.Type().AttributeTypes()))
		return cty.DynamicVal, problem(at, "Unknown name", "Nothing named %q is declared.%s", key.AsString(), Suggest(key.AsString(), known))
	}
	return hcl.Index(collection, key, &at)
}

func isList(value cty.Value) bool {
	t := value.Type()
	return !value.IsNull() && (t.IsTupleType() || t.IsListType() || t.IsSetType())
}

func isMap(value cty.Value) bool {
	return !value.IsNull() && (value.Type().IsObjectType() || value.Type().IsMapType())
}
