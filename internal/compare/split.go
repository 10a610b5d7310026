package compare

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/inference"
	"github.com/hmmrun/hmmrun/internal/job"
)

// manySequences is the number from which whole sequences are held out.
const manySequences = 10

// HeldOut is the score of rows that the fits did not see.
type HeldOut struct {
	LogLikelihood float64 `json:"log_likelihood"`
	Observations  float64 `json:"observations"`
}

// fold is one division of the rows.
type fold struct {
	train []graph.Span
	// test holds the rows to score, each within one sequence, whose earlier rows are given.
	test []graph.Span
	// forward says that sequences are cut short, so none is seen to stop.
	forward bool
}

// split divides the rows as the options ask, and says how in words.
func split(d *graph.Data, o Options) (folds []fold, how string, err error) {
	n := d.Sequences()
	sequences, each := "each sequence", share(n, o.Holdout)
	if n == 1 {
		sequences = "the rows"
	}
	switch {
	case o.Folds > 0 && n >= max(manySequences, o.Folds):
		for i := range o.Folds {
			folds = append(folds, bySequence(d, o.Seed, i*n/o.Folds, (i+1)*n/o.Folds))
		}
		how = fmt.Sprintf("all %d sequences, in %d random folds", n, o.Folds)
	case o.Folds > 0:
		for i := range o.Folds {
			folds = append(folds, forward(d, func(rows int) (int, int) {
				later := rows / 2
				return rows - later + i*later/o.Folds, rows - later + (i+1)*later/o.Folds
			}))
		}
		how = fmt.Sprintf("the later half of %s in %d folds, each given the rows before it", sequences, o.Folds)
	case n >= manySequences && each > 0:
		folds = []fold{bySequence(d, o.Seed, 0, each)}
		how = fmt.Sprintf("%d of the %d sequences, chosen at random", each, n)
	case o.Holdout > 0:
		folds = []fold{forward(d, func(rows int) (int, int) { return rows - share(rows, o.Holdout), rows })}
		how = fmt.Sprintf("the last %.4g%% of %s, given the rows before", 100*o.Holdout, sequences)
	}
	for _, f := range folds {
		if len(f.test) == 0 {
			return nil, "", fmt.Errorf("there are too few rows to hold out %s; use a larger share, or fewer folds", how)
		}
	}
	return folds, how, nil
}

// share returns ⌊fraction·n⌋, as in decimal arithmetic, leaving at least one over.
func share(n int, fraction float64) int { return min(int(fraction*float64(n)*(1+1e-12)), n-1) }

// bySequence tests the sequences whose places in a shuffle lie in from ≤ place < to.
func bySequence(d *graph.Data, seed uint64, from, to int) (f fold) {
	for i, place := range rand.New(rand.NewPCG(seed, 0)).Perm(d.Sequences()) {
		if from <= place && place < to {
			f.test = append(f.test, d.Sequence(i))
		} else {
			f.train = append(f.train, d.Sequence(i))
		}
	}
	return f
}

// forward tests a stretch of each sequence, and trains on what comes before it.
func forward(d *graph.Data, stretch func(rows int) (from, to int)) fold {
	f := fold{forward: true}
	for i := range d.Sequences() {
		start := d.Starts[i]
		from, to := stretch(d.Sequence(i).Len())
		f.train = append(f.train, graph.Span{From: start, To: start + from})
		if to > from {
			f.test = append(f.test, graph.Span{From: start + from, To: start + to})
		}
	}
	return f
}

// score fits a problem afresh to the fold's training rows, and scores its test rows.
func (f fold) score(ctx context.Context, whole *job.Problem, solve Solver) (HeldOut, error) {
	g := whole.Graph
	if whole.Model.Declared.Result != nil && g.FreeParameters() > 0 {
		return HeldOut{}, errors.New("it starts from an earlier fit, which may have seen those rows; compare the spec that it was fitted from")
	}
	training, err := whole.Keep(f.train, f.forward)
	if err != nil {
		return HeldOut{}, err
	}
	fitted, err := solve(ctx, training)
	if err != nil {
		return HeldOut{}, err
	}
	model, err := inference.NewModel(g, fitted.Fit.Params)
	if err != nil {
		return HeldOut{}, err
	}
	return f.predict(ctx, model, whole)
}

// predict scores each test row given the earlier rows of its sequence.
func (f fold) predict(ctx context.Context, model *inference.Model, whole *job.Problem) (held HeldOut, err error) {
	var upToTest []graph.Span
	for _, rows := range f.test {
		upToTest = append(upToTest, graph.Span{From: whole.Data.Starts[whole.Data.SequenceOf(rows.From)], To: rows.To})
	}
	d := whole.Data.Select(upToTest, 1)
	d.Unfinished = f.forward
	scores, evaluator := make([]float64, d.Rows()), inference.Evaluator{Data: d, Threads: whole.Threads}
	score, err := evaluator.Run(ctx, model, inference.Query{RowScores: scores})
	if err == nil {
		err = score.Err(d)
	}
	if err != nil {
		return held, err
	}
	for i, test := range f.test {
		rows := graph.Span{From: d.Starts[i+1] - test.Len(), To: d.Starts[i+1]}
		held.Observations += model.Graph.Observations(d, rows)
		for row := rows.From; row < rows.To; row++ {
			if d.Weights == nil {
				held.LogLikelihood += scores[row]
			} else if d.Weights[row] > 0 {
				held.LogLikelihood += d.Weights[row] * scores[row]
			}
		}
	}
	return held, nil
}
