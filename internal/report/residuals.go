package report

import (
	"context"
	"errors"
	"html/template"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/internal/predict"
)

// z95 is how many deviations hold 95% of a normal distribution.
const z95 = 1.959964

// residuals checks that each column's one-step-ahead residuals are independent and standard normal.
func (s *study) residuals(ctx context.Context, to *section) error {
	const most = 100_000 // rows; more would show nothing new
	if len(s.measured()) == 0 {
		return errors.New("the model observes only symbols, which have no order")
	} else if s.rows.Weights != nil {
		return errors.New("a weighted row stands for many, but has only one residual")
	}
	data := s.Data
	if data.Rows > most {
		data = excerpt(data, graph.Span{To: most})
		to.note("These are the residuals of the first %d rows.", most)
	}
	rows, err := data.Bind(s.g)
	if err != nil {
		return err
	}
	columns, err := predict.Residuals(ctx, s.Model, data, s.Seed)
	if err != nil {
		return err
	}
	for _, column := range firstFew(to, columns, mostColumns, "columns") {
		name, present := strings.TrimSuffix(column.Name, ".residual"), slices.DeleteFunc(slices.Clone(column.Values), math.IsNaN)
		if len(present) > 2 {
			to.add(part{Heading: name, Charts: []template.HTML{
				qqChart(present).svg("QQ plot of the residuals of " + name),
				correlationChart(column.Values, rows).svg("autocorrelation of the residuals of " + name),
			}})
		}
	}
	if to.Parts == nil {
		return errors.New("there are too few rows")
	}
	to.Lead = "If the model is right, the dots follow the line, and about 19 in 20 bars stay within the grey."
	to.note("A residual is a row's value as a normal quantile of its forecast from the rows before. Dots that bend away mean " +
		"that the family has the wrong shape; tall bars mean that the model misses some dependence on the past.")
	return nil
}

// qqChart sets sorted residuals against normal quantiles, with a pointwise 95% band.
func qqChart(residuals []float64) *chart {
	slices.Sort(residuals)
	n := float64(len(residuals))
	var xs, ys, lows, highs []float64
	for i, residual := range residuals {
		p := (float64(i) + 0.5) / n
		x := distuv.UnitNormal.Quantile(p)
		if i > 0 && i < len(residuals)-1 && x-xs[len(xs)-1] < 0.01 {
			continue // it would hide behind the last
		}
		reach := z95 * math.Sqrt(p*(1-p)/n) / distuv.UnitNormal.Prob(x)
		xs, ys, lows, highs = append(xs, x), append(ys, residual), append(lows, x-reach), append(highs, x+reach)
	}
	end := -xs[0] + 0.3
	tall := min(max(end, 0.3-ys[0], ys[len(ys)-1]+0.3), 2*end)
	c := newChart(2, 190, axis{title: "normal quantile", from: -end, to: end}, axis{title: "residual", from: -tall, to: tall})
	c.band(xs, lows, highs, "#e4e8ec")
	c.dashes(-end, -end, end, end)
	dots := c.cloud(2000)
	for i, x := range xs {
		dots.dot(x, ys[i], black)
	}
	dots.draw()
	return c
}

func correlationChart(residuals []float64, rows *graph.Data) *chart {
	lags := max(min(20, rows.Longest()/3), 1)
	correlations, pairs := autocorrelation(residuals, rows, lags)
	xs, lows, highs := make([]float64, 2*lags), make([]float64, 2*lags), make([]float64, 2*lags)
	for i := range xs {
		xs[i], highs[i] = float64((i+1)/2)+0.5, z95/math.Sqrt(max(pairs[i/2], 1))
		lows[i] = -highs[i]
	}
	tall := min(max(1.15*floats.Norm(correlations, math.Inf(1)), 2*highs[0], 0.1), 1)
	c := newChart(2, 190, axis{title: "lag, in rows", from: 0.5, to: float64(lags) + 0.5, whole: true}, axis{title: "autocorrelation", from: -tall, to: tall})
	c.band(xs, lows, highs, "#e4e8ec")
	for i, correlation := range correlations {
		c.bar(float64(i)+0.75, float64(i)+1.25, 0, correlation, black)
	}
	c.line([]float64{c.x.from, c.x.to}, []float64{0, 0}, slate, 1)
	return c
}

// autocorrelation returns the correlation at each lag from 1, over the pairs that lie in one
// sequence and have both values, and how many such pairs there are.
func autocorrelation(values []float64, rows *graph.Data, lags int) (correlations, pairs []float64) {
	center, variance := stat.PopMeanVariance(slices.DeleteFunc(slices.Clone(values), math.IsNaN), nil)
	correlations, pairs = make([]float64, lags), make([]float64, lags)
	for i := range lags {
		for sequence := range rows.Sequences() {
			own := graph.In(values, rows.Sequence(sequence))
			for row := i + 1; row < len(own); row++ {
				if product := (own[row] - center) * (own[row-i-1] - center); !math.IsNaN(product) {
					correlations[i] += product
					pairs[i]++
				}
			}
		}
		correlations[i] /= max(pairs[i]*variance, math.SmallestNonzeroFloat32)
	}
	return correlations, pairs
}
