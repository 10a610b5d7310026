package emissions

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/hmmrun/hmmrun/internal/kernel"
	"github.com/hmmrun/hmmrun/internal/special"
)

// binomial has the mass C(n, x)·pˣ·(1-p)ⁿ⁻ˣ.
var binomial = Distribution{
	Name:       "binomial",
	Summary:    "successes in a known number of trials",
	Support:    Counts,
	Parameters: []Scalar{{Name: "probabilities", Constraint: Probability, Mean: Raises}},
	Attributes: []Attribute{{Name: "trials", Kind: NumberOrColumn, Required: true}},
	Validate: func(attributes []float64) error {
		if trials := attributes[0]; !math.IsNaN(trials) && !Counts.containsAll(trials) {
			return &AttributeError{"trials", "must be a whole number, 0 or more"}
		}
		return nil
	},
	Refuse: func(x float64, attributes []float64) string {
		if x > attributes[0] {
			return fmt.Sprintf("is more than the number of trials, %.0f", attributes[0])
		}
		return ""
	},
	LogDensity: func(x float64, p []float64) float64 {
		return logChoose(p[1], x) + timesLog(x, math.Log(p[0])) + timesLog(p[1]-x, math.Log1p(-p[0]))
	},
	Sample:  func(random *rand.Rand, p []float64) float64 { return drawBinomial(random, p[1], p[0]) },
	Moments: func(p []float64) (mean, variance float64) { return p[1] * p[0], p[1] * p[0] * (1 - p[0]) },
	CDF: func(x float64, p []float64) float64 {
		if x >= p[1] {
			return 1
		}
		return special.IncompleteBeta(p[1]-x, x+1, 1-p[0], p[0])
	},
	Features: []Feature{func(dst []float64, values Batch) {
		for j, trials := range values.Attributes.Row(0) {
			dst[j] = logChoose(trials, values.X[j])
		}
	}},
	Maximize: func(p, means []float64) { p[0] = means[0] / p[1] },
	LogDensities: func(dst []float64, values Batch, p []float64) {
		success, failure, ways := math.Log(p[0]), math.Log1p(-p[0]), values.Features.Row(0)
		for j, trials := range values.Attributes.Row(0) {
			dst[j] = ways[j] + timesLog(values.X[j], success) + timesLog(trials-values.X[j], failure)
		}
	},
	// With η the logit, the log-mass is log C(n, x) + x·η - n·log(1+e^η).
	Regressed: func(dst []float64, values Batch, links, _ []float64) {
		kernel.Mul(dst, values.X, links)
		kernel.AddScaled(dst, 1, values.Features.Row(0))
		kernel.Exp(links, links)
		kernel.Affine(links, 1, links, 1)
		kernel.Log(links, links)
		kernel.Mul(links, links, values.Attributes.Row(0))
		kernel.AddScaled(dst, -1, links)
	},
}

func logChoose(n, x float64) float64 {
	return special.LogFactorial(n) - special.LogFactorial(x) - special.LogFactorial(n-x)
}

// drawBinomial counts the uniform draws that fall under the chance. The median draw has a beta
// distribution and settles half of them at once.
func drawBinomial(random *rand.Rand, trials, chance float64) (successes float64) {
	for trials > 16 {
		rank := math.Floor((trials + 1) / 2)
		if median := drawBeta(random, rank, trials+1-rank); median < chance {
			successes, trials, chance = successes+rank, trials-rank, (chance-median)/(1-median)
		} else {
			trials, chance = rank-1, chance/median
		}
	}
	for range int(trials) {
		if random.Float64() < chance {
			successes++
		}
	}
	return successes
}
