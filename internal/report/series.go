package report

import (
	"context"
	"errors"
	"fmt"
	"html/template"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/internal/diagram"
	"github.com/hmmrun/hmmrun/internal/words"
)

const (
	longSeries = 1500 // rows, beyond which they are too dense to follow
	mostRows   = 8    // symbols up the side of a series
)

// series draws the columns over time, coloured by the most probable path, above what is known of the latents.
func (s *study) series(_ context.Context, to *section) error {
	columns := slices.DeleteFunc(slices.Clone(s.columns), func(c *column) bool {
		if c.Levels() > mostRows {
			to.note("%s has too many symbols to draw over time.", c.Name)
		}
		return c.Levels() > mostRows
	})
	columns = firstFew(to, columns, mostColumns, "columns")
	latents := firstFew(to, s.g.Latents, mostLatents, "latents")
	if s.Marginals == nil {
		latents = nil
		if len(columns) == 0 {
			return errors.New("the model has too many symbols and states to draw over time")
		}
		to.note("With more than %d states, their probabilities are left out; hmmrun decode --probabilities writes them.", mostStates)
	}
	s.addLegends(to, columns)
	s.addSeries(to, columns, latents, s.all())
	if s.rows.Rows() > longSeries {
		rows := s.closeUp()
		to.add(part{Heading: fmt.Sprintf("The first %d rows", rows.Len())})
		s.addSeries(to, columns, latents, rows)
		to.note("In the overview, grey spans the values, dots are a sample of the rows, and what lies under them is averaged.")
	}
	if s.Path != nil {
		to.Lead = "Each row has the colour of its state on the most probable path."
	} else {
		to.Lead = "The data, and the hidden state given all rows, with its 95% band."
	}
	for _, c := range columns {
		if c.beyond > 0 {
			to.note("%s has %s off the scale, marked by triangles.", c.Name, words.Count(c.beyond, "outlier"))
		}
	}
	return nil
}

// closeUp returns enough of the first rows of a long series to show some changes of state.
func (s *study) closeUp() graph.Span {
	const step, changes = 300, 10
	rows := graph.Span{To: step}
	for len(s.Path) > 0 && rows.To < longSeries && len(slices.Compact(slices.Clone(graph.In(s.Path[0], rows)))) <= changes {
		rows.To += step
	}
	return rows
}

func (s *study) addSeries(to *section, columns []*column, latents []*graph.Latent, rows graph.Span) {
	var charts []*chart
	var legends [][]swatch
	for _, c := range columns {
		charts, legends = append(charts, s.columnChart(c, rows)), append(legends, nil)
	}
	for i, l := range latents {
		for dimension := range min(l.Dimension, mostColumns) {
			charts, legends = append(charts, s.levelChart(l, dimension, rows)), append(legends, nil)
		}
		if l.States != nil {
			charts, legends = append(charts, s.probabilityChart(i, rows)), append(legends, nil)
			if !slices.ContainsFunc(columns, func(c *column) bool { return c.latent == i }) {
				legends[len(legends)-1] = legendOf(l)
			}
		}
	}
	for i, c := range charts {
		s.markSequences(c, rows, i == 0 && len(columns) > 0)
		description := c.y.title + " by " + c.x.title
		if i < len(charts)-1 {
			c.x.title = ""
		}
		to.add(part{Legend: legends[i], Charts: []template.HTML{c.svg(description)}})
	}
}

func (s *study) columnChart(col *column, rows graph.Span) *chart {
	c := newChart(1, 150, s.time.over(rows), col.axis.padded(0.07))
	if col.Symbols != nil {
		c.height = float64(max(20*col.Levels(), 70))
	}
	if s.rows.Sequences() > 1 { // room for their names
		c.y.to += 12 / c.height * (c.y.to - c.y.from)
	}
	shown := sample(rows, mostDots)
	switch {
	case col.Symbols != nil:
	case rows.Len() > longSeries:
		shown = append(shown, s.drawEnvelope(c, col, rows)...)
	default:
		for i := s.rows.SequenceOf(rows.From); i <= s.rows.SequenceOf(rows.To-1); i++ {
			own := graph.Span{From: s.rows.Starts[i], To: min(s.rows.Starts[i+1], rows.To)}
			c.line(graph.In(s.time.at, own), graph.In(col.values, own), "#ccd2d8", 1)
		}
	}
	dots, colors := c.cloud(len(shown)), s.colors(col)
	for _, row := range shown {
		dots.dot(s.time.at[row], col.values[row], colors[s.state(col, row)])
	}
	dots.draw()
	return c
}

// drawEnvelope shades the range of a long series, and returns rows that lie off the scale, which a sample would miss.
func (s *study) drawEnvelope(c *chart, col *column, rows graph.Span) (outliers []int) {
	var xs, lows, highs []float64
	for _, run := range s.time.cut(rows, int(c.width/2)) {
		low, high, outlier := math.Inf(1), math.Inf(-1), -1
		for row := run.From; row < run.To; row++ {
			if value := col.values[row]; c.y.holds(value) {
				low, high = min(low, value), max(high, value)
			} else if !math.IsNaN(value) {
				outlier = row
			}
		}
		if outlier >= 0 {
			outliers = append(outliers, outlier)
		}
		if low > high {
			low = math.NaN()
		}
		xs, lows, highs = append(xs, s.time.edge(run.From), s.time.edge(run.To)), append(lows, low, low), append(highs, high, high)
	}
	c.band(xs, lows, highs, "#e4e8ec")
	return outliers
}

func mean(values []float64) float64 { return floats.Sum(values) / float64(len(values)) }

// probabilityChart stacks the states' smoothed probabilities.
func (s *study) probabilityChart(latent int, rows graph.Span) *chart {
	l := s.g.Latents[latent]
	c := newChart(1, 80, s.time.over(rows), axis{title: "P(" + l.Name + ")", to: 1})
	runs := s.time.cut(rows, min(int(c.width), 8000/len(l.States)))
	var xs []float64
	for _, run := range runs {
		xs = append(xs, s.time.edge(run.From), s.time.edge(run.To))
	}
	// Each state is painted from the floor, over those above it, so that no seam shows between them.
	tops := slices.Repeat([]float64{1}, len(xs))
	for state, color := range slices.Backward(palette(len(l.States))) {
		c.area(xs, tops, color)
		for i, run := range runs {
			tops[2*i] = max(tops[2*i]-mean(graph.In(s.Marginals[latent].Row(state), run)), 0)
			tops[2*i+1] = tops[2*i]
		}
	}
	return c
}

// levelChart draws one dimension of a linear latent.
func (s *study) levelChart(l *graph.Latent, dimension int, rows graph.Span) *chart {
	var xs, means, lows, highs []float64
	for _, run := range s.time.cut(rows, pageWidth) {
		level, reach := mean(graph.In(s.Marginals[0].Row(dimension), run)), z95*mean(graph.In(s.Marginals[0].Row(l.Dimension+dimension), run))
		xs, means = append(xs, mean(graph.In(s.time.at, run))), append(means, level)
		lows, highs = append(lows, level-reach), append(highs, level+reach)
	}
	ends := slices.Concat(lows, highs)
	y, _ := bulk(fmt.Sprintf("%s.%d", l.Name, dimension), ends, ends)
	c := newChart(1, 130, s.time.over(rows), y.padded(0.07))
	c.band(xs, lows, highs, pale)
	c.line(xs, means, diagram.Color(dimension, l.Dimension), 2)
	return c
}
