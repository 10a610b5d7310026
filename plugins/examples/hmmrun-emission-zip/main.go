// Command hmmrun-emission-zip is a plugin with its own M-step: the zero-inflated Poisson.
// A count is zero with the chance π, and otherwise Poisson with the rate λ.
package main

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/hmmrun/hmmrun/emissions"
	"github.com/hmmrun/hmmrun/plugins"
)

var zip = emissions.Distribution{
	Name:    "zip",
	Version: "1.0.0",
	Summary: "counts with extra zeros: the zero-inflated Poisson",
	Support: emissions.Counts,
	Parameters: []emissions.Scalar{
		{Name: "inflations", Constraint: emissions.Probability},
		{Name: "rates", Constraint: emissions.Positive, Mean: emissions.Raises},
	},
	LogDensity: logDensity,
	Features:   []emissions.Feature{emissions.Each(isZero)},
	Maximize:   maximize,
	Sample: func(random *rand.Rand, p []float64) float64 {
		if random.Float64() < p[0] {
			return 0
		}
		return distuv.Poisson{Lambda: p[1], Src: random}.Rand()
	},
	Moments: func(p []float64) (mean, variance float64) {
		mean = (1 - p[0]) * p[1]
		return mean, mean * (1 + p[0]*p[1])
	},
	CDF: func(x float64, p []float64) float64 {
		return p[0] + (1-p[0])*mathext.GammaIncRegComp(x+1, p[1])
	},
}

func logDensity(x float64, p []float64) float64 {
	inflation, rate := p[0], p[1]
	if x == 0 && inflation > 0 {
		return math.Log(inflation + (1-inflation)*math.Exp(-rate))
	}
	logFactorial, _ := math.Lgamma(x + 1)
	return math.Log1p(-inflation) + x*math.Log(rate) - rate - logFactorial
}

func isZero(x float64) float64 {
	if x == 0 {
		return 1
	}
	return 0
}

// maximize matches the mean and the share of zeros. The counts above zero then have the mean
// m = λ/(1 - exp(-λ)), and π = 1 - mean/λ.
func maximize(p, means []float64) {
	mean, zeros := max(means[0], 1e-10), means[1]
	rate := mean // with no zeros to spare, it is a plain Poisson
	if zeros > math.Exp(-mean) && zeros < 1 {
		// λ - m·(1 - exp(-λ)) is convex, so Newton's method falls from m to its root.
		m := mean / (1 - zeros)
		rate = m
		for step := m; step > 1e-13*rate && rate > mean; rate -= step {
			step = (rate + m*math.Expm1(-rate)) / (1 - m*math.Exp(-rate))
		}
	}
	rate = max(rate, mean)
	p[0], p[1] = 1-mean/rate, rate
}

func main() { plugins.Serve(zip) }
