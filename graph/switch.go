package graph

import (
	"math"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/hmmrun/hmmrun/emissions"
	"github.com/hmmrun/hmmrun/internal/kernel"
)

// switchFactor is the log chance of each move, given a row's inputs. Symbols select a table, and
// numbers shift its log odds. Its parameters are the table [outer][symbols][inner] and then the
// coefficients; its states are [outer][inner], where inner ends with the outcome.
type switchFactor struct {
	internalFactor
	outer, inner, outcomes int
	levels                 []int     // of each symbolic input
	centers, scales        []float64 // of each numeric input
	smoothing              float64
}

func (s *switchFactor) tables() int  { return product(s.levels) }
func (s *switchFactor) entries() int { return s.outer * s.tables() * s.inner }

// statistics counts each move, or holds each row's gradient and curvature for the logit.
func (s *switchFactor) statistics() int {
	if len(s.centers) == 0 {
		return s.entries()
	}
	return product([]int{s.entries() / s.outcomes, s.logitStatistics()})
}

type switchDensity struct {
	*switchFactor
	params []float64
	logs   []float64 // the table's logs, with each row summing to 1
}

func (s *switchFactor) At(params []float64) (emissions.Density, error) {
	d := &switchDensity{switchFactor: s, params: params, logs: make([]float64, s.entries())}
	for from := 0; from < len(d.logs); from += s.outcomes {
		row := params[from : from+s.outcomes]
		floats.ScaleTo(d.logs[from:from+s.outcomes], 1/max(floats.Sum(row), kernel.Tiny), row)
	}
	kernel.Log(d.logs, d.logs)
	return d, nil
}

// switchScratch is a block's inputs, ready for use.
type switchScratch struct {
	offsets []int         // of each row's table, within one outer state
	missing []int         // the rows that lack an input
	x       kernel.Matrix // ones, and then the standardised numeric inputs
	// Working space for the logit.
	chances, weights, products, weighted kernel.Matrix
	vectors                              kernel.Matrix
}

var switchScratches = sync.Pool{New: func() any { return new(switchScratch) }}

func (d *switchDensity) prepare(rows emissions.Block) *switchScratch {
	s := switchScratches.Get().(*switchScratch)
	s.offsets, s.missing = append(s.offsets[:0], make([]int, rows.Cols)...), s.missing[:0]
	for row := 0; rows.Gaps && row < rows.Cols; row++ {
		for i := range rows.Rows {
			if math.IsNaN(rows.At(i, row)) {
				s.missing = append(s.missing, row)
				break
			}
		}
	}
	stride := d.tables() * d.inner
	for i, levels := range d.levels {
		stride /= levels
		for row, symbol := range rows.Row(i) {
			if symbol > 0 {
				s.offsets[row] += int(symbol) * stride
			}
		}
	}
	s.x.Resize(1+len(d.centers), rows.Cols)
	s.x.RowRange(0, 1).Fill(1)
	for i, center := range d.centers {
		x := s.x.Row(1 + i)
		kernel.Affine(x, 1, rows.Row(len(d.levels)+i), -center)
		kernel.Affine(x, 1/d.scales[i], x, 0)
	}
	s.zeroMissing(s.x)
	return s
}

func (s *switchScratch) zeroMissing(m kernel.Matrix) {
	for _, row := range s.missing {
		m.ColRange(row, row+1).Fill(0)
	}
}

func (d *switchDensity) LogLikelihood(dst emissions.Matrix, rows emissions.Block) error {
	s := d.prepare(rows)
	defer switchScratches.Put(s)
	for state := 0; state < dst.Rows; state += d.outcomes {
		entry := state/d.inner*d.tables()*d.inner + state%d.inner
		logs := dst.RowRange(state, state+d.outcomes)
		if len(d.centers) == 0 {
			kernel.Gather(logs, d.logs[entry:], s.offsets)
			continue
		}
		d.logOdds(logs, s, entry)
		s.chances.Resize(d.outcomes, rows.Cols)
		s.chances.CopyFrom(logs)
		shifts, sums := s.softmax(s.chances)
		kernel.Log(sums, sums)
		kernel.AddScaled(sums, 1, shifts)
		for outcome := range d.outcomes {
			kernel.AddScaled(logs.Row(outcome), -1, sums)
		}
	}
	s.zeroMissing(dst)
	return nil
}

func (d *switchDensity) Accumulate(stats []float64, rows emissions.Block, weights emissions.Matrix) error {
	s := d.prepare(rows)
	defer switchScratches.Put(s)
	for state := 0; state < weights.Rows; state += d.outcomes {
		entry := state/d.inner*d.tables()*d.inner + state%d.inner
		s.weights.Resize(d.outcomes, rows.Cols)
		s.weights.CopyFrom(weights.RowRange(state, state+d.outcomes))
		s.zeroMissing(s.weights)
		if len(d.centers) == 0 {
			kernel.ScatterAdd(stats[entry:], s.weights, s.offsets)
		} else {
			d.accumulateLogit(stats, s, entry)
		}
	}
	return nil
}

// Maximize keeps the sum of each row of the table, which a terminal chance may hold below 1.
func (d *switchDensity) Maximize(next []float64, held []bool, stats []float64) error {
	for from := 0; from < d.entries(); from += d.outcomes {
		row := Span{from, from + d.outcomes}
		if len(d.centers) > 0 {
			d.maximizeLogit(next, held, stats, row)
		} else {
			maximizeRow(In(next, row), In(held, row), In(stats, row), d.smoothing, floats.Sum(In(next, row)))
		}
	}
	return nil
}
