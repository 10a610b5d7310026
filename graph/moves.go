package graph

import "slices"

// one is the index of the weight 1.
const one = 0

// mover is one latent's own part of a trellis. Its place is its state or, with a duration,
// state·depth + age.
type mover struct {
	*Latent
	graph *Graph
	depth int
	ages  int // where its weights for ages start
}

// places counts the places, with those that lie between two phases of a move.
func (m mover) places() int {
	if m.Duration != nil {
		return len(m.States) * (m.depth + 1)
	}
	return len(m.States)
}

// phases returns how many stages a move takes. Passing through a narrow middle costs the sum of
// the two sides, where a direct move would cost their product.
func (m mover) phases() int {
	if m.Chain && m.Duration == nil {
		return 1
	}
	return 2
}

func (m mover) state(place int) int { return place / m.depth }

func (m mover) forbidden(p *Parameter, i int) bool {
	return p != nil && m.graph.forbids(p.From+i)
}

// draws yields each state that a chain can start in or a mixture can take.
func (m mover) draws(yield func(state, weight int)) {
	for state := range m.States {
		if !m.Chain && m.Switch != nil {
			yield(state, one)
		} else if !m.forbidden(m.Initial, state) {
			yield(state, m.first.From+state)
		}
	}
}

// jumps yields each state that can follow from, by the table that the given parents select.
func (m mover) jumps(from, table int, yield func(to, weight int)) {
	k := len(m.States)
	for to := range k {
		switch entry := (table*k+from)*k + to; {
		case m.Switch != nil && m.Terminal != nil:
			yield(to, m.onward.From+from)
		case m.Switch != nil:
			yield(to, one)
		case !m.forbidden(m.Transition, entry):
			yield(to, m.moves.From+entry)
		}
	}
}

// starts yields each place at a first row, the state before it or -1, and the weights of both.
func (m mover) starts(yield func(place, previous int, weights ...int)) {
	m.draws(func(state, first int) {
		if !m.Mealy {
			yield(state*m.depth, -1, first)
			return
		}
		m.jumps(state, 0, func(to, weight int) { yield(to, state, first, weight) })
	})
}

// step yields each place that one phase of a move leads to.
func (m mover) step(phase, place, table int, yield func(place, weight int)) {
	between := len(m.States) * m.depth // the first place of a stay that has just ended
	switch {
	case !m.Chain && phase == 0:
		yield(0, one)
	case !m.Chain:
		m.draws(yield)
	case m.Duration == nil:
		m.jumps(place, table, yield)
	case phase == 0:
		yield(place+min(1, m.depth-1-place%m.depth), m.ages+place*perAge+goesOn)
		yield(between+m.state(place), m.ages+place*perAge+ends)
	case place < between:
		yield(place, one)
	default:
		m.jumps(place-between, table, func(to, weight int) { yield(to*m.depth, weight) })
	}
}

// stop appends the weights of ending a sequence at a place.
func (m mover) stop(weights []int32, place int) []int32 {
	if m.Terminal != nil {
		weights = append(weights, int32(m.stops.From+m.state(place)))
	}
	switch {
	case m.Duration != nil && m.Terminal != nil:
		weights = append(weights, int32(m.ages+place*perAge+ends))
	case m.Duration != nil:
		weights = append(weights, int32(m.ages+place*perAge+cutShort))
	}
	return weights
}

// complete reports whether any place can follow any other.
func (m mover) complete() bool {
	table := m.table()
	for i := range table.Len() {
		if m.forbidden(table, i) {
			return false
		}
	}
	return m.Duration == nil
}

// neededUntil returns the turn of the last latent that is given this one's previous state,
// or the number of latents if a factor is.
func (g *Graph) neededUntil(latent int) int {
	previous, until := Parent{latent, true}, -1
	for _, l := range g.Latents {
		if slices.Contains(l.Given, previous) {
			until = max(until, l.turn)
		}
	}
	if slices.ContainsFunc(g.Factors, func(f *Factor) bool { return slices.Contains(f.Parents, previous) }) {
		return len(g.Latents)
	}
	return until
}
