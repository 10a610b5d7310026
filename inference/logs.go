package inference

import (
	"math"

	"github.com/hmmrun/hmmrun/internal/kernel"
)

// These are the kernels of a logarithmic sweep, which has one lane.

// logAdd returns log(e^a + e^b).
func logAdd(a, b float64) float64 {
	if a < b {
		a, b = b, a
	}
	if b-a > -40 { // false if either is -Inf
		return a + math.Log1p(math.Exp(b-a))
	}
	return a
}

func (s *sweep) propagateLogs(dst, src kernel.Matrix, stage int, backward bool) {
	dst.Fill(math.Inf(-1))
	for _, edge := range s.Stages[stage].Edges {
		from, to := int(edge.From), int(edge.To)
		if backward {
			from, to = to, from
		}
		for j, value := range src.Row(from) {
			dst.Set(to, j, logAdd(dst.At(to, j), value+s.terms.weights[edge.Weight]))
		}
	}
}

// absorbLogs is kernel.Absorb. After an impossible row it carries on from no knowledge.
func absorbLogs(message, logLikelihood kernel.Matrix, sums []float64) {
	sum := math.Inf(-1)
	for state := range message.Rows {
		message.Set(state, 0, message.At(state, 0)+logLikelihood.At(state, 0))
		sum = logAdd(sum, message.At(state, 0))
	}
	for state := range message.Rows {
		message.Set(state, 0, message.At(state, 0)-sum)
	}
	if sums[0] = max(sum, kernel.Lowest); math.IsInf(sum, -1) {
		message.Fill(0)
	}
}

// smoothLogs is kernel.Smooth. It leaves the posterior as plain chances.
func smoothLogs(here, message, filtered, logLikelihood kernel.Matrix, sum float64) {
	for state := range here.Rows {
		beta := here.At(state, 0)
		message.Set(state, 0, beta+(logLikelihood.At(state, 0)-sum))
		here.Set(state, 0, math.Exp(min(beta+filtered.At(state, 0), 0)))
	}
}

func enterLogs(here, filtered, behind kernel.Matrix) {
	sum := kernel.Lowest
	for state := range here.Rows {
		sum = logAdd(sum, filtered.At(state, 0)+behind.At(state, 0))
	}
	for state := range here.Rows {
		here.Set(state, 0, behind.At(state, 0)-sum)
	}
}

func (s *sweep) countMovesInLogs(vector []float64, stage int, source, back kernel.Matrix, weights []float64) {
	s.scores.Resize(1, source.Cols)
	terms := s.scores.Row(0)
	for e, edge := range s.Stages[stage].Edges {
		if edge.Weight == 0 || s.weights[edge.Weight] < kernel.Tiny {
			continue
		}
		copy(terms, source.Row(int(edge.From)))
		kernel.AddScaled(terms, 1, back.Row(int(edge.To)))
		kernel.Exp(terms, terms)
		if weights != nil {
			kernel.Mul(terms, terms, weights)
		}
		vector[s.sum(stage, e)] += kernel.Sum(terms)
	}
}
