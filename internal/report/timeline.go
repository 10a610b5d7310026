package report

import (
	"math"
	"strconv"
	"time"

	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/internal/diagram"
)

// timeline places each row along a chart: by its time if there is one sequence, or else by its number.
type timeline struct {
	at    []float64
	kind  axis     // with no range
	names []string // of the sequences that have a row
	end   int      // the table's row after the last of them
}

func newTimeline(s *study) timeline {
	t, table := timeline{kind: axis{title: "row", whole: true}}, s.Data.Table
	times := table.Times()
	if len(table.Starts) > 2 {
		times, t.kind.title = nil, "row, with the sequences end to end"
	} else if times != nil {
		t.kind = axis{title: s.Model.Spec.Source.Data.Time, dates: table.TimeIsDate(), whole: true}
	}
	for i := range len(table.Starts) - 1 {
		first := table.Starts[i] + s.g.Conditioned
		if first < table.Starts[i+1] {
			t.names, t.end = append(t.names, table.Sequences[i]), table.Starts[i+1]
		}
		for row := first; row < table.Starts[i+1]; row++ {
			at := float64(row + 1)
			if times != nil {
				at = times[row]
			}
			t.at, t.kind.whole = append(t.at, at), t.kind.whole && at == math.Trunc(at)
		}
	}
	return t
}

// edge returns where the room of a row begins, which is halfway from the row before.
func (t timeline) edge(row int) float64 {
	switch n := len(t.at); {
	case n == 1:
		return t.at[0] + float64(row) - 0.5
	case row == 0:
		return t.at[0] - (t.at[1]-t.at[0])/2
	case row == n:
		return t.at[n-1] + (t.at[n-1]-t.at[n-2])/2
	}
	return (t.at[row-1] + t.at[row]) / 2
}

// over returns the axis of some rows.
func (t timeline) over(rows graph.Span) axis {
	a := t.kind
	a.from, a.to = t.edge(rows.From), t.edge(rows.To)
	if a.dates && a.to-a.from < 10*day { // the ticks then lack the year
		a.title += ", from " + time.Unix(int64(t.at[rows.From]), 0).UTC().Format("2006-01-02")
	}
	return a
}

// cut divides rows into at most so many runs of about equal length of time.
func (t timeline) cut(rows graph.Span, most int) (runs []graph.Span) {
	a := t.over(rows)
	bin := func(row int) int { return int(float64(most) * (t.at[row] - a.from) / (a.to - a.from)) }
	for row := rows.From; row < rows.To; row++ {
		if row == rows.From || bin(row) != bin(row-1) {
			runs = append(runs, graph.Span{From: row})
		}
		runs[len(runs)-1].To = row + 1
	}
	return runs
}

// markSequences draws a line where each sequence starts, if they are few enough to tell apart.
func (s *study) markSequences(c *chart, rows graph.Span, named bool) {
	first, last := s.rows.SequenceOf(rows.From), s.rows.SequenceOf(rows.To-1)
	for i := first; s.rows.Sequences() > 1 && last-first < 50 && i <= last; i++ {
		from, to := s.time.edge(s.rows.Starts[i]), s.time.edge(min(s.rows.Starts[i+1], rows.To))
		if i > first {
			c.dashes(from, c.y.from, from, c.y.to)
		}
		if room := int(c.across(to)-c.across(from)) / 7; named && room > min(len(s.time.names[i]), 5) {
			writeText(&c.marks, c.across(from)+4, 11, "", diagram.Shorten(s.time.names[i], room))
		}
	}
}

func joined(names []string) string {
	if len(names) > 4 {
		names = append(names[:3:3], strconv.Itoa(len(names)-3)+" more")
	}
	text := names[0]
	for i, name := range names[1:] {
		if i == len(names)-2 {
			return text + " and " + name
		}
		text += ", " + name
	}
	return text
}
