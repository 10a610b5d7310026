package emissions

import (
	"math"
	"math/rand/v2"

	"github.com/hmmrun/hmmrun/internal/kernel"
	"github.com/hmmrun/hmmrun/internal/special"
)

// betaFamily has the density xᵃ⁻¹·(1-x)ᵇ⁻¹ / B(a, b). The logit of its mean is log a - log b.
var betaFamily = Distribution{
	Name:    "beta",
	Summary: "proportions strictly between 0 and 1",
	Support: Proportions,
	Parameters: []Scalar{
		{Name: "alphas", Constraint: Positive, Mean: Raises},
		{Name: "betas", Constraint: Positive},
	},
	LogDensity: func(x float64, p []float64) float64 {
		return (p[0]-1)*math.Log(x) + (p[1]-1)*math.Log1p(-x) - special.LogBeta(p[0], p[1])
	},
	Sample: func(random *rand.Rand, p []float64) float64 { return drawBeta(random, p[0], p[1]) },
	Moments: func(p []float64) (mean, variance float64) {
		total := p[0] + p[1]
		return p[0] / total, p[0] / total * p[1] / total / (total + 1)
	},
	CDF:      func(x float64, p []float64) float64 { return special.IncompleteBeta(p[0], p[1], x, 1-x) },
	Features: []Feature{logValues, logComplements},
	Maximize: func(p, means []float64) { p[0], p[1] = betaShapes(means[1], means[2]) },
	Widen: func(p []float64, floor float64) {
		total := p[0] + p[1]
		if most := max(p[0]/total*p[1]/total/(floor*floor)-1, 2); total > most {
			p[0], p[1] = p[0]/total*most, p[1]/total*most
		}
	},
	LogDensities: func(dst []float64, values Batch, p []float64) {
		kernel.Affine(dst, p[0]-1, values.Features.Row(0), -special.LogBeta(p[0], p[1]))
		kernel.AddScaled(dst, p[1]-1, values.Features.Row(1))
	},
}

// logComplements is the feature log(1-x).
func logComplements(dst []float64, values Batch) {
	kernel.Affine(dst, -1, values.X, 1)
	kernel.Log(dst, dst)
	for j, x := range values.X {
		dst[j] += (1 - (1 - x)) - x // what rounding 1-x lost, which matters only for a small x
	}
}

// betaShapes solves ψ(a) - ψ(a+b) = mean log x and ψ(b) - ψ(a+b) = mean log(1-x) by Newton's method.
func betaShapes(meanLog, meanLogComplement float64) (a, b float64) {
	low, high := min(meanLog, meanLogComplement), max(meanLog, meanLogComplement)
	gap := max(-math.Expm1(high)-math.Exp(low), 1e-14*math.Exp(low))
	a, b = 0.5+math.Exp(meanLog)/(2*gap), 0.5+math.Exp(meanLogComplement)/(2*gap)
	for i := 0; i < 100 && min(a, b) < 1e6; i++ { // beyond that, the first guess is exact enough
		slopeA := meanLog + math.Log1p(b/a) + special.LogMinusDigamma(a) - special.LogMinusDigamma(a+b)
		slopeB := meanLogComplement + math.Log1p(a/b) + special.LogMinusDigamma(b) - special.LogMinusDigamma(a+b)
		cross := special.Trigamma(a + b)
		curveA, curveB := special.Trigamma(a)-cross, special.Trigamma(b)-cross
		determinant := curveA*curveB - cross*cross
		if !(determinant > 0) {
			break
		}
		stepA, stepB := (curveB*slopeA+cross*slopeB)/determinant, (cross*slopeA+curveA*slopeB)/determinant
		length := 1 / max(1, -2*stepA/a, -2*stepB/b) // at most halve either
		a, b = a+length*stepA, b+length*stepB
		if math.Abs(stepA) < 1e-8*a && math.Abs(stepB) < 1e-8*b {
			break
		}
	}
	return a, b
}

func drawBeta(random *rand.Rand, a, b float64) float64 {
	return 1 / (1 + math.Exp(drawLogGamma(random, b)-drawLogGamma(random, a)))
}
