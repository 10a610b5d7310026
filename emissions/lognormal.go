package emissions

import (
	"math"
	"math/rand/v2"

	"github.com/hmmrun/hmmrun/internal/kernel"
)

// lognormal is the distribution of a value whose log is normal, with mean μ and deviation σ.
var lognormal = Distribution{
	Name:    "lognormal",
	Summary: "positive amounts that vary by factors",
	Support: Positives,
	Parameters: []Scalar{
		{Name: "log_means", Constraint: Real, Mean: Raises},
		{Name: "log_sds", Constraint: Positive},
	},
	LogDensity: func(x float64, p []float64) float64 {
		z := (math.Log(x) - p[0]) / p[1]
		return -z*z/2 - logRootTwoPi - math.Log(p[1]) - math.Log(x)
	},
	Sample: func(random *rand.Rand, p []float64) float64 { return math.Exp(p[0] + p[1]*random.NormFloat64()) },
	Moments: func(p []float64) (mean, variance float64) {
		square := p[1] * p[1]
		return math.Exp(p[0] + square/2), math.Exp(2*(p[0]+square)) * -math.Expm1(-square)
	},
	CDF: func(x float64, p []float64) float64 { return math.Erfc((p[0]-math.Log(x))/p[1]/math.Sqrt2) / 2 },
	Features: []Feature{logValues, func(dst []float64, values Batch) {
		kernel.Mul(dst, values.Features.Row(0), values.Features.Row(0))
	}},
	Maximize: func(p, means []float64) { p[0], p[1] = means[1], math.Sqrt(max(means[2]-means[1]*means[1], 0)) },
	Widen:    func(p []float64, floor float64) { p[1] = max(p[1], min(floor/math.Exp(p[0]), 0.5)) },
	LogDensities: func(dst []float64, values Batch, p []float64) {
		kernel.Affine(dst, 1, values.Features.Row(0), -p[0])
		lognormalOfResiduals(dst, values, p[1])
	},
	Regressed: func(dst []float64, values Batch, links, p []float64) {
		copy(dst, values.Features.Row(0))
		kernel.AddScaled(dst, -1, links)
		lognormalOfResiduals(dst, values, p[1])
	},
}

// lognormalOfResiduals replaces each log x - μ by the log-density of x.
func lognormalOfResiduals(x []float64, values Batch, sd float64) {
	kernel.Mul(x, x, x)
	kernel.Affine(x, -min(0.5/(sd*sd), math.MaxFloat64), x, -logRootTwoPi-math.Log(sd))
	kernel.AddScaled(x, -1, values.Features.Row(0))
}
