package specs

import (
	"errors"
	"fmt"
	"maps"
	"math/big"
	"reflect"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// arrayType carries an npy file's contents through an expression without converting them.
var arrayType = cty.Capsule("npy array", reflect.TypeFor[Array]())

type function func(d *decoder, at hcl.Range, args []cty.Value) (cty.Value, error)

// cty's own range stops at 1,024 values, and its concat is quadratic.
var functions = map[string]function{
	"concat": concat,
	"length": length,
	"max":    extreme(1),
	"min":    extreme(-1),
	"npy":    (*decoder).npy,
	"range":  numberRange,
}

func (d *decoder) call(e *hclsyntax.FunctionCallExpr) evaluator {
	arguments := d.meter(&hclsyntax.TupleConsExpr{Exprs: e.Args, SrcRange: e.Range()})
	return func(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
		f := functions[e.Name]
		if f == nil {
			known := slices.Sorted(maps.Keys(functions))
			return cty.DynamicVal, problem(e.NameRange, "Unknown function", "There is no function named %q, only %s.%s", e.Name, strings.Join(known, ", "), Suggest(e.Name, known))
		}
		tuple, _ := arguments.Value(ctx)
		if !tuple.IsKnown() {
			return cty.DynamicVal, nil
		}
		args := tuple.AsValueSlice()
		if last := len(args) - 1; e.ExpandFinal {
			if !isList(args[last]) {
				return cty.DynamicVal, problem(e.Range(), "Invalid call to "+e.Name, "Only a list can be expanded with three dots.")
			}
			args = append(args[:last], args[last].AsValueSlice()...)
		}
		if !d.spend(e.Range(), termWork*len(args)) {
			return cty.DynamicVal, nil
		}
		value, err := f(d, e.Range(), args)
		if err != nil {
			return cty.DynamicVal, problem(e.Range(), "Invalid call to "+e.Name, "%s failed: %v.", e.Name, err)
		}
		return value, nil
	}
}

func length(_ *decoder, _ hcl.Range, args []cty.Value) (cty.Value, error) {
	if len(args) != 1 || !isList(args[0]) && !isMap(args[0]) {
		return cty.DynamicVal, errors.New("it takes one list or map")
	}
	return cty.NumberIntVal(int64(args[0].LengthInt())), nil
}

func concat(d *decoder, at hcl.Range, args []cty.Value) (cty.Value, error) {
	var elements []cty.Value
	for _, list := range args {
		if !isList(list) {
			return cty.DynamicVal, errors.New("it takes lists")
		}
		if !d.spend(at, 2*list.LengthInt()) {
			return cty.DynamicVal, nil
		}
		elements = append(elements, list.AsValueSlice()...)
	}
	return cty.TupleVal(elements), nil
}

func toNumbers(args []cty.Value) ([]*big.Float, error) {
	if len(args) == 0 {
		return nil, errors.New("it needs a number")
	}
	numbers := make([]*big.Float, len(args))
	for i, arg := range args {
		number, err := toNumber(arg)
		if err != nil {
			return nil, err
		}
		numbers[i] = number.AsBigFloat()
	}
	return numbers, nil
}

func extreme(sign int) function {
	return func(_ *decoder, _ hcl.Range, args []cty.Value) (cty.Value, error) {
		numbers, err := toNumbers(args)
		if err != nil {
			return cty.DynamicVal, err
		}
		return cty.NumberVal(slices.MaxFunc(numbers, func(a, b *big.Float) int { return sign * a.Cmp(b) })), nil
	}
}

// numberRange is range(end), range(start, end) or range(start, end, step), without the end.
func numberRange(d *decoder, at hcl.Range, args []cty.Value) (cty.Value, error) {
	numbers, err := toNumbers(args)
	if err != nil {
		return cty.DynamicVal, err
	}
	if len(numbers) == 1 {
		numbers = []*big.Float{new(big.Float), numbers[0]}
	}
	start, end := numbers[0], numbers[1]
	step := big.NewFloat(float64(end.Cmp(start)))
	if len(numbers) > 2 {
		step = numbers[2]
	}
	if len(numbers) > 3 || step.Sign() == 0 && end.Cmp(start) != 0 {
		return cty.DynamicVal, errors.New("it takes a start, an end and a step that is not zero")
	}
	if end.Cmp(start) == 0 {
		return cty.EmptyTupleVal, nil
	}
	// Rounding the count to float64 keeps the end out of range(0, 0.3, 0.1).
	span := new(big.Float).SetPrec(512).Sub(end, start)
	count, _ := span.Quo(span, step).Float64()
	if most := MaxWork / termWork; count > float64(most) {
		return cty.DynamicVal, fmt.Errorf("it would pass the limit of %d values", most)
	}
	if !d.spend(at, termWork*int(max(count, 0))) {
		return cty.DynamicVal, nil
	}
	var elements []cty.Value
	for i := int64(0); float64(i) < count; i++ {
		x := new(big.Float).SetPrec(512).SetInt64(i)
		elements = append(elements, cty.NumberVal(x.Add(start, x.Mul(x, step))))
	}
	return cty.TupleVal(elements), nil
}
