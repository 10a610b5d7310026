package graph

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hmmrun/hmmrun/emissions"
)

// Maximize returns the parameters after one M-step on statistics that were gathered at params.
func (g *Graph) Maximize(params, stats []float64) ([]float64, error) {
	if g.Engine == LinearGaussian {
		return g.maximizeLaws(params, stats)
	}
	next := slices.Clone(params)
	for _, f := range g.maximized() {
		density, err := f.At(params)
		if err != nil {
			return nil, err
		}
		if err := density.Maximize(In(next, f.Parameters), In(g.Held, f.Parameters), In(stats, f.Statistics)); err != nil {
			return nil, err
		}
	}
	for _, l := range g.Latents {
		l.maximize(next, g.Held, stats)
	}
	g.avoidZeros(next)
	return next, nil
}

// maximized returns the factors, and the durations beside them.
func (g *Graph) maximized() []*Factor {
	factors := slices.Clip(g.Factors)
	for _, l := range g.Latents {
		if l.Duration != nil {
			factors = append(factors, l.Duration)
		}
	}
	return factors
}

// avoidZeros keeps learned probabilities apart from written zeros, which are not free parameters.
func (g *Graph) avoidZeros(params []float64) {
	for _, p := range g.Parameters {
		for i := p.From; i < p.To && p.Constraint == emissions.Probability; i++ {
			if !g.Held[i] {
				params[i] = max(params[i], emissions.LeastProbability)
			}
		}
	}
}

// maximize updates the tables that the trellis carries.
func (l *Latent) maximize(next []float64, held []bool, stats []float64) {
	if p := l.Initial; p != nil && (l.Chain || l.Switch == nil) {
		emissions.MaximizeSimplex(In(next, p.Span), In(held, p.Span), In(stats, l.first), p.Smoothing)
	}
	if !l.Chain {
		return
	}
	if l.Initial == nil {
		l.maximizeStationary(next, held, stats)
		return
	}
	if l.Terminal != nil {
		l.maximizeTerminal(next, held, stats)
	}
	p := l.Transition
	p.Groups(func(row int, group Span) {
		var counts []float64 // none where a Switch has already set the row's proportions
		if l.Switch == nil {
			counts = In(stats, l.moves)[group.From-p.From : group.To-p.From]
		}
		maximizeRow(In(next, group), In(held, group), counts, p.Smoothing, p.Total(next, row))
	})
}

// maximizeTerminal shares what the held moves leave between stopping and the free moves.
func (l *Latent) maximizeTerminal(next []float64, held []bool, stats []float64) {
	p, k := l.Transition, len(l.States)
	onward, taken := slices.Clone(In(stats, l.onward)), make([]float64, k)
	p.Groups(func(row int, group Span) {
		mass := 0.0
		for i := group.From; i < group.To; i++ {
			if held[i] {
				mass += next[i]
				continue
			}
			if onward[row%k] += p.Smoothing; l.Switch == nil {
				onward[row%k] += stats[l.moves.From+i-p.From]
			}
		}
		taken[row%k] = max(taken[row%k], mass)
	})
	for state, stops := range In(stats, l.stops) {
		stops += p.Smoothing
		if i := l.Terminal.From + state; !held[i] && stops+onward[state] > emissions.Negligible {
			next[i] = (1 - taken[state]) * stops / (stops + onward[state])
		}
	}
}

// maximizeRow is MaximizeSimplex for a row that sums to total. With no counts to speak of, the
// row keeps its proportions.
func maximizeRow(row []float64, held []bool, counts []float64, smoothing, total float64) {
	if counts != nil {
		emissions.MaximizeSimplex(row, held, counts, smoothing)
	}
	if math.Abs(floats.Sum(row)-total) > 1e-14 {
		rescale(row, held, total)
	}
}

// rescale scales the entries that are not held, so that the row sums to total.
func rescale(row []float64, held []bool, total float64) {
	free := 0.0
	for i, value := range row {
		if held[i] {
			total -= value
		} else {
			free += max(value, emissions.LeastProbability)
		}
	}
	for i, value := range row {
		if !held[i] {
			row[i] = max(max(value, emissions.LeastProbability)*total/free, emissions.LeastProbability)
		}
	}
}

// Seed sets a latent's entries that are not held from rough counts of its states and, for a
// chain, of its moves [from][to].
func (g *Graph) Seed(params []float64, held []bool, latent int, states, moves []float64) error {
	l := g.Latents[latent]
	k := len(l.States)
	if l.Terminal != nil {
		for i := l.Terminal.From; i < l.Terminal.To; i++ {
			if !held[i] && params[i] == 0 {
				params[i] = 0.05
			}
		}
	}
	for _, p := range []*Parameter{l.Initial, l.Transition} {
		if p == nil {
			continue
		}
		p.Groups(func(row int, group Span) {
			counts := states
			if p == l.Transition {
				counts = moves[row%k*k:][:k]
			}
			maximizeRow(In(params, group), In(held, group), counts, 0, p.Total(params, row))
		})
	}
	if l.Duration == nil {
		return nil
	}
	return l.seedDuration(params, held, moves)
}
