package inference

import (
	"context"
	"math"

	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/internal/kernel"
)

// rowSweep is the memory of the engine for independent rows.
type rowSweep struct {
	evidence
	posterior, vectors kernel.Matrix
	best               []int
}

// tileRows returns how many rows are worked on at once, so as to stay in cache.
func (c *chain) tileRows() int {
	if c.States <= 8 {
		return 512
	}
	return 256
}

func (p *pass) independent(ctx context.Context, w *worker, total *tally) error {
	rows, length := p.data.Rows(), max(1<<13, p.callRows())
	if rows <= length {
		return w.rows.run(p, graph.Span{To: rows}, total)
	}
	return p.each(ctx, (rows+length-1)/length, total, func(w *worker, i int, t *tally) error {
		return w.rows.run(p, graph.Span{From: i * length, To: min((i+1)*length, rows)}, t)
	})
}

func (s *rowSweep) run(p *pass, rows graph.Span, t *tally) error {
	s.chain = p.chain
	if err := s.load(p.data, rows.Len(), func(dst, column []float64) { copy(dst, graph.In(column, rows)) }); err != nil {
		return err
	}
	for from := rows.From; from < rows.To; from += p.tileRows() {
		if err := s.tile(p, graph.Span{From: from, To: min(from+p.tileRows(), rows.To)}, from-rows.From, t); err != nil {
			return err
		}
	}
	if p.data.Evict(); p.Statistics == nil {
		return nil
	}
	return s.flush(t.vector)
}

// tile answers the query for rows that were loaded at an offset.
func (s *rowSweep) tile(p *pass, rows graph.Span, offset int, t *tally) error {
	n := rows.Len()
	s.posterior.Resize(s.States, n)
	logs := s.posterior.RowRange(0, s.Classes)
	if err := s.score(logs, offset); err != nil {
		return err
	}
	kernel.Shift(s.posterior, s.byState(logs), 1, s.logs().start)
	s.vectors.Resize(2, n)
	scores, sums := s.vectors.Row(0), s.vectors.Row(1)
	if p.Path != nil {
		s.best = grow(s.best, n)
		kernel.ArgMax(s.best, scores, s.posterior)
		for latent, path := range p.Path {
			for j, state := range s.best {
				path[rows.From+j] = uint16(s.Values[latent][state])
			}
		}
	} else {
		kernel.ExpShifted(s.posterior, scores)
		kernel.Normalize(s.posterior, sums)
		kernel.Log(sums, sums)
		kernel.AddScaled(scores, 1, sums)
	}
	var weights []float64
	if p.data.Weights != nil {
		weights = graph.In(p.data.Weights, rows)
	}
	t.addScores(scores, weights, func(j int) int { return rows.From + j })
	if p.RowScores != nil {
		copy(graph.In(p.RowScores, rows), scores)
	}
	for latent, marginals := range p.Marginals {
		marginals.ColRange(rows.From, rows.To).CopyFrom(s.marginalize(s.posterior, latent))
	}
	if p.Statistics == nil {
		return nil
	}
	if weights != nil {
		kernel.ScaleColumns(s.posterior, s.posterior, weights)
	}
	return s.accumulate(t.vector, s.posterior, offset)
}

// addScores adds rows' log-likelihoods, by weights that may be nil. It turns the kernels' stand-in
// for an impossible row into -Inf, and notes the first such row.
func (t *tally) addScores(scores, weights []float64, row func(j int) int) {
	sum := kernel.Sum(scores)
	if !(sum > kernel.Lowest/2) {
		for j, score := range scores {
			if !(score > kernel.Lowest/2) {
				scores[j], t.impossible = math.Inf(-1), min(t.impossible, row(j))
			}
		}
	}
	if weights != nil {
		sum = kernel.Dot(scores, weights)
	}
	t.logLikelihood += sum
}
