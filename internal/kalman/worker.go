package kalman

import (
	"context"

	"github.com/hmmrun/hmmrun/internal/kernel"
)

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

// prepare readies a worker for a new system.
func (w *worker) prepare() {
	for _, t := range w.steps {
		if !t.valid {
			break
		}
		t.valid = false
	}
	d, sensors := w.size()
	for i := range w.vectors {
		w.vectors[i] = resize(w.vectors[i], max(d, sensors))
	}
	if w.Statistics {
		w.tally.Statistics = w.start(w.System)
	}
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
