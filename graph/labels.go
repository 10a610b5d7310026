package graph

import (
	"math"

	"github.com/hmmrun/hmmrun/emissions"
)

// internalFactor is the part of an emission that the compiler's own factors leave trivial.
type internalFactor struct{}

func (internalFactor) Layout() emissions.Layout    { return emissions.Layout{} }
func (internalFactor) Check(emissions.Block) error { return nil }
func (internalFactor) Collapsed() ([]bool, error)  { return nil, nil }

func (internalFactor) Start([]float64, []bool, emissions.Block, emissions.Matrix, uint64) error {
	return nil
}

func (internalFactor) Sample(emissions.Block, []int, uint64) error { return emissions.ErrUnsupported }

func (internalFactor) Moments(_, _ emissions.Matrix, _ emissions.Block) error {
	return emissions.ErrUnsupported
}

func (internalFactor) CDF(emissions.Matrix, emissions.Block) error { return emissions.ErrUnsupported }

// labelFactor rules out every state but the one that a row is labelled with.
type labelFactor struct{ internalFactor }

func (f labelFactor) At([]float64) (emissions.Density, error) { return f, nil }

func (labelFactor) LogLikelihood(dst emissions.Matrix, rows emissions.Block) error {
	for state := range dst.Rows {
		logs := dst.Row(state)
		for row, label := range rows.Row(0) {
			logs[row] = 0
			if !math.IsNaN(label) && int(label) != state {
				logs[row] = math.Inf(-1)
			}
		}
	}
	return nil
}

func (labelFactor) Accumulate([]float64, emissions.Block, emissions.Matrix) error { return nil }
func (labelFactor) Maximize([]float64, []bool, []float64) error                   { return nil }
