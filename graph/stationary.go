package graph

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/hmmrun/hmmrun/emissions"
	"github.com/hmmrun/hmmrun/specs"
)

// Start returns the distribution of a latent's first state.
func (l *Latent) Start(params []float64) []float64 {
	if l.Initial != nil {
		return In(params, l.Initial.Span)
	}
	start, _ := stationary(In(params, l.Transition.Span), len(l.States))
	return start
}

// checkStationary reports a chain that has no one long-run distribution.
func (b *block) checkStationary(l *Latent, declared *specs.Latent) {
	k := len(l.States)
	if len(l.Given) > 0 || l.Switch != nil || l.Terminal != nil || b.body.Get("topology") != nil || declared.Duration != nil {
		b.invalid("initial", "A chain with given, inputs, terminal, topology or a duration has no one stationary distribution to start from.")
		return
	}
	// There is one if some state can be reached from all. Searching backward from each state
	// not yet found, only the last search can have begun at such a state.
	leadsTo := func(state int, found []bool) {
		found[state] = true
		for queue := []int{state}; len(queue) > 0; queue = queue[1:] {
			for from := range k {
				if !found[from] && !b.graph.forbids(l.Transition.From+from*k+queue[0]) {
					found[from], queue = true, append(queue, from)
				}
			}
		}
	}
	last, found := 0, make([]bool, k)
	for state := range k {
		if !found[state] {
			last = state
			leadsTo(state, found)
		}
	}
	clear(found)
	leadsTo(last, found)
	if apart := slices.Index(found, false); apart >= 0 {
		b.invalid("initial", "The zeros in transition keep the states %q and %q apart for ever, so the chain has no one stationary distribution.",
			l.States[apart], l.States[last])
	}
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
