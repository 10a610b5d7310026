package graph

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// leftOver returns 1 - sum, or 0 where that is only rounding.
func leftOver(sum float64) float64 {
	if sum > 1-1e-12 {
		return 0
	}
	return 1 - sum
}

// startTerminal starts a learned terminal at the most that a state's written rows leave over.
func (b *block) startTerminal(l *Latent) {
	g, k := b.graph, len(l.States)
	l.Transition.Groups(func(row int, group Span) {
		rest := l.Terminal.From + row%k
		g.Values[rest] = max(g.Values[rest], leftOver(floats.Sum(In(g.Values, group))))
	})
}

// fitTerminal makes each written row and its learned terminal sum to 1, by scaling the entries
// that are not held. Where a row leaves nothing over, they make room.
func (b *block) fitTerminal(l *Latent) {
	const room = 0.05
	g, k := b.graph, len(l.States)
	spare := make([]float64, k) // what the held moves leave, in the row where they take most
	floats.AddConst(1, spare)
	l.Transition.Groups(func(row int, group Span) { spare[row%k] = min(spare[row%k], leftOver(g.heldSum(group))) })
	for state := range k {
		if rest := l.Terminal.From + state; !g.Held[rest] && (g.Values[rest] == 0 || g.Values[rest] >= spare[state]) {
			g.Values[rest] = room * spare[state]
		}
	}
	l.Transition.Groups(func(row int, group Span) {
		maximizeRow(In(g.Values, group), In(g.Held, group), nil, 0, l.Transition.Total(g.Values, row))
	})
}

func (g *Graph) heldSum(group Span) (sum float64) {
	for i := group.From; i < group.To; i++ {
		if g.Held[i] {
			sum += g.Values[i]
		}
	}
	return sum
}

// checkStops reports held values that a row cannot sum to 1 with, or that let no sequence stop.
func (b *block) checkStops(l *Latent) {
	g, stops := b.graph, false
	if b.holdsText("terminal") && b.body.Get("transition") != nil {
		b.fitTerminal(l)
	}
	b.holdReference(l) // a sure stop forbids every move
	l.Transition.Groups(func(row int, group Span) {
		state := row % len(l.States)
		rest, free := l.Terminal.From+state, slices.Contains(In(g.Held, group), false)
		stops = stops || !g.forbids(rest)
		sum := g.heldSum(group) + g.Values[rest]
		switch {
		case b.diags.HasErrors() || !g.Held[rest] || math.Abs(sum-1) < 1e-9 || free && sum < 1:
		case b.holdsText("terminal"):
			b.invalid("transition", "The state %q has one chance of stopping, but its fixed rows leave different amounts over for it.", l.States[state])
		default:
			b.invalid("terminal", "%s must be 1, since no move leads on from the state %q.", l.Terminal.groupName(Span{rest, rest + 1}), l.States[state])
		}
	})
	if !stops {
		b.invalid("terminal", "No sequence could stop: every terminal value is 0, as written or as the fixed rows of transition leave it.")
	}
}
