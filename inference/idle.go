package inference

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hmmrun/hmmrun/graph"
)

// idleState is a state that does no work.
type idleState struct {
	latent, state int
	twin          int // an earlier state that it is identical to, or -1
}

// idleStates returns the states that are empty, identical to another, or collapsed by chance.
func idleStates(g *graph.Graph, c *Candidate) (idle []idleState) {
	point := g.Unconstrain(c.Params)
	for latent, l := range g.Latents {
		for state := 0; state < len(l.States) && g.Engine != graph.LinearGaussian; state++ {
			spiked := slices.ContainsFunc(c.Spikes, func(s Spike) bool {
				return !s.Genuine && s.State == state && belongsTo(g.Factors[s.Factor], latent)
			})
			if twin := twinOf(g, point, latent, state); twin >= 0 || spiked || isEmpty(c.Visits[latent], state) {
				idle = append(idle, idleState{latent, state, twin})
			}
		}
	}
	return idle
}

func isEmpty(visits []float64, state int) bool {
	return visits[state] < min(0.05, 1e-4*floats.Sum(visits))
}

// twinOf returns an earlier state whose emissions have the same free parameters, or -1.
func twinOf(g *graph.Graph, point []float64, latent, state int) int {
	var own []*graph.Parameter
	for _, f := range g.Factors {
		if belongsTo(f, latent) {
			own = append(own, slices.DeleteFunc(parametersOf(g, f), func(p *graph.Parameter) bool { return len(p.Axes) == 0 })...)
		}
	}
	for other := range state {
		same, free := true, false
		for _, p := range own {
			size := p.Len() / p.Shape[0]
			for i := p.From + state*size; same && i < p.From+(state+1)*size; i++ {
				same, free = math.Abs(point[i]-point[i-(state-other)*size]) < 1e-3, free || !g.Held[i]
			}
		}
		if same && free {
			return other
		}
	}
	return -1
}
