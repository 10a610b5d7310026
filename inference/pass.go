package inference

import (
	"context"
	"math"
	"slices"
	"sync"

	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/internal/kernel"
)

// pass is one query of one chain over the data.
type pass struct {
	*chain
	Query
	data    *graph.Data
	threads int
	longest int // sequence
	lanes   int
	// watchBrim says that stays could outlast the trellis.
	watchBrim bool
}

// tally is what some rows add up to.
type tally struct {
	logLikelihood float64
	impossible    int       // the first such row, or noRow
	brim          float64   // the expected rows in the trellis's Brim
	vector        []float64 // laid out by the chain; empty unless statistics are wanted
}

const noRow = math.MaxInt

var tallies = sync.Pool{New: func() any { return new(tally) }}

func (p *pass) newTally() *tally {
	t := tallies.Get().(*tally)
	p.reset(t)
	return t
}

func (p *pass) reset(t *tally) {
	*t = tally{impossible: noRow, vector: t.vector[:0]}
	if p.Statistics != nil {
		t.vector = grow(t.vector, p.size)
		clear(t.vector)
	}
}

func (t *tally) add(other *tally) {
	t.logLikelihood += other.logLikelihood
	t.impossible = min(t.impossible, other.impossible)
	t.brim += other.brim
	kernel.AddScaled(t.vector, 1, other.vector)
}

// runDiscrete makes a pass, and reports whether the trellis proved too shallow for it.
func (e *Evaluator) runDiscrete(ctx context.Context, c *chain, q Query, longest int) (score Score, brimming bool, err error) {
	w := workers.Get().(*worker)
	defer w.release()
	p := &w.pass // so that a small job allocates nothing
	*p = pass{chain: c, Query: q, data: e.Data, threads: e.Threads, longest: longest, watchBrim: c.Depth < longest && len(c.Brim) > 0}
	if c.Graph.Engine == graph.DiscreteChain {
		p.lanes = p.chooseLanes()
	}
	total := p.newTally()
	defer tallies.Put(total)
	switch {
	case c.Graph.Engine == graph.IndependentRows:
		err = p.independent(ctx, w, total)
	case p.lanes == 1:
		err = w.inOrder(ctx, p, []graph.Span{{To: e.Data.Rows()}}, total)
	default:
		if e.cuts == nil {
			e.cuts = new(cuts)
		}
		err = e.cuts.run(ctx, p, total)
	}
	switch {
	case err != nil:
		return score, false, err
	case total.impossible != noRow:
		return Score{LogLikelihood: math.Inf(-1), Impossible: total.impossible, mustStop: slices.Contains(c.chances.stop, 0)}, false, nil
	case total.brim > 1e-10:
		return score, true, nil
	case q.Statistics != nil:
		err = c.statistics(q.Statistics, total.vector)
	}
	return Score{LogLikelihood: total.logLikelihood}, false, err
}

// worker is one thread's memory.
type worker struct {
	pass         pass
	main, margin sweep
	rows         rowSweep
	checkpoints  []kernel.Matrix
	pieces       []graph.Span
}

var workers = sync.Pool{New: func() any { return new(worker) }}

func (w *worker) release() {
	w.main.release()
	w.margin.release()
	w.rows.release()
	w.pass = pass{}
	workers.Put(w)
}

// each runs n tasks on the pass's threads, and adds their tallies to total in order.
func (p *pass) each(ctx context.Context, n int, total *tally, task func(w *worker, i int, t *tally) error) error {
	threads := p.threads
	if p.remote && threads > 1 {
		threads++ // one thread is always waiting for an answer
	}
	var mutex sync.Mutex
	turn := sync.NewCond(&mutex)
	finished, merged, failed := make([]*tally, n), 0, false
	return parallel(ctx, threads, n, func(i int) error {
		mutex.Lock()
		for i > merged+4*threads && !failed { // finished tallies must not pile up behind a slow one
			turn.Wait()
		}
		mutex.Unlock()
		w, t := workers.Get().(*worker), p.newTally()
		err := task(w, i, t)
		w.release()
		mutex.Lock()
		defer mutex.Unlock()
		failed = failed || err != nil
		for finished[i] = t; merged < n && finished[merged] != nil; merged++ {
			total.add(finished[merged])
			tallies.Put(finished[merged])
		}
		turn.Broadcast()
		return err
	})
}
