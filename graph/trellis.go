package graph

import "gonum.org/v1/gonum/floats"

// Trellis is the plan for the discrete latents: their joint states at one row, and the stages
// that lead from one row to the next. It holds no numbers, only indices into a vector of weights,
// so that expected counts come back in a vector of the same shape.
type Trellis struct {
	States int
	Depth  int
	// Stages apply in turn. There are none among independent rows.
	Stages []Stage
	// Starts[state] lists the weights whose product is the chance of a first row in that state;
	// it is nil where that cannot be. Stops is the same for a last row, or nil if stopping is free.
	Starts, Stops [][]int32
	// Values[latent][state] is that latent's own state.
	Values [][]int32

	// States that every factor scores alike are of one class.
	Classes int
	Class   []int32
	// Views[factor][class] is the factor's own state, or -1 where the factor does not apply.
	Views [][]int32

	// Brim lists the states at the last age of a stay. Results are exact only while they are unlikely.
	Brim []int32
	// Complete says that any state can follow any other.
	Complete bool

	size int   // of the vector of weights
	ages []int // where each latent's weights for ages start

	keys            []int // of the states, in order; see builder
	place, previous []digit
}

// Stage is a sparse map from From states to To states. Its edges are sorted by target.
type Stage struct {
	From, To int
	Edges    []Edge
}

// Edge is one move within a Stage.
type Edge struct{ From, To, Weight int32 }

// Trellis returns the plan in which stays are followed for depth rows; see Depth.
func (g *Graph) Trellis(depth int) (*Trellis, error) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if t := g.trellises[depth]; t != nil {
		return t, nil
	}
	t, err := buildTrellis(g, depth)
	if err == nil {
		g.trellises[depth] = t
	}
	return t, err
}

// Weights returns the vector that a trellis indexes, at params.
func (g *Graph) Weights(t *Trellis, params []float64) ([]float64, error) {
	weights := make([]float64, t.size)
	weights[0] = 1
	for i, l := range g.Latents {
		copy(In(weights, l.first), l.Start(params))
		if l.moves.Len() > 0 {
			copy(In(weights, l.moves), In(params, l.Transition.Span))
		}
		for state := range l.stops.Len() {
			stop := params[l.Terminal.From+state]
			weights[l.stops.From+state], weights[l.onward.From+state] = stop, 1-stop
		}
		if l.Duration != nil {
			if err := l.weighAges(weights[t.ages[i]:], params, t.Depth); err != nil {
				return nil, err
			}
		}
	}
	return weights, nil
}

// Tally adds to stats what follows from the expected uses of each of a trellis's weights.
func (g *Graph) Tally(stats []float64, t *Trellis, counts, params []float64) error {
	floats.Add(stats[one+1:g.tables], counts[one+1:g.tables])
	for i, l := range g.Latents {
		if l.Duration != nil {
			if err := l.tallyAges(stats, counts[t.ages[i]:], params, t.Depth); err != nil {
				return err
			}
		}
	}
	return nil
}
