package report

import (
	"context"
	"errors"
	"html/template"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hmmrun/hmmrun/internal/kernel"
	"github.com/hmmrun/hmmrun/internal/words"
)

const mostCounts = 45 // whole values that each get a bar

// densities sets each column's fitted distribution against its histogram.
func (s *study) densities(_ context.Context, to *section) error {
	// One chart stands for all the columns of counts of a multinomial.
	columns := slices.DeleteFunc(slices.Clone(s.columns), func(c *column) bool { return s.tallies(c) && c.index > 0 })
	if len(columns) == 0 {
		return errors.New("the model observes nothing but its labels")
	} else if s.Path == nil {
		return errors.New("a linear latent has no states, each with a density; the residuals check its fit")
	}
	columns = firstFew(to, columns, 2*mostColumns, "columns")
	var charts []template.HTML
	legend := []swatch{{pale, "data"}}
	for _, col := range columns {
		draw, summed := s.histogram, true
		if f := s.g.Factors[col.factor]; col.Symbols != nil || s.tallies(col) || f.Layout.Discrete && col.axis.to-col.axis.from < mostCounts {
			draw, summed = s.bars, len(s.colors(col)) > mostStates
		}
		if summed {
			legend = append(legend[:1], swatch{black, "all states together"})
		}
		c, err := draw(to, col)
		if err != nil {
			to.note("%s is left out: %v.", col.Name, err)
			continue
		}
		charts = append(charts, c.svg("fitted and observed distribution of "+c.x.title))
	}
	s.addLegends(to, slices.DeleteFunc(columns, func(c *column) bool { return len(s.colors(c)) > mostStates }), legend...)
	to.add(part{Charts: charts})
	to.Lead = "Each state's fitted distribution, scaled by its share of the rows. Together they should follow the data."
	return nil
}

// tallies reports whether a column is one of several that count the symbols of one distribution.
func (s *study) tallies(c *column) bool {
	f := s.g.Factors[c.factor]
	family, err := s.Model.Spec.Families.Family(f.Family)
	return err == nil && family.Describe().Symbolic && f.Observed > 1
}

func (s *study) histogram(to *section, col *column) (*chart, error) {
	x, discrete := col.axis.padded(0), s.g.Factors[col.factor].Layout.Discrete
	width := roundStep((x.to - x.from) / min(max(3*math.Sqrt(float64(len(col.values))), 10), 80))
	start := math.Floor(x.from/width) * width
	if x.whole { // a bin must hold as many whole numbers as the next
		width = max(width, 1)
		start = math.Floor(x.from/width)*width - 0.5
	}
	heights, total := make([]float64, int((x.to-start)/width+1e-9)+1), 0.0
	for row, value := range col.values {
		if x.holds(value) {
			heights[max(int((value-start)/width+1e-9), 0)] += s.weight(row)
		}
		if !math.IsNaN(value) {
			total += s.weight(row)
		}
	}
	if floats.Max(heights) == 0 {
		return nil, errors.New("no row on the scale has any weight")
	}
	floats.Scale(1/(total*width), heights)
	xs := floats.Span(make([]float64, 200), col.axis.from, col.axis.to)
	for i := 0; discrete && i < len(xs); i++ {
		xs[i] = math.Round(xs[i])
	}
	curves, err := s.fitted(col, xs)
	if err != nil {
		return nil, err
	}
	sum := sumRows(curves)
	x.from, x.to = start, start+width*float64(len(heights))
	c := newChart(2, 220, x.padded(0.02), axis{title: "density", to: 1.06 * min(max(floats.Max(heights), floats.Max(sum)), 2*floats.Max(heights))})
	for i, height := range heights {
		c.bar(start+width*(float64(i)+0.03), start+width*(float64(i)+0.97), 0, height, pale)
	}
	c.line(xs, sum, black, 1.6)
	for state, color := range s.colors(col) {
		if curves.Rows <= mostStates {
			c.line(xs, curves.Row(state), color, 2.2)
		}
	}
	if col.beyond > 0 {
		to.note("%s has %s off the scale.", col.Name, words.Count(col.beyond, "outlier"))
	}
	return c, nil
}

// bars sets the share of each symbol or count beside its fitted chance, which is stacked by state.
func (s *study) bars(to *section, col *column) (*chart, error) {
	x, xs, shares := s.outcomes(to, col)
	chances, err := s.fitted(col, xs)
	if err != nil {
		return nil, err
	}
	sum := sumRows(chances)
	c := newChart(2, 220, x, axis{title: "share", to: 1.06 * max(floats.Max(shares), floats.Max(sum))})
	for i, at := range xs {
		if x.names != nil {
			at = float64(i)
		}
		c.bar(at-0.42, at, 0, shares[i], pale)
		if chances.Rows > mostStates {
			c.bar(at, at+0.42, 0, sum[i], black)
			continue
		}
		low := 0.0
		for state, color := range s.colors(col) {
			c.bar(at, at+0.42, low, low+chances.At(state, i), color)
			low += chances.At(state, i)
		}
	}
	return c, nil
}

// outcomes returns the values that get a bar, and the share of each in the data.
func (s *study) outcomes(to *section, col *column) (x axis, xs, shares []float64) {
	f, first := s.g.Factors[col.factor], col.axis.from
	x = col.axis
	if col.Symbols != nil {
		first = 0
	} else if s.tallies(col) {
		var names []string
		for _, column := range f.Columns[:f.Observed] {
			names = append(names, s.g.Columns[column].Name)
		}
		first, x = 0, namedAxis(f.Name, names)
	}
	if shares = make([]float64, len(x.names)); x.names == nil {
		shares, x.from, x.to = make([]float64, int(x.to-x.from)+1), x.from-0.5, x.to+0.5
	}
	total, tallies := 0.0, s.tallies(col)
	count := func(outcome int, weight float64) {
		if total += weight; outcome >= 0 && outcome < len(shares) {
			shares[outcome] += weight
		}
	}
	for row, value := range col.values {
		for i := 0; tallies && i < f.Observed; i++ {
			if n := s.rows.Columns[f.Columns[i]][row]; n > 0 {
				count(i, n*s.weight(row))
			}
		}
		if !tallies && !math.IsNaN(value) {
			count(int(min(value-first, float64(len(shares)))), s.weight(row))
		}
	}
	for i := range shares {
		xs, shares[i] = append(xs, first+float64(i)), shares[i]/max(total, math.SmallestNonzeroFloat32)
	}
	if len(x.names) > mostSymbols {
		to.note("Only the %d commonest of the %d symbols of %s are shown.", mostSymbols, len(xs), x.title)
		return commonest(x, shares)
	}
	return x, xs, shares
}

func commonest(all axis, shares []float64) (x axis, xs, kept []float64) {
	order, names := make([]int, len(shares)), []string{}
	floats.ArgsortStable(slices.Clone(shares), order)
	for _, symbol := range slices.Backward(order[len(order)-mostSymbols:]) {
		xs, kept, names = append(xs, float64(symbol)), append(kept, shares[symbol]), append(names, all.names[symbol])
	}
	return namedAxis(all.title, names), xs, kept
}

func sumRows(m kernel.Matrix) []float64 {
	sum := make([]float64, m.Cols)
	for row := range m.Rows {
		floats.Add(sum, m.Row(row))
	}
	return sum
}
