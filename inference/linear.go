package inference

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/internal/kalman"
	"github.com/hmmrun/hmmrun/internal/kernel"
)

const (
	linearLanes  = 64  // sequences side by side
	linearMargin = 256 // rows by which a piece of a long sequence overlaps each neighbour
	linearWave   = 64  // tasks whose results are held at once
)

// runLinear makes a pass with the Kalman smoother. A long sequence is cut into overlapping pieces,
// which is exact if the chain forgets where a piece began and ended. If not, it is run whole.
func (e *Evaluator) runLinear(ctx context.Context, m *Model, q Query) (Score, error) {
	if q.Path != nil {
		return Score{}, errors.New("a linear latent has no discrete path; its best path is the smoothed mean")
	}
	d := e.Data
	p := &kalman.Pass{
		System: m.system, Columns: d.Columns, Gaps: d.Gaps, Weights: d.Weights, Evict: d.Evict,
		Statistics: q.Statistics != nil, RowScores: q.RowScores,
	}
	if q.Marginals != nil {
		p.Marginals = q.Marginals[0]
	}
	total, err := e.runTasks(ctx, p, linearTasks(p, d, true))
	if errors.Is(err, errRemembers) {
		total, err = e.runTasks(ctx, p, linearTasks(p, d, false))
	}
	if err != nil {
		return Score{}, err
	}
	kernel.AddScaled(q.Statistics, 1, total.Statistics)
	return Score{LogLikelihood: total.LogLikelihood}, nil
}

var errRemembers = errors.New("neighbouring pieces of a sequence disagree")

// runTasks adds up the tasks in order. The first wave is short, so that a failed cut costs little.
func (e *Evaluator) runTasks(ctx context.Context, p *kalman.Pass, tasks [][]kalman.Batch) (*kalman.Tally, error) {
	var total *kalman.Tally
	for size := 4; len(tasks) > 0; size = linearWave {
		tallies := make([]*kalman.Tally, min(size, len(tasks)))
		err := parallel(ctx, e.Threads, len(tallies), func(i int) (err error) {
			tallies[i], err = p.Run(ctx, tasks[i])
			if errors.Is(err, kalman.ErrOverflow) && tasks[i][0].From > 0 {
				return errRemembers
			}
			return err
		})
		if err != nil {
			return nil, err
		}
		for i, tally := range tallies {
			if total == nil {
				total = tally
				continue
			}
			if tasks[i][0].From > 0 && !total.Tail.Agrees(&tally.Head) {
				return nil, errRemembers
			}
			total.LogLikelihood, total.Tail = total.LogLikelihood+tally.LogLikelihood, tally.Tail
			kernel.AddScaled(total.Statistics, 1, tally.Statistics)
		}
		tasks = tasks[len(tallies):]
	}
	return total, nil
}

// linearTasks shares the sequences out, about a page of rows to a task. Those of one length
// without gaps run side by side.
func linearTasks(p *kalman.Pass, d *graph.Data, cutting bool) (tasks [][]kalman.Batch) {
	page := p.PageRows()
	var whole, broken []graph.Span
	for i := range d.Sequences() {
		switch rows := d.Sequence(i); {
		case cutting && rows.Len() > 2*page && page >= 8*linearMargin:
			tasks = append(tasks, linearPieces(rows, page-2*linearMargin)...)
		case rows.Len() > page || p.HasGaps(rows.From, rows.To):
			broken = append(broken, rows)
		case rows.Len() > 0:
			whole = append(whole, rows)
		}
	}
	slices.SortStableFunc(whole, func(a, b graph.Span) int { return cmp.Compare(a.Len(), b.Len()) })
	room := 0
	for i, rows := range slices.Concat(whole, broken) {
		if room <= 0 {
			tasks, room = append(tasks, nil), page
		}
		room -= rows.Len()
		task := &tasks[len(tasks)-1]
		if n := len(*task); n > 0 && i < len(whole) {
			if last := &(*task)[n-1]; last.Length == rows.Len() && len(last.Starts) < min(linearLanes, page/last.Length) {
				last.Starts = append(last.Starts, rows.From)
				continue
			}
		}
		*task = append(*task, kalman.Batch{Starts: []int{rows.From}, Length: rows.Len(), To: rows.Len()})
	}
	return tasks
}

func linearPieces(rows graph.Span, length int) (tasks [][]kalman.Batch) {
	for from := rows.From; from < rows.To; from += length {
		to := min(from+length, rows.To)
		start, end := max(from-linearMargin, rows.From), min(to+linearMargin, rows.To)
		tasks = append(tasks, []kalman.Batch{{Starts: []int{start}, Length: end - start, From: from - start, To: to - start}})
	}
	return tasks
}
