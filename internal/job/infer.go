package job

import (
	"context"

	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/inference"
	"github.com/hmmrun/hmmrun/internal/kernel"
)

const inParts = "take the data in parts"

// Bound is a fitted model and the rows that it scores.
type Bound struct {
	*inference.Model
	inference.Evaluator

	env Environment
}

// Bind pairs a fitted model with data.
func (m *Model) Bind(data *Data) (b Bound, err error) {
	if b.Model, err = m.Ready(); err != nil {
		return b, err
	}
	b.Threads, b.env = m.Spec.Threads, m.Spec.Environment
	if b.Data, err = data.Bind(m.Graph); err != nil {
		return b, err
	}
	return b, b.Afford(0, "the model", "use fewer states")
}

// Afford makes room for a pass and for so many bytes of output at each row, on fewer threads if that helps.
func (b *Bound) Afford(rowBytes int, task, advice string) error {
	if b.env.Memory <= 0 {
		return nil
	}
	rows := b.Data.Rows()
	need := func(threads int) int64 {
		return int64(rows)*int64(rowBytes) + inference.PassMemory(b.Graph, rows, threads)
	}
	room := b.env.room(need(b.Threads))
	b.Threads = threadsWithin(room, b.Threads, need)
	return b.env.refusal(need(b.Threads), room, task, advice)
}

// Observations counts the scored rows with a cell present.
func (b *Bound) Observations() float64 {
	return b.Graph.Observations(b.Data, graph.Span{To: b.Data.Rows()})
}

// Score returns the log-likelihood of the data.
func (b *Bound) Score(ctx context.Context) (float64, error) {
	return b.answer(ctx, inference.Query{})
}

func (b *Bound) answer(ctx context.Context, q inference.Query) (float64, error) {
	score, err := b.Run(ctx, b.Model, q)
	if err != nil {
		return 0, err
	}
	return score.LogLikelihood, score.Err(b.Data)
}

// SequenceScores returns the unweighted log-likelihood of each of the table's sequences.
// It is -Inf for one that the model cannot produce.
func (m *Model) SequenceScores(ctx context.Context, data *Data) ([]float64, error) {
	b, err := m.Bind(data)
	if err != nil {
		return nil, err
	}
	if err := b.Afford(8, "scoring each sequence", inParts); err != nil {
		return nil, err
	}
	rows := make([]float64, b.Data.Rows())
	if _, err := b.Run(ctx, b.Model, inference.Query{RowScores: rows}); err != nil {
		return nil, err
	}
	scores, scored := make([]float64, len(data.Starts)-1), data.Map(m.Graph.Conditioned)
	for i := range scores {
		scores[i] = kernel.Sum(graph.In(rows, scored.Scored(i)))
	}
	return scores, nil
}

// Decoding is what the latents were at each scored row.
type Decoding struct {
	// Path holds each discrete latent's states along the most probable path.
	Path           [][]uint16
	LogProbability float64 // of that path and the data
	// Marginals are as in inference.Query. A linear latent has these, and no Path.
	Marginals     []kernel.Matrix
	LogLikelihood float64 // known only with Marginals
}

// Decode finds the most probable path and, if asked, each state's smoothed probability.
func (b *Bound) Decode(ctx context.Context, marginals bool) (d Decoding, err error) {
	discrete := b.Graph.Engine != graph.LinearGaussian
	rowBytes := 0
	for _, l := range b.Graph.Latents {
		if rowBytes += 2; marginals || !discrete {
			rowBytes += 8 * (len(l.States) + 2*l.Dimension)
		}
	}
	if err := b.Afford(rowBytes, "decoding", inParts); err != nil {
		return d, err
	}
	if discrete {
		for range b.Graph.Latents {
			d.Path = append(d.Path, make([]uint16, b.Data.Rows()))
		}
		if d.LogProbability, err = b.answer(ctx, inference.Query{Path: d.Path}); err != nil {
			return d, err
		}
	}
	if marginals || !discrete {
		var score inference.Score
		d.Marginals, score, err = b.Marginals(ctx, b.Model)
		d.LogLikelihood = score.LogLikelihood
	}
	return d, err
}
