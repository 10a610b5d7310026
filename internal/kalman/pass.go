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

// segment is consecutive rows of a page that share a step.
type segment struct {
	from, to int
	*step
}

// worker runs one batch at a time, a page of rows at a time. The columns of its matrices run over
// the page's rows and, within each row, over the batch's sequences.
type worker struct {
	*Pass
	Batch
	tally *Tally
	reflector
	moments

	lanes, first int // the number of sequences, and the page's first row
	weights      []float64
	weight       float64 // their sum

	// steps are kept between batches, which mostly begin with the same ones.
	steps    []*step
	segments []segment
	root     []float64
	present  []bool
	saved    []float64 // the means and the root at the start of each page

	innovations, regressors kernel.Matrix
	means, shifts           kernel.Matrix // predicted states and smoothed z, with one row more than the page
	spread, before          []float64     // the roots of the covariances of smoothed z, at the next row and at this

	work, other, noise kernel.Matrix
	vectors            [4][]float64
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
	for _, t := range w.steps {
		if !t.valid {
			break
		}
		t.valid = false
	}
	d, sensors := p.size()
	for i := range w.vectors {
		w.vectors[i] = resize(w.vectors[i], max(d, sensors))
	}
	if p.Statistics {
		w.tally.Statistics = w.moments.start(p.System)
	}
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

// run filters page by page, and then smooths from the last page back, filtering each again.
func (w *worker) run(ctx context.Context) error {
	w.begin()
	rows := min(max(w.PageRows()/w.lanes, 16), w.Length)
	d, _ := w.size()
	w.means.Resize(d, (rows+1)*w.lanes)
	w.shifts.Resize(d, (rows+1)*w.lanes)
	for i, mean := range w.Mean {
		fill(w.at(w.means, 0, 1).Row(i), mean)
	}
	for w.first = 0; ; w.first += rows {
		if w.smoothing() {
			w.save()
		}
		w.filter(min(rows, w.Length-w.first), true)
		if err := w.pause(ctx); err != nil {
			return err
		}
		if w.first+rows >= w.Length {
			break
		}
		w.at(w.means, 0, 1).CopyFrom(w.at(w.means, rows, rows+1))
	}
	if !w.smoothing() {
		return nil
	}
	w.at(w.shifts, w.Length-w.first, w.Length-w.first+1).Fill(0)
	for w.smooth(); w.first > 0; w.smooth() {
		if err := w.pause(ctx); err != nil {
			return err
		}
		w.first -= rows
		w.at(w.shifts, rows, rows+1).CopyFrom(w.at(w.shifts, 0, 1))
		w.restore(w.first / rows)
		w.filter(rows, false)
	}
	return nil
}

func (w *worker) begin() {
	d, _ := w.size()
	w.lanes, w.saved, w.weights = len(w.Starts), w.saved[:0], w.weights[:0]
	for _, start := range w.Starts {
		if w.Weights == nil {
			w.weights = append(w.weights, 1)
			continue
		}
		// Rows that come before any observation may have no weight.
		w.weights = append(w.weights, w.Weights[start+w.Length-1])
	}
	w.weight = kernel.Sum(w.weights)
	w.root, w.spread = append(w.root[:0], w.InitialRoot.Data...), resize(w.spread, d*d)
	clear(w.spread)
	for i := range d {
		w.spread[i*d+i] = 1
	}
}

func (w *worker) pause(ctx context.Context) error {
	const evictionRows = 1 << 16
	if (w.Starts[0]+w.first)%evictionRows < min(w.PageRows(), w.Length) {
		w.Evict()
	}
	return ctx.Err()
}

func (w *worker) save() {
	for i := range w.means.Rows {
		w.saved = append(w.saved, w.means.Row(i)[:w.lanes]...)
	}
	w.saved = append(w.saved, w.root...)
}

func (w *worker) restore(page int) {
	d := w.means.Rows
	saved := w.saved[page*d*(w.lanes+d):]
	w.at(w.means, 0, 1).CopyFrom(kernel.Dense(saved[:d*w.lanes], d, w.lanes))
	copy(w.root, saved[d*w.lanes:])
}

// at returns the columns of a page's rows from ≤ t < to.
func (w *worker) at(m kernel.Matrix, from, to int) kernel.Matrix {
	return m.ColRange(from*w.lanes, to*w.lanes)
}

// counts reports whether a segment adds to the results.
func (w *worker) counts(s segment) bool { return w.From <= w.first+s.from && w.first+s.from < w.To }

// boundary returns the belief to be kept at a row of the page, or nil.
func (w *worker) boundary(t int) *Belief {
	switch t += w.first; {
	case t == w.From && t > 0:
		return &w.tally.Head
	case t == w.To:
		return &w.tally.Tail
	}
	return nil
}

func fill(dst []float64, value float64) {
	for i := range dst {
		dst[i] = value
	}
}

// getColumn copies column j of m to the start of dst, and returns that part.
func getColumn(dst []float64, m *kernel.Matrix, j int) []float64 {
	dst = resize(dst, m.Rows)
	for i := range dst {
		dst[i] = m.Data[i*m.Stride+j]
	}
	return dst
}

func setColumn(m *kernel.Matrix, j int, values []float64) {
	for i, value := range values {
		m.Data[i*m.Stride+j] = value
	}
}
