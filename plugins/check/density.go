package check

import (
	"fmt"
	"math"
	"slices"

	"github.com/hmmrun/hmmrun/emissions"
	"github.com/hmmrun/hmmrun/internal/kernel"
)

const (
	massTolerance   = 1e-3
	chanceTolerance = 5e-3 // the grid knows a chance to within one node's mass
	momentTolerance = 5e-3
	draws           = 20000
	// drawTolerance is passed by chance less than once in 10⁶: 2·exp(-2·draws·ε²), by the DKW inequality.
	drawTolerance = 0.02
)

var probes = []float64{0.02, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.98}

func (t *trial) verb() string {
	if t.layout.Discrete {
		return "sums"
	}
	return "integrates"
}

// eachCurve visits every state at every point, and adds the parameters to a failure.
func (t *trial) eachCurve(visit func(density emissions.Density, state int, c curve) (problem string, err error)) error {
	for _, params := range t.points {
		curves, err := t.curves(params)
		if err != nil {
			return err
		}
		density, err := t.emission.At(params)
		if err != nil {
			return err
		}
		for k, c := range curves {
			if problem, err := visit(density, k, c); err != nil {
				return err
			} else if problem != "" {
				return fmt.Errorf("at %s, %s", t.showState(params, k), problem)
			}
		}
	}
	return nil
}

func (t *trial) normalised() error {
	return t.eachCurve(func(_ emissions.Density, _ int, c curve) (string, error) {
		if math.Abs(c.total-1) <= massTolerance {
			return "", nil
		}
		return fmt.Sprintf("the density %s to %.6g.\nCheck the support, and that the log-density has every term, "+
			"constants included: it is off by %+.4g", t.verb(), c.total, math.Log(c.total)), nil
	})
}

func (t *trial) missing() error {
	rows := emissions.Block{Matrix: kernel.NewMatrix(t.rows.Rows, 2), Gaps: true}
	rows.CopyFrom(t.rows.ColRange(0, 2))
	rows.ColRange(0, 1).Fill(math.NaN())
	if err := t.emission.Check(rows); err != nil {
		return fmt.Errorf("a missing value, which arrives as NaN, is refused: %w", err)
	}
	logs, err := t.logLikelihood(t.points[0], rows)
	for k := 0; k < states && err == nil; k++ {
		if math.Abs(logs.At(k, 0)) > 1e-12 {
			err = fmt.Errorf("a row that is all NaN has the log-likelihood %g, not 0", logs.At(k, 0))
		}
	}
	return err
}

func (t *trial) samples() error {
	return t.eachCurve(func(density emissions.Density, state int, c curve) (string, error) {
		values := make([]float64, draws)
		if err := density.Sample(column(values...), slices.Repeat([]int{state}, draws), t.random.Uint64()); err != nil {
			return "", optional(err, "the family has no sampler, which `hmmrun sample` needs")
		}
		if j := slices.IndexFunc(values, func(x float64) bool { return !finite(x) }); j >= 0 {
			return fmt.Sprintf("a sample is %v", values[j]), nil
		} else if err := t.emission.Check(column(values...)); err != nil {
			return fmt.Sprintf("a sample is outside the support: %v", err), nil
		}
		for _, chance := range probes {
			x, share := c.quantile(chance), 0.0
			for _, value := range values {
				if value <= x {
					share += 1.0 / draws
				}
			}
			if math.Abs(share-c.below(x)) > drawTolerance {
				return fmt.Sprintf("%.1f%% of %d samples are at most %.4g, but the density gives that a chance of %.1f%%.\n"+
					"Check that the two read the parameters alike", 100*share, draws, x, 100*c.below(x)), nil
			}
		}
		return "", nil
	})
}

func (t *trial) moments() error {
	return t.eachCurve(func(density emissions.Density, state int, c curve) (string, error) {
		means, variances := kernel.NewMatrix(states, 1), kernel.NewMatrix(states, 1)
		if err := density.Moments(means, variances, column(t.rows.At(0, 0))); err != nil {
			return "", optional(err, "the family has no moments, which `hmmrun forecast` needs")
		}
		reach := max(-c.x[0], c.x[len(c.x)-1])
		mean, variance := c.moments(reach)
		if _, nearer := c.moments(reach / 10); reach >= farthestCount && math.Abs(nearer-variance) > 1e-4*variance {
			return "", nil // the tails are too heavy to integrate
		}
		if t.circular {
			return "", skip("the moments of angles are a matter of convention")
		}
		gotMean, gotVariance := means.At(state, 0), variances.At(state, 0)
		if math.Abs(gotMean-mean) <= momentTolerance*math.Sqrt(variance) && math.Abs(gotVariance-variance) <= momentTolerance*variance {
			return "", nil
		}
		return fmt.Sprintf("the mean and variance are given as %.5g and %.5g, but the density's are %.5g and %.5g",
			gotMean, gotVariance, mean, variance), nil
	})
}

func (t *trial) cdf() error {
	return t.eachCurve(func(density emissions.Density, state int, c curve) (string, error) {
		x := make([]float64, len(probes))
		for i, chance := range probes {
			x[i] = c.quantile(chance)
		}
		chances := kernel.NewMatrix(states, len(x))
		if err := density.CDF(chances, column(x...)); err != nil {
			return "", optional(err, "the family has no CDF, which forecast intervals need")
		}
		for i, got := range chances.Row(state) {
			if want := c.below(x[i]); !(math.Abs(got-want) <= chanceTolerance) {
				return fmt.Sprintf("the CDF of %.4g is %.4g, but the density %s to %.4g up to there", x[i], got, t.verb(), want), nil
			}
		}
		return "", nil
	})
}
