package report

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/inference"
	"github.com/hmmrun/hmmrun/internal/diagram"
	"github.com/hmmrun/hmmrun/internal/job"
)

// study is the detailed model, run over the data once for all sections.
type study struct {
	Subject
	job.Decoding
	g             *graph.Graph
	model         *inference.Model
	rows          *graph.Data
	statistics    []float64
	logLikelihood float64
	columns       []*column
	time          timeline
}

// column is an observed column.
type column struct {
	graph.Column
	values []float64
	factor int
	index  int  // among its factor's columns
	latent int  // the one whose states colour it, or -1
	axis   axis // without its outliers
	beyond int  // values that the axis does not hold
}

func newStudy(ctx context.Context, subject Subject) (*study, error) {
	bound, err := subject.Model.Bind(subject.Data)
	if err != nil {
		return nil, err
	}
	s := &study{Subject: subject, g: bound.Graph, model: bound.Model, rows: bound.Data, statistics: make([]float64, bound.Graph.Statistics)}
	if s.logLikelihood, err = bound.Expect(ctx, s.g, s.g.Values, s.statistics); err != nil {
		return nil, err
	}
	few := !slices.ContainsFunc(s.g.Latents, func(l *graph.Latent) bool { return len(l.States) > mostStates })
	if s.Decoding, err = bound.Decode(ctx, few); err != nil {
		return nil, err
	}
	s.time = newTimeline(s)
	for i, f := range s.g.Factors {
		for index := 0; f.Role == graph.Observation && index < f.Observed; index++ {
			c := &column{Column: s.g.Columns[f.Columns[index]], values: s.rows.Columns[f.Columns[index]], factor: i, index: index, latent: -1}
			if len(f.Parents) > 0 && s.Path != nil {
				c.latent = f.Parents[0].Latent
			}
			if slices.ContainsFunc(c.values, func(value float64) bool { return !math.IsNaN(value) }) {
				s.measure(c)
				s.columns = append(s.columns, c)
			}
		}
	}
	return s, nil
}

func (s *study) numbers() []*column {
	return slices.DeleteFunc(slices.Clone(s.columns), func(c *column) bool { return c.Symbols != nil })
}

// measured is numbers without the counts of symbols.
func (s *study) measured() []*column { return slices.DeleteFunc(s.numbers(), s.tallies) }

// state returns the state that colours a column at a row.
func (s *study) state(c *column, row int) int {
	if c.latent < 0 {
		return 0
	}
	return int(s.Path[c.latent][row])
}

// colors returns the colour of each state that a column can be in.
func (s *study) colors(c *column) []string {
	if c.latent < 0 {
		return []string{slate}
	}
	return palette(len(s.g.Latents[c.latent].States))
}

func palette(states int) (colors []string) {
	for state := range states {
		colors = append(colors, diagram.Color(state, states))
	}
	return colors
}

// addLegends names the colours of the latents that colour some columns.
func (s *study) addLegends(to *section, columns []*column, more ...swatch) {
	var legend []swatch
	for i, l := range s.g.Latents {
		var names []string
		for _, c := range columns {
			if c.latent == i {
				names = append(names, c.Name)
			}
		}
		if names != nil && len(names) < len(columns) {
			to.note("The states of %s colour %s.", l.Name, joined(names))
		}
		if names != nil {
			legend = append(legend, legendOf(l)...)
		}
	}
	to.add(part{Legend: append(legend, more...)})
}

func legendOf(l *graph.Latent) []swatch {
	legend, k := []swatch{{Name: l.Name + ":"}}, len(l.States)
	shown := k
	if k > mostStates { // the colours run in order, so a few stand for all
		shown = 5
	}
	for i := range shown {
		state := i * (k - 1) / max(shown-1, 1)
		if legend = append(legend, swatch{diagram.Color(state, k), l.States[state]}); shown < k && i < shown-1 {
			legend = append(legend, swatch{Name: "…"})
		}
	}
	return legend
}

// factorState returns a factor's joint state at a row of the most probable path.
func (s *study) factorState(f *graph.Factor, row int) (state int) {
	for _, parent := range f.Parents {
		at := row
		if parent.Previous {
			at = max(row-1, s.rows.Starts[s.rows.SequenceOf(row)])
		}
		state = state*len(s.g.Latents[parent.Latent].States) + int(s.Path[parent.Latent][at])
	}
	return state
}

func (s *study) weight(row int) float64 {
	if s.rows.Weights == nil {
		return 1
	}
	return s.rows.Weights[row]
}

// sample returns at most so many of a span's rows, in order. The golden ratio spreads them
// evenly, and keeps them from falling in step with a cycle in the data.
func sample(span graph.Span, most int) []int {
	rows := make([]int, min(span.Len(), most))
	for i := range rows {
		from, to := i*span.Len()/len(rows), (i+1)*span.Len()/len(rows)
		_, share := math.Modf(float64(i) * math.Phi)
		rows[i] = span.From + from + int(share*float64(to-from))
	}
	return rows
}

func (s *study) all() graph.Span { return graph.Span{To: s.rows.Rows()} }

// measure gives a column an axis that a few wild values cannot stretch, and that holds the bulk
// of every state, however rare.
func (s *study) measure(c *column) {
	if c.Symbols != nil {
		c.axis = namedAxis(c.Name, c.Outcomes())
		return
	}
	groups := make([][]float64, len(s.colors(c))+1)
	for _, row := range sample(s.all(), 50_000) {
		if value := c.values[row]; !math.IsNaN(value) {
			groups[0], groups[1+s.state(c, row)] = append(groups[0], value), append(groups[1+s.state(c, row)], value)
		}
	}
	c.axis, c.beyond = bulk(c.Name, c.values, groups...)
}

// bulk returns the range of the values that lie near the middle 96% of any group, and counts the others.
func bulk(title string, values []float64, groups ...[]float64) (a axis, beyond int) {
	const fewest, reach = 10, 2
	near := emptyAxis
	for _, group := range groups {
		if slices.Sort(group); len(group) >= fewest {
			trim := max(len(group)/50, 1)
			low, high := group[trim], group[len(group)-1-trim]
			near.from, near.to = min(near.from, low-reach*(high-low)), max(near.to, high+reach*(high-low))
		}
	}
	if !(near.to > near.from) {
		near = everything
	}
	a = axis{title: title, from: math.Inf(1), to: math.Inf(-1), whole: true}
	for _, value := range values {
		if near.holds(value) && everything.holds(value) {
			a.from, a.to, a.whole = min(a.from, value), max(a.to, value), a.whole && value == math.Trunc(value)
		} else if !math.IsNaN(value) {
			beyond++
		}
	}
	if a.from > a.to {
		a.from, a.to = 0, 0
	}
	return a, beyond
}

// shares returns the expected share of the rows in each of a latent's states.
func (s *study) shares(l *graph.Latent) []float64 {
	shares := slices.Clone(graph.In(s.statistics, l.Visits))
	floats.Scale(1/max(floats.Sum(shares), math.SmallestNonzeroFloat32), shares)
	return shares
}
