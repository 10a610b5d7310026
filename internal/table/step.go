package table

import (
	"fmt"
	"math"
	"strings"
	"time"
)

const (
	hour  = 3600.0
	day   = 24 * hour
	month = 365.2425 * day / 12
)

// maxAdded is the most rows that a step may add, unless the data has over a tenth as many.
const maxAdded = 10_000_000

// A step is the time from one row to the next.
type step struct {
	text  string
	size  float64 // zero if there is no step
	slack float64 // how far a gap may be from a whole number of steps
	dates bool
}

func parseStep(text string) (step, error) {
	s := step{text: text}
	if text == "" {
		return s, nil
	}
	count := strings.TrimRight(text, "abcdefghijklmnopqrstuvwxyz ")
	unit := strings.TrimSpace(text[len(count):])
	n, isNumber := parseDecimal(count)
	if count == "" {
		n, isNumber = 1, true
	}
	if isNumber && unit == "" {
		s.size, s.slack = n, n/100 // such times are often rounded, as in 1959.083
	} else if d, err := time.ParseDuration(text); err == nil {
		s.size, s.dates = d.Seconds(), true
	} else if isNumber {
		s.size, s.dates = n*unitSeconds(unit), true
	}
	if !(s.size > 0) || math.IsInf(s.size, 0) {
		return s, fmt.Errorf(`step %s is not understood; write a positive number, or a length of time such as "15m", "24h", "7 days" or "1 month"`, show(text))
	}
	switch {
	case !s.dates:
	case math.Mod(s.size, month) == 0:
		s.slack = 4 * day // months differ in length
	case math.Mod(s.size, day) == 0:
		s.slack = hour // and days do, when the clocks change
	default:
		s.slack = s.size / 100
	}
	return s, nil
}

func unitSeconds(unit string) float64 {
	return map[string]float64{
		"sec": 1, "second": 1, "min": 60, "minute": 60, "h": hour, "hour": hour, "d": day, "day": day,
		"w": 7 * day, "week": 7 * day, "mo": month, "month": month, "quarter": 3 * month, "y": 12 * month, "year": 12 * month,
	}[strings.TrimSuffix(unit, "s")]
}

// suits checks the step against the kind of the time column.
func (s step) suits(dates bool) error {
	switch {
	case s.size == 0 || s.dates == dates:
		return nil
	case dates:
		return fmt.Errorf(`the times are dates, so step = %s needs a unit, as in "24h" or "1 month"`, s.text)
	}
	return fmt.Errorf("the times are numbers, so step = %q must be a number too; if they are dates, set time_format", s.text)
}

// absent returns how many rows are lacking between two times, or false if the second is off the step.
// A count above the int32 range is cut to it.
func (s step) absent(from, to float64) (int, bool) {
	n := math.Round((to - from) / s.size)
	rounding := 4e-16 * math.Abs(to)
	return int(min(n-1, math.MaxInt32)), n >= 1 && math.Abs(to-from-n*s.size) <= s.slack+rounding
}

func (s step) offError(text, before string) error {
	return fmt.Errorf("%s is not a whole number of steps of %s after %s", show(text), s.text, show(before))
}

func tooManyAdded(text, before string, limit int) error {
	return fmt.Errorf("the gap from %s to %s takes the absent rows past the limit of %d; check that time, and step", show(before), show(text), limit)
}
