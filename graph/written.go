package graph

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/hmmrun/hmmrun/emissions"
	"github.com/hmmrun/hmmrun/specs"
)

// sumTolerance lets thirds be typed as 0.333.
const sumTolerance = 2e-3

// declare appends a parameter to the graph, with the values written for it.
func (b *block) declare(p Parameter) *Parameter {
	g := b.graph
	p.Node, p.body = b.node, b.body
	size := product(p.Shape)
	if size > MaxParameters-len(g.Values) {
		b.fail(b.body.Range, "Model too large", "With %s of shape %v, the model has more than the limit of %d parameters.",
			p.Name, p.Shape, MaxParameters)
		p.Shape, p.Axes, size = nil, nil, 1
	}
	p.Span = Span{len(g.Values), len(g.Values) + size}
	g.Values = append(g.Values, make([]float64, size)...)
	g.Known = append(g.Known, make([]bool, size)...)
	g.Held = append(g.Held, make([]bool, size)...)
	g.Parameters = append(g.Parameters, &p)
	b.parameters = append(b.parameters, &p)
	if !slices.Contains(b.asked, p.Name) { // otherwise it holds a keyword
		b.read(&p)
	}
	return &p
}

func (b *block) read(p *Parameter) {
	array, ok := typed[specs.Array](b, p.Name, "numbers, of shape "+shapeText(p.Shape))
	if !ok {
		return
	}
	for _, axis := range p.Axes {
		if axis >= 0 && b.graph.Latents[axis].statesFromData {
			b.invalid(p.Name, "To write %s, also list the states of %q, so that their order is known.", p.Name, b.graph.Latents[axis].Name)
			return
		}
	}
	if !slices.Equal(squeeze(array.Shape), squeeze(p.Shape)) {
		b.fail(b.where(p.Name), "Wrong shape", "%s must have shape %s%s, but has shape %s.%s",
			p.Name, shapeText(p.Shape), b.axesText(p), shapeText(array.Shape), b.inputsText(p))
		return
	}
	g := b.graph
	copy(In(g.Values, p.Span), array.Values)
	for i := p.From; i < p.To; i++ {
		g.Known[i] = true
		g.Held[i] = g.Values[i] == 0 && (p.Constraint == emissions.Simplex || p.Constraint == emissions.Probability)
	}
	valid := true
	p.Groups(func(index int, group Span) {
		if fault := g.groupFault(p, index, group); fault != "" && valid {
			b.invalid(p.Name, "%s %s.", p.groupName(group), fault)
			valid = false
		}
	})
}

// groupFault says how a written group breaks its constraint, if it does. It rescales
// probabilities that are only rounded.
func (g *Graph) groupFault(p *Parameter, index int, group Span) string {
	values := In(g.Values, group)
	least, most := floats.Min(values), floats.Max(values)
	switch p.Constraint {
	case emissions.Positive:
		if least <= 0 {
			return fmt.Sprintf("must be positive, but is %g", least)
		}
	case emissions.NonNegative:
		if least < 0 {
			return fmt.Sprintf("must not be negative, but is %g", least)
		}
	case emissions.Probability:
		if least < 0 || most > 1 {
			return fmt.Sprintf("must be from 0 to 1, but is %g", least)
		}
	case emissions.Simplex:
		return g.simplexFault(p, index, values)
	case emissions.Covariance:
		return covarianceFault(values, p.Width())
	}
	return ""
}

func (g *Graph) simplexFault(p *Parameter, row int, values []float64) string {
	sum, total := floats.Sum(values), p.Total(g.Values, row)
	if p.Rest != nil && !g.Known[p.Rest.From] && sum <= 1+sumTolerance {
		total = min(sum, 1) // the rest is to be learned
	}
	switch {
	case floats.Min(values) < 0:
		return fmt.Sprintf("holds %g, but a probability cannot be negative", floats.Min(values))
	case math.Abs(sum-total) <= 1e-12:
	case math.Abs(sum-total) <= sumTolerance && sum > 0:
		floats.Scale(total/sum, values)
	case p.Rest != nil:
		return fmt.Sprintf("and its %s value must sum to 1, but sum to %.6g", p.Rest.Name, sum+1-total)
	default:
		return fmt.Sprintf("must sum to 1, but sums to %.6g", sum)
	}
	return ""
}

func covarianceFault(values []float64, n int) string {
	for i := range n {
		for j := range i {
			scale := math.Sqrt(math.Abs(values[i*n+i])) * math.Sqrt(math.Abs(values[j*n+j]))
			if math.Abs(values[i*n+j]-values[j*n+i]) > 1e-9*scale {
				return fmt.Sprintf("must be symmetric, but [%d][%d] is %g and [%d][%d] is %g", i, j, values[i*n+j], j, i, values[j*n+i])
			}
		}
	}
	var factor mat.Cholesky
	if !factor.Factorize(mat.NewSymDense(n, values)) {
		return "must be positive definite"
	}
	return ""
}

