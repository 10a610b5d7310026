package kalman

import (
	"context"
	"math"
	"slices"
	"sync"

	"github.com/hmmrun/hmmrun/internal/kernel"
)

// Pass is one query of a system over some data.
type Pass struct {
	*System
	Columns [][]float64
	Gaps    []bool    // whether each column has a missing cell
	Weights []float64 // of each row, the same within a sequence; nil means 1
	// Evict is called now and then, to let go of the rows read so far.
	Evict func()

	// Statistics asks for the moments of each law; see moments.
	Statistics bool
	// RowScores, if set, receives each row's log-likelihood given the rows before it.
	RowScores []float64
	// Marginals, if it has rows, receives the smoothed means and then standard deviations, by row.
	Marginals kernel.Matrix

	unsettled bool // no step is shared between rows; tests compare with this
}

func (p *Pass) smoothing() bool { return p.Statistics || p.Marginals.Rows > 0 }

// Batch is sequences of one length that run side by side. If there are several, none has a gap.
type Batch struct {
	Starts []int // the first row of each
	Length int
	// From and To are the rows, counted from each start, that add to the results.
	// The others only lead up to them.
	From, To int
}

// Tally is what some batches add up to.
type Tally struct {
	LogLikelihood float64
	Statistics    []float64
	// Head and Tail hold what was known at the last batch's From and To.
	Head, Tail Belief
}

// Belief is the state at one row: mean + root·z, where z is standard normal given the rows before,
// and has the mean shift and the root spread given all rows.
type Belief struct{ mean, root, shift, spread []float64 }

// Agrees reports whether two beliefs differ only by rounding.
func (b *Belief) Agrees(other *Belief) bool {
	const tolerance = 1e-11
	d := len(b.mean)
	for i, mean := range b.mean {
		if !(math.Abs(mean-other.mean[i]) <= tolerance*b.root[i*d+i]+1e-15*math.Abs(mean)) {
			return false
		}
	}
	for i, shift := range b.shift {
		if !(math.Abs(shift-other.shift[i]) <= tolerance+1e-15*math.Abs(b.mean[i]/b.root[i*d+i])) {
			return false
		}
	}
	return near(b.root, other.root, d, tolerance) && (len(b.shift) == 0 || near(b.spread, other.spread, d, tolerance))
}

// tile is how many columns are worked on at once, so that they stay in the cache.
const tile = 512

// PageRows returns how many rows are smoothed without being filtered twice.
func (s *System) PageRows() int {
	d, p := s.size()
	return min(max(1<<22/((3*d+p)*(2*d+2*p)), 16), 1<<13)
}

// HasGaps reports whether the rows from ≤ i < to lack a cell that the system reads.
func (p *Pass) HasGaps(from, to int) bool {
	lacks := func(column int) bool {
		return p.Gaps[column] && slices.ContainsFunc(p.Columns[column][from:to], math.IsNaN)
	}
	return slices.ContainsFunc(p.Nodes, func(n Node) bool {
		return slices.ContainsFunc(n.Sensors, lacks) || slices.ContainsFunc(n.Regressors, lacks)
	})
}

var workers = sync.Pool{New: func() any { return new(worker) }}

// Run adds up the results of some batches. It may be called from several goroutines.
func (p *Pass) Run(ctx context.Context, batches []Batch) (*Tally, error) {
	w := workers.Get().(*worker)
	defer func() {
		w.Pass, w.tally = nil, nil
		workers.Put(w)
	}()
	w.Pass, w.tally = p, new(Tally)
	w.prepare()
	for _, w.Batch = range batches {
		if err := w.run(ctx); err != nil {
			return nil, err
		}
	}
	if p.Statistics {
		w.flush()
	}
	if total := w.tally.LogLikelihood; math.IsNaN(total) || math.IsInf(total, 0) {
		return nil, ErrOverflow
	}
	return w.tally, nil
}
