package report

import (
	"math"
	"strconv"
	"time"

	"github.com/hmmrun/hmmrun/internal/diagram"
)

// axis is a range of values, and how to mark it.
type axis struct {
	title    string
	from, to float64
	whole    bool     // its ticks are whole numbers
	dates    bool     // its values are Unix seconds
	names    []string // of the values 0, 1, …
}

type tick struct {
	at   float64
	text string
}

func namedAxis(title string, names []string) axis {
	return axis{title: title, from: -0.5, to: float64(len(names)) - 0.5, names: names}
}

// padded leaves a share of the range free at each end, and gives some range to what is all but one value.
func (a axis) padded(share float64) axis {
	room := share * (a.to - a.from)
	if a.to-a.from <= max(1e-13*math.Abs(a.from), 1e-290) {
		room = max(1, 1e-6*math.Abs(a.from))
	}
	a.from, a.to = a.from-room, a.to+room
	return a
}

// stretched makes room for those of some values that a wider axis holds.
func (a axis) stretched(values []float64, within axis) axis {
	for _, value := range values {
		if within.holds(value) {
			a.from, a.to = min(a.from, value), max(a.to, value)
		}
	}
	return a
}

// emptyAxis holds nothing, and everything holds any value whose differences cannot overflow.
var (
	emptyAxis  = axis{from: math.MaxFloat64, to: -math.MaxFloat64}
	everything = axis{from: -1e300, to: 1e300}
)

func (a axis) holds(value float64) bool { return value >= a.from && value <= a.to }

// roundStep returns the least of 1, 2 or 5 times a power of ten that is at least the given step.
func roundStep(step float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(step)))
	for _, multiple := range []float64{1, 2, 5} {
		if multiple*power >= step {
			return multiple * power
		}
	}
	return 10 * power
}

// ticks returns about so many ticks, or else one for each name, cut to the longest that fits.
func (a axis) ticks(about, longest int) (ticks []tick) {
	for i, name := range a.names {
		ticks = append(ticks, tick{float64(i), diagram.Shorten(name, longest)})
	}
	if a.names != nil {
		return ticks
	}
	step := (a.to - a.from) / float64(about)
	if a.dates {
		return a.dateTicks(step)
	}
	if step = roundStep(step); a.whole {
		step = max(step, 1)
	}
	place, size := int(math.Floor(math.Log10(step))), max(math.Abs(a.from), math.Abs(a.to))
	for i := range about + 1 {
		at := (math.Ceil(a.from/step) + float64(i)) * step
		text := strconv.FormatFloat(at, 'f', max(-place, 0), 64)
		if size >= 1e8 || size < 1e-4 {
			text = strconv.FormatFloat(at, 'g', min(int(math.Log10(size/step))+2, 15), 64)
		}
		if a.holds(at) {
			ticks = append(ticks, tick{at, text})
		}
	}
	return ticks
}

const (
	day   = 24 * 3600
	month = 30.44 * day
)

// dateTicks marks round times in UTC, at least so many seconds apart.
func (a axis) dateTicks(least float64) (ticks []tick) {
	mark := func(t time.Time, layout string) {
		if at := float64(t.UnixMilli()) / 1000; a.holds(at) {
			ticks = append(ticks, tick{at, t.Format(layout)})
		}
	}
	for _, step := range []float64{0.001, 0.01, 0.1, 1, 5, 15, 60, 300, 900, 3600, 3 * 3600, 6 * 3600, 12 * 3600, day, 2 * day, 7 * day, 14 * day} {
		if step < least {
			continue
		}
		layout := "2006-01-02"
		switch {
		case step < 1:
			layout = "15:04:05.000"
		case step < 60:
			layout = "15:04:05"
		case step < day:
			layout = "Jan 2 15:04"
		}
		for i := math.Ceil(a.from / step); i*step <= a.to; i++ {
			mark(time.UnixMilli(int64(math.Round(1000*i*step))).UTC(), layout)
		}
		return ticks
	}
	months, layout := 12*int(max(roundStep(least/(12*month)), 1)), "2006"
	for _, fewer := range []int{6, 3, 2, 1} {
		if float64(fewer)*month >= least {
			months, layout = fewer, "Jan 2006"
		}
	}
	year, years := time.Unix(int64(a.from), 0).UTC().Year(), max(months/12, 1)
	for t := time.Date(year-year%years, 1, 1, 0, 0, 0, 0, time.UTC); float64(t.Unix()) <= a.to; t = t.AddDate(0, months, 0) {
		mark(t, layout)
	}
	return ticks
}
