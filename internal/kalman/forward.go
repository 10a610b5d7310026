package kalman

import (
	"math"
	"slices"

	"github.com/hmmrun/hmmrun/internal/kernel"
)

// filter runs forward over a page, from the first of w.means and from w.root.
func (w *worker) filter(rows int, scoring bool) {
	gaps := w.load(rows)
	w.segments = w.segments[:0]
	var current *step
	for t, made := 0, 0; t < rows; {
		if belief := w.boundary(t); belief != nil {
			belief.mean, belief.root = getColumn(belief.mean, &w.means, t*w.lanes), append(belief.root[:0], w.root...)
		}
		w.readGaps(t)
		if current == nil || !current.settled || w.unsettled || !slices.Equal(current.present, w.present) {
			if made == len(w.steps) {
				w.steps = append(w.steps, new(step))
			}
			current, made = w.steps[made], made+1
			w.make(current, w.System, w.root, w.present, w.smoothing())
			copy(w.root, current.next)
		}
		s := segment{t, t + 1, current}
		if current.settled && !w.unsettled {
			s.to = w.reach(t, rows, gaps)
		}
		w.predict(s)
		if scoring && w.counts(s) {
			w.score(s)
		}
		w.segments, t = append(w.segments, s), s.to
	}
}

// load sets a page's innovations to the sensors less their baseline, and reports whether any may be NaN.
func (w *worker) load(rows int) (gaps bool) {
	_, sensors := w.size()
	regressors := 0
	for _, node := range w.Nodes {
		regressors += len(node.Regressors)
	}
	w.innovations.Resize(sensors, rows*w.lanes)
	w.regressors.Resize(regressors, rows*w.lanes)
	sensors, regressors = 0, 0
	for _, node := range w.Nodes {
		y := w.innovations.RowRange(sensors, sensors+len(node.Sensors))
		x := w.regressors.RowRange(regressors, regressors+len(node.Regressors))
		sensors, regressors = sensors+y.Rows, regressors+x.Rows
		gaps = w.gather(y, node.Sensors) || gaps
		kernel.Shift(y, y, -1, node.Offset)
		if x.Rows > 0 {
			gaps = w.gather(x, node.Regressors) || gaps
			w.work.Resize(y.Rows, y.Cols)
			kernel.MatMul(w.work, node.Coefficients, x)
			add(y, -1, w.work)
			kernel.Shift(x, x, -1, node.Centers)
		}
	}
	return gaps && w.lanes == 1
}

func (w *worker) gather(dst kernel.Matrix, columns []int) (gaps bool) {
	for i, column := range columns {
		gaps = gaps || w.Gaps[column]
		row := dst.Row(i)
		if w.lanes == 1 {
			copy(row, w.Columns[column][w.Starts[0]+w.first:])
			continue
		}
		for lane, start := range w.Starts {
			for t, value := range w.Columns[column][start+w.first:][:len(row)/w.lanes] {
				row[t*w.lanes+lane] = value
			}
		}
	}
	return gaps
}

func (w *worker) readGaps(t int) {
	w.present = resize(w.present, w.innovations.Rows)
	for i := range w.present {
		w.present[i] = !math.IsNaN(w.innovations.At(i, t*w.lanes))
	}
}

// reach returns where a settled segment that starts at row t ends. A sequence's first and last rows
// stand alone, since they add to different laws.
func (w *worker) reach(t, rows int, gaps bool) int {
	end := min(t+max(tile/w.lanes-1, 1), rows)
	for _, stop := range [...]int{1, w.From, w.To, w.Length - 1} {
		if stop -= w.first; stop > t {
			end = min(end, stop)
		}
	}
	for i := 0; gaps && i < len(w.present); i++ {
		for j, value := range w.innovations.Row(i)[t:end] {
			if math.IsNaN(value) == w.present[i] {
				end = t + j
				break
			}
		}
	}
	return end
}

// predict finds a segment's innovations, and the mean after each of its rows.
func (w *worker) predict(s segment) {
	d, p := w.size()
	for i, present := range s.present {
		if !present {
			clear(w.innovations.Row(i)[s.from*w.lanes : s.to*w.lanes])
		}
	}
	if w.narrow(s) {
		for j := s.from * w.lanes; j < s.to*w.lanes; j++ {
			y, next := getColumn(w.vectors[0], &w.innovations, j), w.vectors[1][:d]
			s.update(w.System, next, getColumn(w.vectors[2], &w.means, j), y, w.vectors[3][:p])
			setColumn(&w.innovations, j, y)
			setColumn(&w.means, j+w.lanes, next)
		}
		return
	}
	if s.carry.count == 0 {
		carry := s.carry.start(d, s.root)
		kernel.MatMul(carry, s.gain, w.Loadings)
		kernel.Affine(carry.Data, -1, carry.Data, 0)
		add(carry, 1, w.Transition)
	}
	// The means are measured from the first of them, so that a large offset costs no digits.
	y, means := w.at(w.innovations, s.from, s.to), w.at(w.means, s.from, s.to+1)
	origin, expected, drift := getColumn(w.vectors[0], &means, 0), w.vectors[1][:p], w.vectors[2][:d]
	apply(expected, &w.Loadings, origin)
	apply(drift, &w.Transition, origin)
	addScaled(drift, -1, origin)
	w.other.Resize(p, y.Cols)
	kernel.Shift(w.other, y, -1, expected)
	head, tail := means.ColRange(0, w.lanes), means.ColRange(w.lanes, means.Cols)
	kernel.Shift(head, head, -1, origin)
	kernel.MatMul(tail, s.gain, w.other)
	kernel.Shift(tail, tail, 1, drift)
	s.carry.scan(means, w.lanes, false, &w.work)
	kernel.MatMul(y, w.Loadings, means.ColRange(0, y.Cols))
	add(w.other, -1, y)
	kernel.MatMul(y, s.whitener, w.other)
	kernel.Shift(means, means, 1, origin)
}

// narrow reports whether a segment has too few columns to repay the calls to kernels.
func (w *worker) narrow(s segment) bool { return (s.to-s.from)*w.lanes < 8 }

func (w *worker) score(s segment) {
	from, to := s.from*w.lanes, s.to*w.lanes
	if w.Weights == nil && w.RowScores == nil {
		total := s.constant * float64(to-from)
		for i := range w.innovations.Rows {
			e := w.innovations.Row(i)[from:to]
			total -= kernel.Dot(e, e) / 2
		}
		w.tally.LogLikelihood += total
		return
	}
	w.work.Resize(1, to-from)
	scores, zeros, halves := w.work.Row(0), w.vectors[0], w.vectors[1]
	clear(zeros)
	fill(halves, 0.5)
	kernel.DiagonalNorm(scores, w.innovations.ColRange(from, to), zeros, halves, s.constant)
	for lane, start := range w.Starts {
		total := 0.0
		for t := range s.to - s.from {
			if total += scores[t*w.lanes+lane]; w.RowScores != nil {
				w.RowScores[start+w.first+s.from+t] = scores[t*w.lanes+lane]
			}
		}
		w.tally.LogLikelihood += w.weights[lane] * total
	}
}
