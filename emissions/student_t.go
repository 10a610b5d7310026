package emissions

import (
	"math"
	"math/rand/v2"

	"github.com/hmmrun/hmmrun/internal/kernel"
	"github.com/hmmrun/hmmrun/internal/special"
)

// studentT has a density proportional to (1 + z²/ν)^-(ν+1)/2, where z = (x-μ)/σ.
var studentT = Distribution{
	Name:    "student_t",
	Summary: "numbers with outliers",
	Support: Reals,
	Parameters: []Scalar{
		{Name: "locations", Constraint: Real, Mean: Raises},
		{Name: "scales", Constraint: Positive},
		{Name: "degrees", Constraint: Positive, Min: 0.5, Max: 1e4},
	},
	LogDensity: func(x float64, p []float64) float64 {
		z := (x - p[0]) / p[1]
		return studentPeak(p) - (p[2]+1)/2*math.Log1p(z*z/p[2])
	},
	Sample: func(random *rand.Rand, p []float64) float64 {
		return p[0] + p[1]*random.NormFloat64()*math.Sqrt(p[2]/2)*math.Exp(-drawLogGamma(random, p[2]/2)/2)
	},
	// With one degree or fewer there is no mean, and the median stands in.
	Moments: func(p []float64) (mean, variance float64) {
		if p[2] <= 2 {
			return p[0], math.Inf(1)
		}
		return p[0], p[1] * p[1] * p[2] / (p[2] - 2)
	},
	CDF: func(x float64, p []float64) float64 {
		z := (x - p[0]) / p[1]
		tail := special.IncompleteBeta(p[2]/2, 0.5, 1/(1+z*z/p[2]), 1/(1+p[2]/(z*z))) / 2
		if z > 0 {
			return 1 - tail
		}
		return tail
	},
	Guess: func(p []float64, mean, variance float64) { p[0], p[1], p[2] = mean, math.Sqrt(variance*3/5), 5 },
	Widen: func(p []float64, floor float64) { p[1] = max(p[1], floor) },
	LogDensities: func(dst []float64, values Batch, p []float64) {
		kernel.Affine(dst, 1, values.X, -p[0])
		studentOfResiduals(dst, p)
	},
	Regressed: func(dst []float64, values Batch, links, p []float64) {
		copy(dst, values.X)
		kernel.AddScaled(dst, -1, links)
		studentOfResiduals(dst, p)
	},
}

var logRootTwoPi = math.Log(2*math.Pi) / 2

// studentPeak is the log-density at the location.
func studentPeak(p []float64) float64 {
	return special.NewRising(p[2]/2).Log(0.5) - logRootTwoPi - math.Log(p[1])
}

// studentOfResiduals replaces each x-μ by its log-density.
func studentOfResiduals(x, p []float64) {
	if p[2] > 1e5 { // 1 + z²/ν would round z² away
		peak := studentPeak(p)
		for j, residual := range x {
			x[j] = peak - (p[2]+1)/2*math.Log1p(residual/p[1]*residual/p[1]/p[2])
		}
		return
	}
	kernel.Affine(x, 1/p[1], x, 0)
	kernel.Mul(x, x, x)
	kernel.Affine(x, 1/p[2], x, 1)
	kernel.Log(x, x)
	kernel.Affine(x, -(p[2]+1)/2, x, studentPeak(p))
}
