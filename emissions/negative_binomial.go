package emissions

import (
	"math"
	"math/rand/v2"

	"github.com/hmmrun/hmmrun/internal/special"
)

// negativeBinomial is a Poisson count whose rate is gamma, with mean m and shape r, the size.
var negativeBinomial = Distribution{
	Name:    "negative_binomial",
	Summary: "counts whose variance is above their mean",
	Support: Counts,
	Parameters: []Scalar{
		{Name: "means", Constraint: NonNegative, Mean: Raises},
		{Name: "sizes", Constraint: Positive, Min: 1e-6, Max: 1e8},
	},
	LogDensity: func(x float64, p []float64) float64 {
		return negativeBinomialLogMass(x, math.Log(p[0]), math.Log1p(p[0]/p[1]), p[1], special.NewRising(p[1]))
	},
	Sample: func(random *rand.Rand, p []float64) float64 {
		return drawPoisson(random, p[0]*math.Exp(drawLogGamma(random, p[1]))/p[1])
	},
	Moments: func(p []float64) (mean, variance float64) { return p[0], p[0] + p[0]*p[0]/p[1] },
	CDF: func(x float64, p []float64) float64 {
		return special.IncompleteBeta(p[1], x+1, p[1]/(p[0]+p[1]), p[0]/(p[0]+p[1]))
	},
	Guess: func(p []float64, mean, variance float64) {
		p[0], p[1] = max(mean, 1e-6), max(mean*mean/max(variance-mean, mean/10), 1e-2)
	},
	LogDensities: func(dst []float64, values Batch, p []float64) {
		rising, logMean, logRatio := special.NewRising(p[1]), math.Log(p[0]), math.Log1p(p[0]/p[1])
		for j, x := range values.X {
			dst[j] = negativeBinomialLogMass(x, logMean, logRatio, p[1], rising)
		}
	},
	Regressed: func(dst []float64, values Batch, links, p []float64) {
		rising := special.NewRising(p[1])
		for j, x := range values.X {
			dst[j] = negativeBinomialLogMass(x, links[j], math.Log1p(math.Exp(links[j])/p[1]), p[1], rising)
		}
	},
}

// negativeBinomialLogMass takes log m and log(1+m/r). Its terms grow as x·log x, so for a
// large count they are rearranged to grow with the size r instead.
func negativeBinomialLogMass(x, logMean, logRatio, size float64, rising special.Rising) float64 {
	if x > 1e5 && x > size {
		return -special.LogBeta(x, size) - math.Log(x) - size*logRatio - x*math.Log1p(size/math.Exp(logMean))
	}
	return rising.Log(x) - special.LogFactorial(x) + timesLog(x, logMean) - (size+x)*logRatio
}
