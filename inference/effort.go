package inference

import (
	"slices"

	"github.com/hmmrun/hmmrun/emissions"
	"github.com/hmmrun/hmmrun/graph"
)

// effort is how hard to search. It follows from the shapes of the model and the data, and never
// from the clock, so that one seed gives one result on any machine.
type effort struct {
	starts   int // fresh starts before the first move
	patience int // trials in a row that may fail to improve on the best
	briefly  int // the same, where only a gross improvement can be had
	passes   int // E-steps in all
	length   int // E-steps in one trial
	grace    int // E-steps before a trial may be dropped, if more than a few
	// notable is the least gain that counts as an improvement.
	notable float64
}

// What a search may cost, in the units of passCost: any search, and one with many states.
const (
	usualCost    = 8e9
	greatestCost = 60e9
)

func effortFor(g *graph.Graph, rows int, partial bool) effort {
	k, cost := clusters(g), passCost(g, rows)
	e := effort{starts: batchSize * (1 + k/3), patience: k * max(70, 20*(k-1)), briefly: 12 * k, notable: 0.05}
	e.passes = max(int(max(usualCost, min(150*float64(k)*cost, greatestCost))/cost), 300)
	e.length = min(max(e.passes/(8*k), 18), 300)
	if g.Engine == graph.LinearGaussian { // it has no moves, and its runs cross long plateaus
		e.starts, e.grace = 4*batchSize, e.length/3
	}
	if partial { // what is small on a part is chance
		e.patience, e.notable = e.briefly, 5
	}
	return e
}

// clusters counts the groups of rows that a fit must tell apart: states, or their components.
func clusters(g *graph.Graph) int {
	count := 2
	for _, l := range g.Latents {
		count = max(count, len(l.States))
	}
	for _, f := range g.Factors {
		if weights := componentWeights(g, f); weights != nil {
			count = max(count, weights.Len())
		} else if f.Role == graph.Observation {
			count = max(count, f.States)
		}
	}
	return count
}

// componentWeights returns the weights of a mixture within each of a factor's states, or nil.
// A density of numbers has no other use for a simplex.
func componentWeights(g *graph.Graph, f *graph.Factor) *graph.Parameter {
	if !isContinuous(g, f) {
		return nil
	}
	for _, p := range parametersOf(g, f) {
		if p.Constraint == emissions.Simplex && p.Width() > 1 && p.Len() == f.States*p.Width() {
			return p
		}
	}
	return nil
}

func hasComponents(g *graph.Graph) bool {
	return slices.ContainsFunc(g.Factors, func(f *graph.Factor) bool { return componentWeights(g, f) != nil })
}

func isContinuous(g *graph.Graph, f *graph.Factor) bool {
	return f.Role == graph.Observation && !f.Layout.Discrete && g.Columns[f.Columns[0]].Symbols == nil
}

func parametersOf(g *graph.Graph, f *graph.Factor) []*graph.Parameter {
	return slices.DeleteFunc(slices.Clone(g.Parameters), func(p *graph.Parameter) bool {
		return p.From < f.Parameters.From || p.To > f.Parameters.To
	})
}

// passCost estimates the work of one iteration, in units of about a nanosecond on one core.
func passCost(g *graph.Graph, rows int) float64 {
	fixed := 1e4 + 60*float64(len(g.Values))
	if g.Engine == graph.LinearGaussian {
		return fixed + float64(rows)*(200+20*float64(len(g.Values)))
	}
	states, moves := 1.0, 0.0
	for _, l := range g.Latents {
		if states *= float64(len(l.States)); l.Chain {
			moves += float64(len(l.States))
		}
		if l.Mealy {
			states *= float64(len(l.States))
		}
		if l.Duration != nil {
			states *= 64 // a typical depth
		}
	}
	row := states * (2 + 0.1*moves)
	if g.Engine == graph.DiscreteChain && rows < pieceRows { // too few to fill the vector lanes
		row = 60 + 4*row
	}
	for _, f := range g.Factors {
		if row += float64(f.States); f.Role == graph.Observation && g.Columns[f.Columns[0]].Symbols == nil {
			row += 0.1 * float64(f.Statistics.Len())
		}
	}
	return fixed + float64(rows)*row
}
