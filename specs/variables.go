package specs

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
)

var variableSchema = schema{attributes: []string{"default", "type", "description"}}

func (d *decoder) decodeVariables(blocks hcl.Blocks, given map[string]string) {
	names, values := map[string]hcl.Range{}, map[string]cty.Value{}
	for _, block := range blocks {
		if name := block.Labels[0]; d.declare(names, name, block.LabelRanges[0]) {
			values[name] = d.decodeVariable(block, given)
		}
	}
	d.scope["var"] = cty.ObjectVal(values)
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if _, declared := names[name]; !declared {
			d.report(hcl.Diagnostics{{
				Severity: hcl.DiagError, Summary: "Unknown variable",
				Detail: fmt.Sprintf("--var sets %q, but %s declares no such variable.%s", name, d.spec.Path, Suggest(name, slices.Sorted(maps.Keys(names)))),
			}})
		}
	}
}

// decodeVariable returns an unknown value after a mistake, so that its uses report nothing more.
func (d *decoder) decodeVariable(block *hcl.Block, given map[string]string) cty.Value {
	name, attributes := block.Labels[0], d.content(block.Body, variableSchema).attributes
	wanted, value := cty.DynamicPseudoType, cty.DynamicVal
	if a := attributes["type"]; a != nil {
		var diags hcl.Diagnostics
		if wanted, diags = typeexpr.TypeConstraint(a.Expr); diags.HasErrors() {
			d.report(diags)
			return cty.DynamicVal
		}
	}
	if a := attributes["default"]; a != nil {
		value = d.evaluate(a.Expr)
	}
	if text, ok := given[name]; ok {
		if wanted == cty.String || wanted == cty.DynamicPseudoType && value.Type() == cty.String {
			value = cty.StringVal(text)
		} else {
			value = d.parseVariable(name, text)
		}
	} else if attributes["default"] == nil {
		d.fail(block.DefRange, "No value for variable", "Give it a default, or set it with --var %s=VALUE.", name)
	}
	if wanted == cty.DynamicPseudoType {
		return value
	}
	if !value.IsKnown() || !d.weigh(value, block.DefRange) {
		return cty.DynamicVal
	}
	value, err := convert.Convert(value, wanted)
	if err != nil {
		d.fail(block.DefRange, "Invalid value for variable", "The value of %s is not a %s: %v.", name, typeexpr.TypeString(wanted), err)
		return cty.DynamicVal
	}
	return value
}

// parseVariable reads a list, a map, a number, true, false or null.
// Anything else is text, so that 2024-01-31 is no subtraction.
func (d *decoder) parseVariable(name, given string) cty.Value {
	text := strings.TrimSpace(given)
	if strings.HasPrefix(text, ".") {
		text = "0" + text
	}
	if !strings.HasPrefix(text, "[") && !strings.HasPrefix(text, "{") && !json.Valid([]byte(text)) {
		return cty.StringVal(given)
	}
	source, origin := []byte(text), "--var "+name
	d.spec.Files[origin] = &hcl.File{Bytes: source}
	if err := checkSize(source); err != nil {
		d.refuse(startOf(origin), "Value too large", "This value cannot be read: %v.", err)
		return cty.DynamicVal
	}
	var expr hcl.Expression
	tokens, diags := hclsyntax.LexExpression(source, origin, hcl.InitialPos)
	if !diags.HasErrors() {
		diags = checkTokens(tokens)
	}
	if !diags.HasErrors() {
		expr, diags = hclsyntax.ParseExpression(source, origin, hcl.InitialPos)
	}
	if diags.HasErrors() {
		d.report(diags)
		return cty.DynamicVal
	}
	return d.evaluate(expr)
}
