package specs

import (
	"math"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// What things cost against MaxWork, roughly in proportion to their time.
const (
	termWork        = 6
	operatorWork    = 12
	declarationWork = 10
	pathWork        = 100
	fileWork        = 500
	bytesPerWork    = 8
)

// evaluate returns an expression's value, or an unknown value after reporting its first mistake.
func (d *decoder) evaluate(expr hcl.Expression) cty.Value {
	if d.metered[expr] == nil {
		d.metered[expr] = d.meter(expr.(hclsyntax.Expression))
	}
	d.abandoned = false
	value, _ := d.metered[expr].Value(&hcl.EvalContext{Variables: d.scope})
	if len(d.diags) == 0 && !value.IsKnown() {
		d.fail(expr.Range(), "Invalid expression", "This expression has no value.")
	}
	return value
}

type evaluator func(*hcl.EvalContext) (cty.Value, hcl.Diagnostics)

// term stands in the syntax tree for an expression, to count its work and check its result.
// It reports errors itself, so the expression around it sees only an unknown value.
type term struct {
	hclsyntax.Expression
	decoder *decoder
	compute evaluator
}

func (t *term) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	d := t.decoder
	if d.abandoned || !d.spend(t.Range(), termWork) {
		return cty.DynamicVal, nil
	}
	value, diags := t.compute(ctx)
	if !diags.HasErrors() && value.IsKnown() && !value.IsNull() {
		switch value.Type() {
		case cty.String:
			d.spend(t.Range(), len(value.AsString())/bytesPerWork)
		case cty.Number:
			value, diags = withinRange(value, t.Range())
		}
	}
	if diags.HasErrors() && !d.abandoned {
		d.report(diags[:1])
	}
	// An unknown value stems from an earlier mistake, or from HCL's trial of a loop's condition.
	if diags.HasErrors() || d.stopped() || !value.IsKnown() && len(d.diags) > 0 {
		d.abandoned = true
	}
	if d.abandoned || !value.IsKnown() {
		return cty.DynamicVal, nil
	}
	return value, nil
}

// withinRange keeps numbers to float64's range: cty's own take unbounded time to add or print.
func withinRange(number cty.Value, at hcl.Range) (cty.Value, hcl.Diagnostics) {
	switch x, _ := number.AsBigFloat().Float64(); {
	case math.IsInf(x, 0):
		return number, outOfRange(at)
	case x == 0:
		return cty.Zero, nil
	}
	return number, nil
}

// meter puts a term in place of every node of an expression.
func (d *decoder) meter(expr hclsyntax.Expression) hclsyntax.Expression {
	if expr == nil {
		return nil
	}
	compute := expr.Value
	switch e := expr.(type) {
	case *hclsyntax.LiteralValueExpr:
	case *hclsyntax.ParenthesesExpr:
		compute = d.meter(e.Expression).Value
	case *hclsyntax.ScopeTraversalExpr:
		compute = d.reference(e)
	case *hclsyntax.RelativeTraversalExpr:
		compute = d.then(d.meter(e.Source), func(source cty.Value) (cty.Value, hcl.Diagnostics) { return d.traverse(source, e.Traversal) }).Value
	case *hclsyntax.IndexExpr:
		compute = d.index(e)
	case *hclsyntax.ConditionalExpr:
		compute = d.conditional(e.Condition, e.TrueResult, e.FalseResult)
	case *hclsyntax.FunctionCallExpr:
		compute = d.call(e)
	case *hclsyntax.UnaryOpExpr:
		e.Val = d.operand(e.Val, e.Op)
	case *hclsyntax.BinaryOpExpr:
		compute = d.binary(e)
	case *hclsyntax.TupleConsExpr:
		for i := range e.Exprs {
			e.Exprs[i] = d.meter(e.Exprs[i])
		}
	case *hclsyntax.ObjectConsExpr:
		metered := *e // the original keeps its keys as written
		metered.Items = nil
		for _, item := range e.Items {
			metered.Items = append(metered.Items, hclsyntax.ObjectConsItem{KeyExpr: d.weighed(item.KeyExpr), ValueExpr: d.meter(item.ValueExpr)})
		}
		compute = metered.Value
	case *hclsyntax.ObjectConsKeyExpr:
		if e.ForceNonLiteral || hcl.ExprAsKeyword(e.Wrapped) == "" {
			compute = d.meter(e.Wrapped).Value
		}
	case *hclsyntax.ForExpr:
		e.CollExpr, e.KeyExpr, e.ValExpr, e.CondExpr = d.iterated(e.CollExpr), d.weighed(e.KeyExpr), d.meter(e.ValExpr), d.meter(e.CondExpr)
	case *hclsyntax.TemplateExpr:
		metered := *e
		metered.Parts = nil
		for _, part := range e.Parts {
			metered.Parts = append(metered.Parts, d.weighed(part))
		}
		compute = metered.Value
	case *hclsyntax.TemplateWrapExpr:
		compute = d.meter(e.Wrapped).Value
	case *hclsyntax.TemplateJoinExpr:
		e.Tuple = d.meter(e.Tuple)
	default:
		compute = func(*hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
			return cty.DynamicVal, problem(expr.Range(), "Unsupported expression", "Write a for expression here, such as [for x in list : x.name].")
		}
	}
	return &term{expr, d, compute}
}

// then passes a metered expression's value, if it has one, through next.
func (d *decoder) then(first hclsyntax.Expression, next func(cty.Value) (cty.Value, hcl.Diagnostics)) hclsyntax.Expression {
	return &term{first.(*term).Expression, d, func(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
		if value, _ := first.Value(ctx); value.IsKnown() {
			return next(value)
		}
		return cty.DynamicVal, nil
	}}
}

// iterated meters a loop's collection, which HCL walks to the end even after a failure.
func (d *decoder) iterated(expr hclsyntax.Expression) hclsyntax.Expression {
	return d.then(d.meter(expr), func(value cty.Value) (cty.Value, hcl.Diagnostics) {
		if isList(value) || isMap(value) {
			d.spend(expr.Range(), termWork*value.LengthInt())
		}
		return value, nil
	})
}

// weighed meters an expression whose value will be compared or converted.
func (d *decoder) weighed(expr hclsyntax.Expression) hclsyntax.Expression {
	if expr == nil {
		return nil
	}
	return d.then(d.meter(expr), func(value cty.Value) (cty.Value, hcl.Diagnostics) {
		d.weigh(value, expr.Range())
		return value, nil
	})
}

// weigh spends what cty may need to compare or convert a value. It prints fractions to compare
// them, and is quadratic in the length of a list and in the digits of a text.
func (d *decoder) weigh(value cty.Value, at hcl.Range) bool {
	switch {
	case value.IsNull() || !value.IsKnown():
	case value.Type() == cty.Number:
		number := value.AsBigFloat()
		exponent := number.MantExp(nil)
		if number.IsInt() {
			return d.spend(at, operatorWork+exponent)
		}
		return d.spend(at, 300+2*max(exponent, -exponent))
	case value.Type() == cty.String:
		n := len(value.AsString()) / 256
		return d.spend(at, termWork+n*n)
	case isList(value) || isMap(value):
		n := value.LengthInt()
		if !d.spend(at, termWork+n*n/8) {
			return false
		}
		for _, element := range value.Elements() {
			if !d.weigh(element, at) {
				return false
			}
		}
	}
	return d.spend(at, 1)
}
