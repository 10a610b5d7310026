package check

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hmmrun/hmmrun/emissions"
	"github.com/hmmrun/hmmrun/internal/kernel"
)

// These are in units of weighted log-likelihood.
const (
	settledGain  = 1e-4 // a step that gains less has arrived
	roundingLoss = 1e-3 // a step may lose this much
	missedGain   = 0.1  // a point with a neighbour that much better is no maximum
)

const maxSteps = 200

func (t *trial) weightedLikelihood(params []float64) (sum float64, err error) {
	logs, err := t.logLikelihood(params, t.rows)
	for k := range states {
		sum += kernel.Dot(logs.Row(k), t.weights.Row(k))
	}
	return sum, err
}

// accumulate adds the statistics of rows from ≤ j < to.
func (t *trial) accumulate(density emissions.Density, stats []float64, from, to int) error {
	return density.Accumulate(stats, emissions.Block{Matrix: t.rows.ColRange(from, to)}, t.weights.ColRange(from, to))
}

func (t *trial) additive() error {
	density, err := t.emission.At(t.points[1])
	if err != nil {
		return err
	}
	n := t.layout.Statistics
	whole, head, tail, running := make([]float64, n), make([]float64, n), make([]float64, n), make([]float64, n)
	const cut = trialRows/3 + 1
	for _, part := range []struct {
		stats    []float64
		from, to int
	}{{whole, 0, trialRows}, {head, 0, cut}, {tail, cut, trialRows}, {running, 0, cut}, {running, cut, trialRows}} {
		if err := t.accumulate(density, part.stats, part.from, part.to); err != nil {
			return err
		}
	}
	for i := range n {
		slack := 1e-6 * (1 + math.Abs(head[i]) + math.Abs(tail[i]))
		if !(math.Abs(head[i]+tail[i]-whole[i]) <= slack) {
			return fmt.Errorf("statistic %d is %.6g for all rows, but %.6g + %.6g for two parts of them.\n"+
				"Rows arrive in blocks, so a statistic must be a weighted sum: not a mean or a maximum", i, whole[i], head[i], tail[i])
		} else if !(math.Abs(running[i]-whole[i]) <= slack) {
			return fmt.Errorf("statistic %d is %.6g for all rows, but %.6g after two parts of them in turn.\n"+
				"Accumulate must add to the statistics, not overwrite them", i, whole[i], running[i])
		}
	}
	return nil
}

func (t *trial) step(params []float64, held []bool) ([]float64, error) {
	density, err := t.emission.At(params)
	if err != nil {
		return nil, err
	}
	stats, next := make([]float64, t.layout.Statistics), slices.Clone(params)
	if err := t.accumulate(density, stats, 0, trialRows); err != nil {
		return nil, err
	}
	if err := density.Maximize(next, held, stats); err != nil {
		return nil, err
	}
	if err := t.legal(next); err != nil {
		return nil, fmt.Errorf("after an M-step, %w", err)
	}
	return next, nil
}

// climbs repeats the M-step until it settles, since a wrong one can still improve a poor guess.
func (t *trial) climbs() error {
	for _, params := range t.points {
		for range maxSteps {
			next, gain, err := t.climb(params)
			if err != nil {
				return err
			}
			if params = next; gain < settledGain {
				if err := t.atMaximum(params); err != nil {
					return err
				}
				break
			}
		}
	}
	return nil
}

// climb takes one M-step, and shortens it as a fit would if it overshoots.
func (t *trial) climb(params []float64) (next []float64, gain float64, err error) {
	before, err := t.weightedLikelihood(params)
	if err != nil {
		return nil, 0, err
	}
	if next, err = t.step(params, make([]bool, len(params))); err != nil {
		return nil, 0, err
	}
	after, err := t.weightedLikelihood(next)
	if err != nil || after >= before-roundingLoss {
		return next, after - before, err
	}
	for fraction := 0.5; fraction > 1e-6; fraction /= 2 {
		shorter := t.between(params, next, fraction)
		if q, err := t.weightedLikelihood(shorter); err != nil || q > before {
			return shorter, q - before, err
		}
	}
	return nil, 0, fmt.Errorf("the M-step lowers the weighted log-likelihood from %.7g to %.7g, and no shorter step raises it.\n"+
		"from %s\nto   %s\nCheck that it maximises this log-density, and that it weights every sum", before, after, t.show(params), t.show(next))
}

func (t *trial) atMaximum(params []float64) error {
	here, err := t.weightedLikelihood(params)
	if err != nil {
		return err
	}
	for _, f := range t.fields {
		for i := f.from; i < f.to; i++ {
			for _, by := range []float64{-0.1, 0.1, -0.02, 0.02} {
				moved := slices.Clone(params)
				f.nudge(moved, i, by)
				if q, err := t.weightedLikelihood(moved); err == nil && q > here+missedGain {
					return fmt.Errorf("the M-step settles at %s,\nbut %s = %.4g raises the weighted log-likelihood by %.3g.\n"+
						"Check that it maximises this log-density, and that no bound on the parameter is too tight",
						t.show(params), f.Name, moved[f.from:f.to], q-here)
				}
			}
		}
	}
	return nil
}

func (t *trial) holds() error {
	params := t.points[1]
	for _, f := range t.fields {
		held := make([]bool, len(params))
		for i := f.from; i < f.to; i++ {
			held[i] = true
		}
		started := slices.Clone(params)
		if err := t.emission.Start(started, held, t.rows, t.weights, 1); err != nil {
			return err
		}
		stepped, err := t.step(params, held)
		if err != nil {
			return err
		}
		for i, after := range [][]float64{started, stepped} {
			if !floats.Equal(after[f.from:f.to], params[f.from:f.to]) {
				return fmt.Errorf("%s changed %s from %.6g to %.6g, though it was marked as held",
					[]string{"finding starting values", "the M-step"}[i], f.Name, params[f.from:f.to], after[f.from:f.to])
			}
		}
	}
	return nil
}
