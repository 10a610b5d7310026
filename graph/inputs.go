package graph

import (
	"slices"

	"github.com/hmmrun/hmmrun/emissions"
	"github.com/hmmrun/hmmrun/specs"
)

// table declares the chance of a latent's next state given some parents, of which the last may be
// its own previous state. With inputs, it also adds the Switch factor that carries the table.
func (b *block) table(index int, p Parameter, parents []Parent, inputs []Column) *Parameter {
	g, l := b.graph, b.graph.Latents[index]
	parents = append(parents, Parent{Latent: index})
	axes, shape := g.axes(parents)
	given := len(l.Given)
	s := &switchFactor{outer: product(shape[:given]), inner: product(shape[given:]), outcomes: len(l.States), smoothing: p.Smoothing}
	var symbolic, numeric []int
	for _, input := range inputs {
		if input.Symbols != nil {
			symbolic, s.levels = append(symbolic, b.column(input)), append(s.levels, len(input.Symbols))
		} else {
			numeric = append(numeric, b.column(input))
		}
	}
	p.Axes = slices.Insert(axes, given, slices.Repeat([]int{-1}, len(s.levels))...)
	p.Shape = slices.Insert(slices.Clone(shape), given, s.levels...)
	table := b.declare(p)
	if len(inputs) == 0 {
		return table
	}
	if len(numeric) > 0 {
		b.logit(l, s, table, numeric)
	}
	l.Switch = &Factor{
		Name: l.Name, Role: Switch, Parents: parents, States: product(shape), Columns: slices.Concat(symbolic, numeric),
		Emission: s, Layout: emissions.Layout{Statistics: s.statistics()}, Parameters: Span{table.From, len(g.Values)},
	}
	if l.Switch.States > MaxJoint || s.statistics() > MaxParameters {
		b.invalid("inputs", "With inputs, every move of %q is weighed at every row, and there are too many.", l.Name)
	}
	g.Factors = append(g.Factors, l.Switch)
	if !l.Chain && !b.diags.HasErrors() {
		l.Initial = table
		b.holdReference(l)
	}
	return table
}

// logit declares the coefficients of numeric inputs. The table holds the chances where the inputs
// are at their center, which keeps it readable when they are far from zero.
func (b *block) logit(l *Latent, s *switchFactor, table *Parameter, numeric []int) {
	var units []float64
	for _, column := range numeric {
		described := b.schema.describe(b.graph.Columns[column])
		s.centers, s.scales = append(s.centers, described.Center), append(s.scales, described.Scale)
		units = append(units, 1/described.Scale)
	}
	l.Coefficients = b.declare(Parameter{
		Name: "coefficients", Shape: append(slices.Clone(table.Shape), len(numeric)), Axes: table.Axes,
		Constraint: emissions.Real, Units: units,
	})
	l.coefficientsWritten = b.body.Get("coefficients") != nil
	center, written := typed[specs.Array](b, "center", "a list with one number for each numeric input")
	switch {
	case written && len(center.Values) == len(numeric):
		s.centers = center.Values
	case written:
		b.invalid("center", "center needs one number for each of the %d numeric inputs.", len(numeric))
	case l.coefficientsWritten:
		clear(s.centers)
	}
	b.settle("center", specs.Array{Shape: []int{len(numeric)}, Values: s.centers})
}

// holdReference holds the coefficients of forbidden moves, and of one move in each row that the
// others are measured against: staying, where that is allowed, or else the first.
func (b *block) holdReference(l *Latent) {
	if l.Coefficients == nil {
		return
	}
	g, table, k := b.graph, l.table(), len(l.States)
	table.Groups(func(row int, group Span) {
		forbidden := func(to int) bool { return g.forbids(group.From + to) }
		reference := 0
		if l.Chain && !forbidden(row%k) {
			reference = row % k
		}
		for reference < k-1 && forbidden(reference) {
			reference++
		}
		for to := range k {
			if to == reference || forbidden(to) {
				slopes := l.slopes(row*k + to)
				for i := slopes.From; i < slopes.To; i++ {
					g.pin(i, 0)
				}
			}
		}
	})
}

// restoreReference makes a mixture's first state the reference again after renumbering.
func (l *Latent) restoreReference(params []float64) {
	if l.Coefficients == nil || l.Chain || l.coefficientsWritten {
		return
	}
	for entry := l.table().Len() - 1; entry >= 0; entry-- {
		reference := In(params, l.slopes(entry-entry%len(l.States)))
		for i := range reference {
			In(params, l.slopes(entry))[i] -= reference[i]
		}
	}
}

// table returns the parameter that gives the chance of the next state.
func (l *Latent) table() *Parameter {
	if l.Chain {
		return l.Transition
	}
	return l.Initial
}

// slopes returns the coefficients of one entry of the table.
func (l *Latent) slopes(entry int) Span {
	n := l.Coefficients.Width()
	return Span{l.Coefficients.From + entry*n, l.Coefficients.From + (entry+1)*n}
}
