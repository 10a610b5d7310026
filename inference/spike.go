package inference

import (
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hmmrun/hmmrun/internal/kernel"
)

const (
	narrow   = 50   // times the usual sharpness: a spread seven times less
	pointed  = 1000 // times the usual sharpness: as good as at the floor
	foreign  = 4    // nats below the usual log density: three standard deviations out
	lasting  = 0.8  // chance that a row in a spike is followed by another
	heaped   = 0.2  // of all rows, on a column's least or greatest value
	rivals   = 0.25 // of a value's rows, on the next value
	settings = 3    // so few different values are settings, not rounded measurements
)

// ridge is the narrowest part of a state, in one group of columns.
type ridge struct {
	*profile
	state, group int
	sharpest     float64
	inside       []float64 // each row's weight on it
}

// examine reports whether a suspect is a spike in any group of columns and, if so, a genuine one in all.
func (p *profile) examine(s suspect) (spiked, genuine bool, err error) {
	if s.collapsed && s.rows < 1.5 && len(p.factor.Parents) == 1 {
		return true, false, nil
	}
	peaks := make([]float64, len(p.sharpness))
	for group := range peaks {
		peaks[group] = p.peak(s.state, group)
	}
	for group, peak := range peaks {
		r := ridge{p, s.state, group, peak, slices.Clone(p.weights.Row(s.state))}
		for row, value := range p.sharpness[group].Row(s.state) {
			if value < peak/4 {
				r.inside[row] = 0
			}
		}
		rows, ratio := kernel.Sum(r.inside), peak/p.usual[group]
		floored := s.collapsed && (peak == slices.Max(peaks) || ratio > pointed)
		if !floored && (ratio < narrow || rows >= handful(p.factor) || rows < 0.5) {
			continue
		}
		if rows < fewestRows(p.factor) {
			return true, false, nil
		}
		if genuine, err = r.isGenuine(floored); err != nil || !genuine {
			return true, false, err
		}
		spiked = spiked || floored
	}
	return spiked, spiked, nil
}

// isGenuine reports whether the data really is that narrow.
func (r ridge) isGenuine(floored bool) (bool, error) {
	switch {
	case floored && r.isRounding():
		_, _, broad := r.broader()
		return r.lasts() && !broad, nil // settings that are each kept for a while, and nothing else
	case floored && (r.lasts() || r.isHeap()):
		return true, nil
	}
	return r.isApart()
}

// lasts reports whether the rows come in long runs, as when a machine is off.
func (r ridge) lasts() bool {
	return r.timed && kernel.Dot(r.inside[1:], r.inside[:len(r.inside)-1]) > lasting*kernel.Dot(r.inside, r.inside)
}

// isHeap reports whether the rows are many, and all at one end of a column's range, as dry days are.
func (r ridge) isHeap() bool {
	rows, all := kernel.Sum(r.inside), 0.0
	for state := range r.weights.Rows {
		all += kernel.Sum(r.weights.Row(state))
	}
	for column := r.group; column < r.factor.Observed && rows > heaped*all; column += mostGroups {
		values := r.rows.Row(column)
		if least, most := extremes(values); r.shares(values, least) || r.shares(values, most) {
			return true
		}
	}
	return false
}

// isRounding reports whether the rows share a value only because the values are coarse, as small
// whole numbers are: in each column that is constant on them, the next step is common too.
func (r ridge) isRounding() (rounding bool) {
	for column := r.group; column < r.factor.Observed; column += mostGroups {
		values, counts := r.rows.Row(column), map[float64]float64{}
		own := values[floats.MaxIdx(r.inside)]
		if !r.shares(values, own) {
			continue
		}
		for _, value := range values {
			if !math.IsNaN(value) {
				counts[value]++
			}
		}
		levels, step := slices.Sorted(maps.Keys(counts)), math.Inf(1)
		for i := 1; i < len(levels); i++ {
			step = min(step, levels[i]-levels[i-1])
		}
		if len(levels) <= settings {
			continue
		}
		if rounding = slices.ContainsFunc(levels, func(next float64) bool {
			return next != own && math.Abs(next-own) < 1.5*step && counts[next] > rivals*counts[own]
		}); !rounding {
			return false
		}
	}
	return rounding
}

// shares reports whether nearly all the rows have one value.
func (r ridge) shares(values []float64, own float64) bool {
	there := 0.0
	for row, value := range values {
		if value == own {
			there += r.inside[row]
		}
	}
	return there > 0.95*kernel.Sum(r.inside)
}

// isWhole reports whether a row has the group's cells. Where one is missing, a ridge seems broad.
func (r ridge) isWhole(row int) bool {
	for column := r.group; r.rows.Gaps && column < r.factor.Observed; column += mostGroups {
		if math.IsNaN(r.rows.At(column, row)) {
			return false
		}
	}
	return true
}

// broader returns each row's log density under the broader parts of the model, that which is usual
// for their own rows, and whether there is any such part.
func (r ridge) broader() (rest []float64, usual float64, found bool) {
	rest = slices.Repeat([]float64{kernel.Lowest}, len(r.inside))
	total := 0.0
	for other := range r.factor.States {
		for row, log := range r.logs.Row(other) {
			if weight := r.weights.At(other, row); r.sharpness[r.group].At(other, row) < r.sharpest/32 && r.isWhole(row) {
				if rest[row] = max(rest[row], log); weight > 1e-9 {
					usual, total = usual+weight*log, total+weight
				}
			}
		}
	}
	return rest, usual / total, total >= 0.5
}

// isApart reports whether no broader part of the model could explain the rows: their log density
// there falls far short of that of its own rows, or there is no such part.
func (r ridge) isApart() (bool, error) {
	rest, usual, found := r.broader()
	if !found {
		return true, nil
	}
	if kernel.Sum(r.inside) < 0.9*kernel.Sum(r.weights.Row(r.state)) { // a component, whose siblings show just beside it
		beside, err := r.shifted(r.group, 10*nudge/math.Sqrt(r.sharpest))
		if err != nil {
			return false, err
		}
		for row, log := range beside.Row(r.state) {
			rest[row] = max(rest[row], log)
		}
	}
	shortfall := 0.0
	for row, weight := range r.inside {
		shortfall += weight * min(usual-rest[row], 4*foreign)
	}
	return shortfall >= foreign*kernel.Sum(r.inside), nil
}
