package kalman

import (
	"math"
	"slices"

	"github.com/hmmrun/hmmrun/internal/kernel"
	"github.com/hmmrun/hmmrun/internal/linalg"
)

// smooth runs backward over the page just filtered, from the last of w.shifts and from w.spread.
func (w *worker) smooth() {
	for _, s := range slices.Backward(w.segments) {
		if w.Statistics && w.counts(s) {
			w.choose(w.System, w.first+s.from == 0, w.first+s.to < w.Length, s.present)
		}
		w.smoothMeans(s)
		w.smoothSpreads(s)
		if belief := w.boundary(s.from); belief != nil {
			belief.shift, belief.spread = getColumn(belief.shift, &w.shifts, s.from*w.lanes), append(belief.spread[:0], w.spread...)
		}
	}
}

// smoothMeans finds the mean of each row's z given all rows, and passes on the deviations that follow.
func (w *worker) smoothMeans(s segment) {
	d, p := w.size()
	wanted := d // of the deviations
	if w.Statistics {
		wanted = 2*d + p
	}
	w.other.Resize(wanted, (s.to-s.from)*w.lanes)
	if w.narrow(s) {
		for j := s.to*w.lanes - 1; j >= s.from*w.lanes; j-- {
			e, next := getColumn(w.vectors[0], &w.innovations, j), getColumn(w.vectors[1], &w.shifts, j+w.lanes)
			for i := range d + wanted {
				effects := s.effects.Row(i)
				if value := dot(e, effects) + dot(next, effects[p:]); i < d {
					w.shifts.Set(i, j, value)
				} else {
					w.other.Set(i-d, j-s.from*w.lanes, value)
				}
			}
		}
	} else {
		if s.carryBack.count == 0 {
			s.carryBack.start(d, nil).CopyFrom(s.effects.RowRange(0, d).ColRange(p, p+d))
		}
		e := w.at(w.innovations, s.from, s.to)
		kernel.MatMul(w.at(w.shifts, s.from, s.to), s.effects.RowRange(0, d).ColRange(0, p), e)
		s.carryBack.scan(w.at(w.shifts, s.from, s.to+1), w.lanes, true, &w.work)
		w.work.Resize(p+d, e.Cols)
		w.work.RowRange(0, p).CopyFrom(e)
		w.work.RowRange(p, p+d).CopyFrom(w.at(w.shifts, s.from+1, s.to+1))
		kernel.MatMul(w.other, s.effects.RowRange(d, d+wanted).ColRange(0, p+d), w.work)
	}
	if !w.counts(s) {
		return
	}
	if w.Statistics {
		w.addMeans(s, w.other)
	}
	for i := 0; i < d && w.Marginals.Rows > 0; i++ {
		deviations, means := w.other.Row(i), w.means.Row(i)[s.from*w.lanes:]
		for lane, start := range w.Starts {
			out := w.Marginals.Row(i)[start+w.first:][s.from:s.to]
			for t := range out {
				out[t] = means[t*w.lanes+lane] + deviations[t*w.lanes+lane]
			}
		}
	}
}

// smoothSpreads takes the covariance of z back through a segment, row by row until it settles.
func (w *worker) smoothSpreads(s segment) {
	d, p := w.size()
	reshape(&w.noise, s.effects.Rows, s.effects.Cols-p)
	for i := range w.noise.Rows {
		copy(w.noise.Row(i)[d:], s.effects.Row(i)[p+d:])
	}
	for to := s.to; to > s.from; {
		// Each deviation, less its mean, is w.noise times standard normals.
		kernel.MatMul(w.noise.ColRange(0, d), s.effects.ColRange(p, p+d), kernel.Dense(w.spread, d, d))
		w.before = resize(w.before, d*d)
		for i := range d {
			for j := range i + 1 {
				w.before[i*d+j] = dot(w.noise.Row(i), w.noise.Row(j))
			}
		}
		linalg.Cholesky(w.before, d, 1e-15)
		from := to - 1
		if near(w.before, w.spread, d, settling) {
			from = s.from
		}
		if w.spread, w.before = w.before, w.spread; w.counts(s) {
			w.passSpread(from, to)
		}
		to = from
	}
}

func (w *worker) passSpread(from, to int) {
	d, _ := w.size()
	if w.Statistics {
		w.addNoise(w.noise.RowRange(d, w.noise.Rows), w.weight*float64(to-from))
	}
	for i := 0; i < d && w.Marginals.Rows > 0; i++ {
		sd := math.Sqrt(dot(w.noise.Row(d+i), w.noise.Row(d+i)))
		for _, start := range w.Starts {
			fill(w.Marginals.Row(d + i)[start+w.first:][from:to], sd)
		}
	}
}