// hold applies one element of a fixed list.
func (b *block) hold(fixed specs.Fixed) {
	var names []string
	for _, p := range b.parameters {
		if p.Name == fixed.Name {
			b.holdPart(p, fixed)
			return
		}
		names = append(names, p.Name)
	}
	b.fail(fixed.Range, "Unknown parameter", "This block has no parameter named %q.%s", fixed.Name, specs.Suggest(fixed.Name, names))
}

func (b *block) holdPart(p *Parameter, fixed specs.Fixed) {
	if b.body.Get(p.Name) == nil || b.holdsText(p.Name) {
		b.fail(fixed.Range, "Nothing to hold", "fixed holds %s at its written values, but none are written.", p.Name)
		return
	}
	part := p.Span
	for axis, index := range fixed.Index {
		if axis >= len(p.Shape) || index < 0 || index >= p.Shape[axis] {
			b.fail(fixed.Range, "Invalid index", "%s has shape %s, and indices start at 0.", p.Name, shapeText(p.Shape))
			return
		}
		size := part.Len() / p.Shape[axis]
		part = Span{part.From + index*size, part.From + (index+1)*size}
	}
	for i := part.From; i < part.To; i++ {
		b.graph.Held[i] = true
		if n := p.Width(); p.Constraint == emissions.Covariance {
			row, column := (i-p.From)/n%n, (i-p.From)%n
			b.graph.Held[i+(column-row)*(n-1)] = true // its mirror image
		}
	}
}

// holdDetermined holds a probability that the held ones beside it leave no choice of.
func (b *block) holdDetermined(p *Parameter) {
	g := b.graph
	if p.Constraint != emissions.Simplex {
		return
	}
	p.Groups(func(row int, group Span) {
		free, sum := 0, g.heldSum(group)
		for _, held := range In(g.Held, group) {
			if !held {
				free++
			}
		}
		if p.Rest != nil {
			if rest := p.Rest.From + row%p.Rest.Len(); free == 0 {
				g.pin(rest, leftOver(sum))
			} else if !g.Held[rest] {
				return
			}
		}
		left := p.Total(g.Values, row) - sum
		for i := group.From; i < group.To && (free == 1 || sum == 0 && left == 0); i++ {
			if !g.Held[i] {
				g.pin(i, left)
			}
		}
	})
}

// forbids reports whether entry i is a probability that is held at zero.
func (g *Graph) forbids(i int) bool { return g.Held[i] && g.Values[i] == 0 }

// pin holds entry i, at the given value unless one is written.
func (g *Graph) pin(i int, value float64) {
	if !g.Known[i] {
		g.Values[i] = max(value, 0)
	}
	g.Known[i], g.Held[i] = true, true
}

// groupName returns a name such as transition[1].
func (p *Parameter) groupName(group Span) string {
	name, stride := p.Name, p.Len()
	for _, length := range p.Shape {
		if stride /= length; stride < group.Len() {
			break
		}
		if length > 1 {
			name += fmt.Sprintf("[%d]", (group.From-p.From)/stride%length)
		}
	}
	return name
}

func (b *block) axesText(p *Parameter) string {
	if len(p.Axes) == 0 || p.Axes[0] < 0 {
		return ""
	}
	return fmt.Sprintf(" (first comes the state of %q)", b.graph.Latents[p.Axes[0]].Name)
}

// inputsText explains a shape that depends on which inputs are symbols.
func (b *block) inputsText(p *Parameter) string {
	switch {
	case !slices.Contains([]string{"transition", "weights", "coefficients"}, p.Name) || !b.unlistedInputs:
		return ""
	case b.schema == nil:
		return ` If an input holds symbols, list them, as in input_symbols = { action = ["coin", "push"] }.`
	}
	return " An input holds symbols, which add to the shape; list them in input_symbols."
}

func shapeText(shape []int) string {
	if len(shape) == 0 {
		return "[] (one number)"
	}
	return strings.ReplaceAll(fmt.Sprint(shape), " ", ", ")
}

func squeeze(shape []int) []int {
	return slices.DeleteFunc(slices.Clone(shape), func(length int) bool { return length == 1 })
}

// product multiplies lengths, stopping short of overflow.
func product(lengths []int) int {
	size := 1.0
	for _, length := range lengths {
		size *= float64(length)
	}
	return int(min(size, 1<<60))
}
