package table

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// A Calendar makes up times for new rows, which a request with the same step and time format reads
// back in order and with no gap. Numbers count the steps, and dates start in the year 2000.
type Calendar struct {
	step
	layout string
}

// NewCalendar returns a calendar for sequences of at most the given rows.
func NewCalendar(stepText, format string, rows int) (*Calendar, error) {
	s, err := parseStep(stepText)
	if err != nil {
		return nil, err
	}
	if format == "" && !s.dates {
		if s.size == 0 {
			s.size = 1
		}
		return &Calendar{step: s}, nil
	}
	if err := s.suits(true); err != nil {
		return nil, err
	}
	sizes := []float64{s.size}
	if s.size == 0 {
		sizes = []float64{day, month, 12 * month, hour, 60, 1}
	}
	for _, size := range sizes {
		c := &Calendar{step{size: size, dates: true}, paddedLayout(format, size)}
		if c.readsBack(1) && c.readsBack(rows-1) {
			return c, nil
		}
	}
	return nil, fmt.Errorf("the data block's step and time_format cannot spell %d times in order; ask for fewer rows", rows)
}

func paddedLayout(format string, size float64) string {
	switch {
	case format == "" && (math.Mod(size, day) == 0 || math.Mod(size, month) == 0):
		return time.DateOnly
	case format == "":
		return "2006-01-02 15:04:05.999999999"
	}
	padded := strings.NewReplacer("%F", "%Y-01-02", "%T", "%H:04:05", "%m", "01", "%d", "02", "%I", "03", "%M", "04", "%S", "05").Replace(format)
	if layout, err := goLayout(padded); err == nil {
		return layout
	}
	return padded
}

func (c *Calendar) date(row int) time.Time {
	start := time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)
	if math.Mod(c.size, month) == 0 {
		return start.AddDate(0, row*int(c.size/month), 0)
	}
	whole, part := math.Modf(float64(row) * c.size)
	return time.Unix(start.Unix()+int64(whole), int64(math.Round(part*1e9))).UTC()
}

// readsBack reports whether a row's spelling keeps its distance from the first row's.
func (c *Calendar) readsBack(row int) bool {
	first, ok := parseLayout([]byte(c.At(0)), c.layout)
	later, laterOK := parseLayout([]byte(c.At(row)), c.layout)
	return ok && laterOK && math.Abs(seconds(later)-seconds(first)-(seconds(c.date(row))-seconds(c.date(0)))) < c.size/200
}

// At returns the time of a sequence's row.
func (c *Calendar) At(row int) string {
	if c.dates {
		return c.date(row).Format(c.layout)
	}
	return strconv.FormatFloat(float64(row+1)*c.size, 'g', 15, 64)
}

// IsDate reports whether the times are dates.
func (c *Calendar) IsDate() bool { return c.dates }
