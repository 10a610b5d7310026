package inference

import (
	"container/heap"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/internal/kernel"
)

// MaxRanked is the most values that a search for best paths keeps: rows times paths, and, within
// one sequence, rows times states.
const MaxRanked = 1 << 27

// Ranked holds, for one rank, each sequence's path of that rank.
type Ranked struct {
	Path [][]uint16 // as in Query
	// LogProbabilities are of each sequence's path and its data; NaN where it has too few paths.
	LogProbabilities []float64
}

// BestPaths returns each sequence's n most probable paths, best first, or all that it has.
// Any two differ in some latent's state at some row.
func (m *Model) BestPaths(ctx context.Context, data *graph.Data, n int) ([]Ranked, error) {
	if n > MaxRanked/data.Rows()/len(m.Graph.Latents) {
		return nil, fmt.Errorf("%d paths through %d rows are more than the limit of %d states in all; ask for fewer", n, data.Rows(), MaxRanked)
	}
	stepper, err := m.NewStepper()
	if err != nil {
		return nil, err
	}
	r := &ranker{Stepper: stepper, data: data, n: n, level: stepper.shallowest}
	for r.level.Depth < min(m.depth, data.Longest()) {
		if err := r.deepen(); err != nil {
			return nil, err
		}
	}
	for sequence := 0; sequence < data.Sequences(); {
		brimmed, err := r.rank(ctx, sequence)
		if err == nil && brimmed {
			err = r.deepen()
		} else {
			sequence++
		}
		if err != nil {
			return nil, err
		}
	}
	return r.ranked, nil
}

// ranker finds best paths by splitting the set of all paths (Lawler, 1972). A forward sweep gives
// the best way into each state. A path is then traced back from the end, and at each row every
// other turn that it could take is the best of a set of its own, with a known score. The best of
// those is the next path. So each path costs one backward sweep, and none is found twice.
type ranker struct {
	*Stepper
	data   *graph.Data
	n      int
	level  *level
	ranked []Ranked

	loaded, rows graph.Span
	ahead        kernel.Matrix // [row][state]: the best path into it, less a shift for each row
	turns        turns
	floor        float64 // that a turn must beat to be worth keeping
	behind, kept []weighted
	merged       []weighted
	places       []int32 // in the list that is being merged, plus one
}

// turn is the best of the paths that follow a ranked one back to a row, and there differ from it.
type turn struct {
	score       float64
	parent, row int
	kind        int32
}

func (r *ranker) deepen() error {
	err := r.level.deepen()
	if err == nil {
		r.level = r.level.next
	}
	return err
}

// rank finds one sequence's paths. It gives up if one has a stay that outlasts the trellis.
func (r *ranker) rank(ctx context.Context, sequence int) (brimmed bool, err error) {
	r.rows = r.data.Sequence(sequence)
	if err := r.loadRows(); err != nil {
		return false, err
	}
	score, err := r.forward(ctx)
	if err != nil {
		return false, err
	}
	for _, ranked := range r.ranked {
		ranked.LogProbabilities[sequence] = math.NaN()
	}
	r.turns, r.floor = append(r.turns[:0], turn{score: score, row: r.rows.To}), math.Inf(-1)
	for rank := 0; rank < r.n && len(r.turns) > 0 && ctx.Err() == nil; rank++ {
		next := heap.Pop(&r.turns).(turn)
		if rank == len(r.ranked) {
			r.addRank()
		}
		r.ranked[rank].LogProbabilities[sequence] = next.score
		if r.trace(rank, next) && r.level.Depth < r.rows.Len() {
			return true, nil
		}
	}
	return false, ctx.Err()
}

func (r *ranker) addRank() {
	ranked := Ranked{LogProbabilities: slices.Repeat([]float64{math.NaN()}, r.data.Sequences())}
	for range r.Graph.Latents {
		ranked.Path = append(ranked.Path, make([]uint16, r.data.Rows()))
	}
	r.ranked = append(r.ranked, ranked)
}

// loadRows scores the sequence, with the short ones after it, unless that has been done.
func (r *ranker) loadRows() error {
	width := r.level.States
	for _, f := range r.Graph.Factors {
		width += f.States
	}
	if r.rows.Len() > MaxRanked/width {
		return fmt.Errorf("%s: ranking the paths of this sequence keeps %d values for each of its %d rows, and the limit is %d in all; "+
			"decode it without --best, or in shorter sequences", r.data.Locate(r.rows.From), width, r.rows.Len(), MaxRanked)
	}
	if r.rows.To <= r.loaded.To {
		return nil
	}
	r.loaded = graph.Span{From: r.rows.From, To: max(r.rows.To, min(r.rows.From+r.BlockRows(), r.data.Rows()))}
	defer r.data.Evict()
	return r.Load(r.data, r.loaded)
}

// forward fills ahead, and returns the best path's score.
func (r *ranker) forward(ctx context.Context) (score float64, err error) {
	l, terms := r.level, r.level.logs()
	r.ahead = kernel.Dense(grow(r.ahead.Data, r.rows.Len()*l.States), r.rows.Len(), l.States)
	for t := range r.rows.Len() {
		here := r.ahead.Row(t)
		if t == 0 || len(l.Stages) == 0 {
			copy(here, terms.start)
		} else {
			copy(here, r.maximize(r.ahead.Row(t-1)))
		}
		for factor := range r.Graph.Factors {
			score += r.addScores(here, l, factor, r.rows.From+t)
		}
		top := math.Inf(-1)
		for state, value := range here {
			if t == r.rows.Len()-1 {
				value += r.stop(int32(state))
			}
			top = max(top, value)
		}
		if math.IsInf(top, -1) {
			return 0, &ImpossibleError{Where: r.data.Locate(r.rows.From + t)}
		}
		for state := range here {
			here[state] -= top
		}
		if score += top; t%1024 == 0 && ctx.Err() != nil {
			return 0, ctx.Err()
		}
	}
	return score, nil
}

func (r *ranker) stop(state int32) float64 {
	if stop := r.level.logs().stop; stop != nil && !r.data.Unfinished {
		return stop[state]
	}
	return 0
}

// maximize returns the best way into each state of the next row.
func (r *ranker) maximize(message []float64) []float64 {
	for i := range r.level.Stages {
		next := r.buffer(i%2, r.level.Stages[i].To)
		if stage := &r.level.logs().stages[i]; stage.dense {
			kernel.MaxPlus(asRow(next), asRow(message), stage.back)
		} else {
			kernel.SparseMaxPlus(asColumn(next), &stage.sparse, asColumn(message))
		}
		message = next
	}
	return message
}
