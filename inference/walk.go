package inference

import (
	"math"
	"math/rand/v2"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"

	"github.com/hmmrun/hmmrun/graph"
)

// Walker is one drawn joint state. The zero value stands before the first row.
type Walker struct {
	level *level
	state int32
}

// Value returns a latent's own state.
func (w Walker) Value(latent int) int { return int(w.level.Values[latent][w.state]) }

// View returns an observed factor's own state.
func (w Walker) View(factor int) int { return int(w.level.views[factor][w.state]) }

// Scatter draws each walker from the belief.
func (b *Belief) Scatter(walkers []Walker, random *rand.Rand) {
	sums := floats.CumSum(make([]float64, len(b.chances)), b.chances)
	for i := range walkers {
		u := random.Float64() * sums[len(sums)-1]
		walkers[i] = Walker{b.level, int32(sort.Search(len(sums)-1, func(state int) bool { return sums[state] > u }))}
	}
}

// Walk draws a walker's state at a loaded row, of which it uses only the inputs.
// It reports false if the sequence ends before that row.
func (s *Stepper) Walk(w *Walker, row int, random *rand.Rand) (bool, error) {
	if w.level == nil || len(w.level.Stages) == 0 {
		w.level, s.reached[0] = s.shallowest, s.reached[0][:0]
		for state, chance := range w.level.chances.start {
			s.reached[0] = append(s.reached[0], weighted{state: int32(state), weight: chance})
		}
		return s.arrive(w, s.reached[0], row, false, random), nil
	}
	if l := w.level; l.brim[w.state] {
		if err := l.deepen(); err != nil {
			return false, err
		}
		*w = Walker{l.next, l.embed[w.state]}
	}
	// A Switch weighs a whole move, so with one, every way through the stages is kept until the end.
	whole, ends := slices.ContainsFunc(s.Graph.Factors, isSwitch), s.Graph.Ends()
	reached, spare := append(s.reached[0][:0], weighted{state: w.state, weight: 1}), s.reached[1]
	for i := range w.level.Stages {
		if i > 0 && !whole {
			state, goesOn := pick(reached, ends, random)
			if !goesOn {
				return false, nil
			}
			reached = append(reached[:0], weighted{state: state, weight: 1})
		}
		reached, spare = spread(spare[:0], reached, &w.level.chances.stages[i]), reached
	}
	s.reached = [2][]weighted{reached, spare}
	return s.arrive(w, reached, row, ends, random), nil
}

func isSwitch(f *graph.Factor) bool { return f.Role == graph.Switch }

// spread appends the states that a stage leads to.
func spread(dst, from []weighted, stage *stage) []weighted {
	for _, source := range from {
		others, weights := stage.edges(source.state, true)
		for e, weight := range weights {
			if weight > 0 {
				dst = append(dst, weighted{state: otherEnd(others, e), weight: source.weight * weight})
			}
		}
	}
	return dst
}

// arrive weighs the states by the row's inputs, and moves the walker to one of them.
func (s *Stepper) arrive(w *Walker, reached []weighted, row int, ends bool, random *rand.Rand) (goesOn bool) {
	for i, f := range s.Graph.Factors {
		for j := 0; isSwitch(f) && j < len(reached); j++ {
			reached[j].weight *= math.Exp(s.score(w.level, i, reached[j].state, row))
		}
	}
	w.state, goesOn = pick(reached, ends, random)
	return goesOn
}

// pick draws a state by its chance. If sequences end, what the chances lack of 1 is the chance of that.
func pick(states []weighted, ends bool, random *rand.Rand) (state int32, goesOn bool) {
	total := 0.0
	for _, candidate := range states {
		total += candidate.weight
	}
	rest := random.Float64()
	if !ends || total > 1-1e-12 {
		rest *= total
	}
	if rest >= total {
		return 0, false
	}
	for _, candidate := range states {
		if candidate.weight > 0 {
			if state, rest = candidate.state, rest-candidate.weight; rest < 0 {
				break
			}
		}
	}
	return state, true
}
