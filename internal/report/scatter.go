package report

import (
	"context"
	"errors"
	"html/template"
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/hmmrun/hmmrun/emissions"
	"github.com/hmmrun/hmmrun/internal/kernel"
)

// scatter draws each pair of the first columns, with each state's ellipse.
func (s *study) scatter(_ context.Context, to *section) error {
	columns := s.numbers()
	if len(columns) < 2 {
		return errors.New("it needs two columns of numbers")
	}
	columns = firstFew(to, columns, 4, "columns")
	draws, err := s.drawEachState(columns)
	if err != nil {
		to.note("There are no ellipses: %v.", err)
	} else {
		to.Lead = "An ellipse shows a state's mean and covariance under the model. It holds 95% of a normal state's rows."
	}
	s.addLegends(to, columns[:1])
	across, rows := min(len(columns), 3), sample(s.all(), mostDots/2)
	var charts []template.HTML
	for i, x := range columns {
		for j := i + 1; j < len(columns); j++ {
			y := columns[j]
			outlines := make([]outline, len(draws))
			for state, own := range draws {
				if own != nil {
					outlines[state] = ellipse(own[i], own[j], x.axis.padded(0.5), y.axis.padded(0.5))
				}
			}
			charts = append(charts, s.pairChart(across, x, y, columns[0], rows, outlines).svg(y.Name+" against "+x.Name))
		}
	}
	to.add(part{Charts: charts})
	if s.rows.Rows() > len(rows) {
		to.note("The dots are a sample of %d rows.", len(rows))
	}
	return nil
}

type outline struct{ xs, ys []float64 }

// pairChart draws some rows of two columns, in the colours of a third, under each state's outline.
func (s *study) pairChart(across int, x, y, coloring *column, rows []int, outlines []outline) *chart {
	xAxis, yAxis, colors := x.axis, y.axis, s.colors(coloring)
	for _, o := range outlines {
		xAxis, yAxis = xAxis.stretched(o.xs, x.axis.padded(0.4)), yAxis.stretched(o.ys, y.axis.padded(0.4))
	}
	c := newChart(across, float64(pageWidth/across-130), xAxis.padded(0.04), yAxis.padded(0.04))
	dots := c.cloud(len(rows) * across * across / 4)
	for _, row := range rows {
		dots.dot(x.values[row], y.values[row], colors[s.state(coloring, row)]+"c0")
	}
	dots.draw()
	for state, o := range outlines {
		c.line(o.xs, o.ys, colors[state], 2)
	}
	return c
}

// drawEachState returns [state][column][draw], drawn from the model at rows that are in each state.
// Drawing gives a covariance for any family, across nodes and over regressors alike.
func (s *study) drawEachState(columns []*column) ([][][]float64, error) {
	const draws = 20_000
	states := len(s.colors(columns[0]))
	if columns[0].latent < 0 {
		return nil, errors.New("the columns have no discrete state")
	} else if states > mostStates {
		return nil, errors.New("there are too many states")
	}
	rows := make([][]int, states)
	for _, row := range sample(s.all(), 100_000) {
		rows[s.state(columns[0], row)] = append(rows[s.state(columns[0], row)], row)
	}
	result := make([][][]float64, states)
	for state, own := range rows {
		blocks := map[int]emissions.Block{}
		for _, col := range columns {
			if _, drawn := blocks[col.factor]; !drawn && own != nil {
				block, err := s.drawAt(col.factor, own, draws)
				if errors.Is(err, emissions.ErrUnsupported) {
					return nil, errors.New("the family " + s.g.Factors[col.factor].Family + " cannot draw samples")
				} else if err != nil {
					return nil, err
				}
				blocks[col.factor] = block
			}
			if own != nil {
				result[state] = append(result[state], blocks[col.factor].Row(col.index))
			}
		}
	}
	return result, nil
}

// drawAt draws a factor's columns so many times, at some rows in turn.
func (s *study) drawAt(factor int, rows []int, draws int) (emissions.Block, error) {
	f := s.g.Factors[factor]
	draws = min(draws, max(1<<21/len(f.Columns), 1000))
	block, states := emissions.Block{Matrix: kernel.NewMatrix(len(f.Columns), draws), Gaps: s.rows.HasGaps(f)}, make([]int, draws)
	for draw := range draws {
		row := rows[draw%len(rows)]
		states[draw] = s.factorState(f, row)
		for i, column := range f.Columns {
			block.Set(i, draw, s.rows.Columns[column][row])
		}
	}
	return block, s.model.Density(factor).Sample(block, states, s.Seed+uint64(factor))
}

// ellipse returns the outline that holds 95% of a normal distribution with the moments of some
// draws. It leaves out those beyond two axes, because a heavy tail may have no variance.
func ellipse(drawsX, drawsY []float64, x, y axis) (o outline) {
	var xs, ys []float64
	for i := range min(len(drawsX), len(drawsY)) {
		if x.holds(drawsX[i]) && y.holds(drawsY[i]) {
			xs, ys = append(xs, drawsX[i]), append(ys, drawsY[i])
		}
	}
	meanX, sdX := stat.MeanStdDev(xs, nil)
	meanY, sdY := stat.MeanStdDev(ys, nil)
	reach, phase := math.Sqrt(-2*math.Log(0.05)), math.Pi/2
	if correlation := stat.Correlation(xs, ys, nil); !math.IsNaN(correlation) {
		phase = math.Acos(min(max(correlation, -1), 1))
	}
	for i := range 73 {
		angle := float64(i) * math.Pi / 36
		o.xs, o.ys = append(o.xs, meanX+reach*sdX*math.Cos(angle)), append(o.ys, meanY+reach*sdY*math.Cos(angle+phase))
	}
	return o
}
