package inference

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hmmrun/hmmrun/graph"
)

// slopeAfter is how many iterations of plain leaps bring a start near enough for slopes to help.
const slopeAfter = 12

// place is evaluated parameters in a chart.
type place struct {
	*point
	at, gradient []float64
}

// climbTied begins a run again where it has gone up a spike, with its first state tied.
func (em *EM) climbTied(ctx context.Context, r *Run, iterations int) error {
	params := slices.Clone(r.Params)
	em.Graph.WithTie().Tie(params)
	*r = Run{Params: params, Tied: true}
	return em.Climb(ctx, r, iterations)
}

func (em *EM) withTie() *EM {
	tied := *em
	tied.Graph = em.Graph.WithTie()
	return &tied
}

// followSlope is the leap of a linear graph. As a noise shrinks, EM's steps in its law shrink with
// it, beyond the help of extrapolation. So this takes quasi-Newton steps, each one E-step, along the
// gradient that the statistics give, for as long as they gain.
func (em *EM) followSlope(ctx context.Context, r *Run, iterations int) error {
	start, err := em.evaluate(ctx, r.Params)
	if err != nil {
		return err
	}
	r.Trace = append(r.Trace, r.LogLikelihood)
	chart, err := em.Graph.Chart(start.params, start.statistics)
	if err != nil {
		return err
	}
	here := &place{point: &start, at: make([]float64, chart.Size)}
	here.gradient = chart.Gradient(here.at, start.params, start.statistics)
	iterations = min(iterations, len(r.Trace)+min(40+4*chart.Size, 300)) // then the chart is stale
	var memory curvature
	for idle := 0; idle < 3; {
		next, err := em.along(ctx, r, chart, here, memory.direction(here.gradient), iterations)
		if next == nil {
			return err
		}
		if idle++; next.objective-here.objective > max(em.Tolerance/1000, noise(r.Objective)) {
			idle = 0
		}
		memory.learn(here, next)
		here = next
	}
	return nil
}

// along moves the run in a direction, shortening the step until it gains. It returns nil if none does.
func (em *EM) along(ctx context.Context, r *Run, chart *graph.Chart, from *place, direction []float64, iterations int) (*place, error) {
	for promise := floats.Dot(direction, from.gradient); promise > noise(r.Objective) && len(r.Trace) < iterations; {
		at := floats.AddTo(make([]float64, len(direction)), from.at, direction)
		p, err := em.try(ctx, chart.At(at))
		if err != nil {
			return nil, err
		}
		if p != nil && p.objective-from.objective > 1e-4*promise {
			r.moveTo(*p)
			r.Trace = append(r.Trace, r.LogLikelihood)
			return &place{p, at, chart.Gradient(at, p.params, p.statistics)}, nil
		}
		r.Trace = append(r.Trace, r.LogLikelihood)
		share := 0.1
		if p != nil { // the top of a parabola
			share = max(share, promise/2/(promise-(p.objective-from.objective)))
		}
		floats.Scale(share, direction)
		promise *= share
	}
	return nil, nil
}

// curvature is what recent moves, and the falls in the gradient over them, say of the Hessian (L-BFGS).
type curvature struct {
	moves, falls [][]float64
	scale        float64 // of the directions that no move has tried
}

func (c *curvature) learn(from, to *place) {
	const remembered = 100
	move := floats.SubTo(make([]float64, len(to.at)), to.at, from.at)
	fall := floats.SubTo(make([]float64, len(to.at)), from.gradient, to.gradient)
	// Where the surface does not bend down, pretend that it does a little, so that steps lengthen.
	if bend, least := floats.Dot(move, fall), 0.2*floats.Dot(move, from.gradient); bend < least {
		floats.AddScaled(fall, (least-bend)/floats.Dot(move, from.gradient), from.gradient)
	}
	forget := max(len(c.moves)+1-remembered, 0)
	c.moves, c.falls = append(c.moves[forget:], move), append(c.falls[forget:], fall)
	c.scale = math.Sqrt(floats.Dot(move, move) / floats.Dot(fall, fall))
}

func (c *curvature) direction(gradient []float64) []float64 {
	direction, shares := slices.Clone(gradient), make([]float64, len(c.moves))
	for i, move := range slices.Backward(c.moves) {
		shares[i] = floats.Dot(move, direction) / floats.Dot(move, c.falls[i])
		floats.AddScaled(direction, -shares[i], c.falls[i])
	}
	if len(c.moves) > 0 {
		floats.Scale(c.scale, direction)
	}
	for i, move := range c.moves {
		floats.AddScaled(direction, shares[i]-floats.Dot(c.falls[i], direction)/floats.Dot(move, c.falls[i]), move)
	}
	return direction
}
