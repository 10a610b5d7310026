package graph

import (
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/hmmrun/hmmrun/internal/kernel"
)

// tieInitial gives the first state the covariance that builds up over as many moves as it has
// dimensions, where none is written and the sequences are too few to have one. A free mean could
// otherwise match their first rows exactly, and the likelihood would grow without bound as the
// first state's and the sensors' noise shrank. Fewer moves leave that open to a state that only
// passes its noise on to the sensors later.
func (g *Graph) tieInitial(sequences int) {
	initial, sensors := g.Laws[InitialLaw], 0
	for _, f := range g.Factors {
		sensors += f.Observed
	}
	initial.spiky = sequences <= max(sensors, len(initial.Outcomes)) &&
		!slices.Contains(g.Held[initial.Offset.From:initial.Noise.To], true)
	initial.Tied = initial.spiky && !g.Known[initial.Noise.From]
}

// Spiked reports whether a fit from a written covariance has gone the way that tieInitial guards
// against: one of the first rows is predicted far more sharply than the later ones.
func (g *Graph) Spiked(params []float64) bool {
	const sharper = 4.6 // in log-density: a hundredfold
	initial := g.Laws[InitialLaw]
	system, err := g.System(params)
	if !initial.spiky || initial.Tied || err != nil {
		return false
	}
	_, peaks := g.probe(system)
	return slices.Max(peaks) > peaks[len(peaks)-1]+sharper
}

// WithTie returns a graph for EM to climb, which differs only in that its first state is tied.
func (g *Graph) WithTie() *Graph {
	laws, initial := slices.Clone(g.Laws), *g.Laws[InitialLaw]
	initial.Tied, laws[InitialLaw] = true, &initial
	return &Graph{
		Name: g.Name, Engine: g.Engine, Latents: g.Latents, Factors: g.Factors, Columns: g.Columns, Parameters: g.Parameters,
		Laws: laws, Values: g.Values, Known: g.Known, Held: g.Held, Statistics: g.Statistics, Conditioned: g.Conditioned,
	}
}

// Tie sets the first state's covariance, if it is tied.
func (g *Graph) Tie(params []float64) {
	if initial := g.Laws[InitialLaw]; initial.Tied {
		_, covariances := g.buildUp(params)
		last, d := covariances[len(covariances)-1], len(covariances)
		for at := range d * d {
			params[initial.Noise.From+at] = last.At(max(at/d, at%d), min(at/d, at%d))
		}
	}
}

// buildUp returns the transition, and the covariance of a known state after one move, two, and so on.
func (g *Graph) buildUp(params []float64) (transition *mat.Dense, covariances []*mat.Dense) {
	move := g.Laws[MoveLaw]
	d := len(move.Outcomes)
	transition, covariances = mat.NewDense(d, d, In(params, move.Slopes.Span)), []*mat.Dense{mat.NewDense(d, d, In(params, move.Noise.Span))}
	for i := range d - 1 {
		next := times(transition, covariances[i], transition.T())
		next.Add(next, covariances[0])
		covariances = append(covariances, next)
	}
	return transition, covariances
}

// passTiedSlopes adds to the slopes of a move what they owe to the first state's covariance.
func (g *Graph) passTiedSlopes(move lawSlopes, slope *mat.Dense, params []float64) {
	transition, covariances := g.buildUp(params)
	d := len(covariances)
	byTransition := move.mean.Slice(0, d, 1+d, 1+2*d).(*mat.Dense)
	move.noise.Add(move.noise, slope)
	for _, covariance := range slices.Backward(covariances[:d-1]) {
		byTransition.Add(byTransition, times(slope, transition, covariance))
		slope = times(transition.T(), slope, transition)
		move.noise.Add(move.noise, slope)
	}
}

// shortenTied ties the result of an M-step that took no account of the tie, and takes back as much
// of the change in the moves as it must for the step to gain.
func (g *Graph) shortenTied(next, params, stats []float64) {
	move, full := g.Laws[MoveLaw], slices.Clone(next)
	take := func(share float64) float64 {
		for _, p := range []*Parameter{move.Slopes, move.Noise} {
			for at := p.From; at < p.To; at++ {
				if next[at] = params[at]; !g.Held[at] {
					next[at] = (1-share)*params[at] + share*full[at]
				}
			}
		}
		g.Tie(next)
		return g.expected(g.Laws[InitialLaw], next, params, stats) + g.expected(move, next, params, stats)
	}
	before := take(0)
	for share := 1.0; share > 0.1; share /= 2 {
		if take(share) > before {
			return
		}
	}
	take(0)
}

// expected returns a law's expected log-density at next, doubled and without its constant, from
// statistics gathered at params.
func (g *Graph) expected(law *Law, next, params, stats []float64) float64 {
	n, centers := len(law.Outcomes), g.centers(law, params)
	noise := mat.NewDense(n, law.side(), nil) // the new noise, from the variables of the moments
	for i := range n {
		row := noise.RawRowView(i)
		for j := range centers {
			row[1+n+j] = params[law.Entry(i, j)] - next[law.Entry(i, j)]
		}
		row[0], row[1+i] = kernel.Dot(row[1+n:], centers), 1
		if at := law.Entry(i, -1); at >= 0 {
			row[0] += params[at] - next[at]
		}
	}
	moments := law.wholeMoments(stats)
	precision, logDet := law.precision(next)
	return -moments.At(0, 0)*logDet - mat.Trace(times(precision, noise, moments, noise.T()))
}
