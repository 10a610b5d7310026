package graph

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/hmmrun/hmmrun/emissions"
)

// Start returns the distribution of a latent's first state.
func (l *Latent) Start(params []float64) []float64 {
	if l.Initial != nil {
		return In(params, l.Initial.Span)
	}
	start, _ := stationary(In(params, l.Transition.Span), len(l.States))
	return start
}

// stationary returns π = 1ᵀZ and Z = (I - A + 11ᵀ)⁻¹ for a transition matrix A. A trace of
// mixing gives a chain with several closed classes one answer.
func stationary(transition []float64, k int) ([]float64, *mat.Dense) {
	const mixing = 1e-12
	system := mat.NewDense(k, k, nil)
	system.Apply(func(i, j int, _ float64) float64 {
		value := 1 - (1-mixing)*transition[i*k+j] - mixing/float64(k)
		if i == j {
			value++
		}
		return value
	}, system)
	var inverse mat.Dense
	_ = inverse.Inverse(system) // it reports only poor conditioning, which mixing bounds
	start := make([]float64, k)
	for i := range k {
		floats.Add(start, inverse.RawRowView(i))
	}
	for i := range start {
		start[i] = max(start[i], emissions.LeastProbability)
	}
	floats.Scale(1/floats.Sum(start), start)
	return start, &inverse
}

// maximizeStationary raises Σ moves·log A + Σ first·log π(A). It adds to each count the pull of
// the second term, A[i][j]·π[i]·(Z·first/π)[j], and shortens any step that overshoots.
func (l *Latent) maximizeStationary(next []float64, held []bool, stats []float64) {
	p, k := l.Transition, len(l.States)
	current, first, moves := In(next, p.Span), In(stats, l.first), In(stats, l.moves)
	held = In(held, p.Span)
	objective := func(transition []float64) (sum float64) {
		start, _ := stationary(transition, k)
		for i, count := range first {
			sum += count * math.Log(start[i])
		}
		for i, count := range moves {
			if !held[i] {
				sum += (count + p.Smoothing) * math.Log(transition[i])
			}
		}
		return sum
	}
	best, counts, pull := objective(current), make([]float64, k), mat.NewVecDense(k, nil)
	for range 20 {
		start, inverse := stationary(current, k)
		pull.MulVec(inverse, mat.NewVecDense(k, floats.DivTo(counts, first, start)))
		least, trial := mat.Min(pull), slices.Clone(current)
		for i := range k {
			for j := range k {
				counts[j] = moves[i*k+j] + current[i*k+j]*start[i]*(pull.AtVec(j)-least)
			}
			emissions.MaximizeSimplex(trial[i*k:][:k], held[i*k:][:k], counts, p.Smoothing)
		}
		value := objective(trial)
		for halvings := 0; value < best && halvings < 8; halvings++ {
			floats.Add(trial, current)
			floats.Scale(0.5, trial)
			value = objective(trial)
		}
		if !(value > best) {
			return
		}
		copy(current, trial)
		if value-best < 1e-6 {
			return
		}
		best = value
	}
}
