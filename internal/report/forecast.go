package report

import (
	"context"
	"errors"
	"fmt"
	"html/template"
	"slices"

	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/internal/job"
	"github.com/hmmrun/hmmrun/internal/predict"
	"github.com/hmmrun/hmmrun/internal/table"
)

// fan lists the intervals of a forecast, from the widest.
var fan = []struct {
	level float64
	color string
}{{0.95, "#e4e8ec"}, {0.8, "#c9d0d7"}, {0.5, "#a9b2bc"}}

// forecast draws the last rows of the last sequence, and a fan of what may follow.
func (s *study) forecast(ctx context.Context, to *section) error {
	columns := s.measured()
	if len(columns) == 0 {
		return errors.New("the model observes only symbols, which make no fan; hmmrun forecast gives the chance of each state and symbol")
	}
	if i := slices.IndexFunc(s.g.Columns, func(c graph.Column) bool { return c.Input }); i >= 0 {
		return fmt.Errorf("it needs future values of the input %q, which hmmrun forecast can take", s.g.Columns[i].Name)
	}
	last := s.rows.Sequence(s.rows.Sequences() - 1)
	data := excerpt(s.Data, graph.Span{From: s.time.end - last.Len() - s.g.Conditioned, To: s.time.end})
	steps := min(max(last.Len()/8, 5), 24)
	var predictions []*predict.Prediction
	legend := []swatch{{black, "mean"}}
	for _, each := range fan {
		p, err := predict.Forecast(ctx, s.Model, data, predict.ForecastOptions{Steps: steps, Level: each.level, Seed: s.Seed})
		if err != nil {
			return err
		}
		predictions, legend = append(predictions, p), slices.Insert(legend, 1, swatch{each.color, fmt.Sprintf("%g%% interval", 100*each.level)})
	}
	columns = firstFew(to, columns, mostColumns, "columns")
	s.addLegends(to, columns, legend...)
	last.From = max(last.From, last.To-3*steps)
	for _, col := range columns {
		to.add(part{Charts: []template.HTML{s.fanChart(col, last, predictions).svg("forecast of " + col.Name)}})
	}
	if to.Lead = fmt.Sprintf("The next %d rows.", steps); s.rows.Sequences() > 1 {
		to.Lead = fmt.Sprintf("The next %d rows of the last sequence (%s).", steps, s.time.names[len(s.time.names)-1])
	}
	if s.g.Engine == graph.IndependentRows && s.g.Conditioned == 0 {
		to.note("A mixture's rows are independent, so every step has the same forecast.")
	} else if predictions[0].Column("ended") != nil {
		to.note("The forecast takes it that the sequence goes on.")
	}
	return nil
}

func (s *study) fanChart(col *column, past graph.Span, predictions []*predict.Prediction) *chart {
	x := s.time.over(past)
	// Time goes on at the pace of the rows shown.
	pace, now := (x.to-x.from)/float64(past.Len()), s.time.at[past.To-1]
	var xs []float64
	for step := range predictions[0].Steps {
		xs = append(xs, now+pace*float64(step+1))
	}
	y := emptyAxis.stretched(graph.In(col.values, past), col.axis)
	y = y.stretched(slices.Concat(predictions[0].Column(col.Name+".lower"), predictions[0].Column(col.Name+".upper")), everything)
	if y.title, x.to = col.Name, xs[len(xs)-1]; y.from > y.to {
		y = col.axis
	}
	c := newChart(1, 150, x, y.padded(0.07))
	for i, p := range predictions {
		c.band(xs, p.Column(col.Name+".lower"), p.Column(col.Name+".upper"), fan[i].color)
	}
	c.line(xs, predictions[0].Column(col.Name), black, 2)
	c.dashes(now+pace/2, c.y.from, now+pace/2, c.y.to)
	c.line(graph.In(s.time.at, past), graph.In(col.values, past), grey, 1)
	dots, colors := c.cloud(past.Len()), s.colors(col)
	for row := past.From; row < past.To; row++ {
		dots.dot(s.time.at[row], col.values[row], colors[s.state(col, row)])
	}
	dots.draw()
	return c
}

// excerpt returns some of a table's rows, from the start of a sequence. It shares their memory.
func excerpt(data *job.Data, rows graph.Span) *job.Data {
	var columns []*table.Column
	for _, whole := range data.Columns {
		column := *whole
		column.Values = graph.In(whole.Values, rows)
		columns = append(columns, &column)
	}
	var starts []int
	for _, start := range data.Starts {
		if start >= rows.From && start < rows.To {
			starts = append(starts, start-rows.From)
		}
	}
	return job.NewData(table.New(columns, append(starts, rows.Len())), nil)
}
