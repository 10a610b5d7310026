package specs

import (
	"errors"
	"strconv"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
)

// conditional evaluates only the branch that is chosen, so the two may differ in type.
func (d *decoder) conditional(condition, yes, no hclsyntax.Expression) evaluator {
	condition, yes, no = d.meter(condition), d.meter(yes), d.meter(no)
	return func(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
		value, _ := condition.Value(ctx)
		value, err := convert.Convert(value, cty.Bool)
		switch {
		case err != nil || value.IsNull():
			return cty.DynamicVal, problem(condition.Range(), "Invalid condition", "A condition must be true or false.")
		case !value.IsKnown():
			return cty.DynamicVal, nil
		case value.True():
			return yes.Value(ctx)
		}
		return no.Value(ctx)
	}
}

func (d *decoder) binary(e *hclsyntax.BinaryOpExpr) evaluator {
	constant := func(value bool) hclsyntax.Expression {
		return &hclsyntax.LiteralValueExpr{Val: cty.BoolVal(value), SrcRange: e.SrcRange}
	}
	truth := &hclsyntax.ConditionalExpr{Condition: e.RHS, TrueResult: constant(true), FalseResult: constant(false), SrcRange: e.RHS.Range()}
	switch e.Op {
	case hclsyntax.OpLogicalAnd:
		return d.conditional(e.LHS, truth, constant(false))
	case hclsyntax.OpLogicalOr:
		return d.conditional(e.LHS, constant(true), truth)
	}
	e.LHS, e.RHS = d.operand(e.LHS, e.Op), d.operand(e.RHS, e.Op)
	return e.Value
}

func (d *decoder) operand(expr hclsyntax.Expression, op *hclsyntax.Operation) hclsyntax.Expression {
	if op.Impl.Params()[0].Type != cty.Number {
		return d.weighed(expr)
	}
	return d.then(d.meter(expr), func(value cty.Value) (cty.Value, hcl.Diagnostics) {
		d.spend(expr.Range(), operatorWork)
		number, err := toNumber(value)
		if err != nil {
			return cty.DynamicVal, problem(expr.Range(), "Invalid operand", "This must be a number.")
		}
		if op == hclsyntax.OpLessThanOrEqual || op == hclsyntax.OpGreaterThanOrEqual {
			d.weigh(number, expr.Range())
		}
		return number, nil
	})
}

// toNumber also accepts a number in quotes, as HCL does, but only one within range.
func toNumber(value cty.Value) (cty.Value, error) {
	if !value.IsNull() && value.Type() == cty.String {
		if x, err := strconv.ParseFloat(value.AsString(), 64); err == nil && isFinite(x) {
			return cty.NumberFloatVal(x), nil
		}
	}
	if value.IsNull() || value.Type() != cty.Number || value.AsBigFloat().IsInf() {
		return cty.DynamicVal, errors.New("it takes numbers")
	}
	value, diags := withinRange(value, hcl.Range{})
	if diags.HasErrors() {
		return cty.DynamicVal, errors.New("a number is out of range")
	}
	return value, nil
}
