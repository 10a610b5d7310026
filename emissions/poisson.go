package emissions

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/hmmrun/hmmrun/internal/kernel"
	"github.com/hmmrun/hmmrun/internal/special"
)

// poisson has the mass λˣ·e^-λ / x!.
var poisson = Distribution{
	Name:       "poisson",
	Summary:    "counts whose variance is their mean",
	Support:    Counts,
	Parameters: []Scalar{{Name: "rates", Constraint: NonNegative, Mean: Raises}},
	LogDensity: poissonLogMass,
	Sample:     func(random *rand.Rand, p []float64) float64 { return drawPoisson(random, p[0]) },
	Moments:    func(p []float64) (mean, variance float64) { return p[0], p[0] },
	CDF:        func(x float64, p []float64) float64 { return mathext.GammaIncRegComp(x+1, p[0]) },
	Features:   []Feature{logFactorials},
	Maximize:   func(p, means []float64) { p[0] = means[0] },
	LogDensities: func(dst []float64, values Batch, p []float64) {
		if p[0] == 0 {
			for j, x := range values.X {
				dst[j] = poissonLogMass(x, p)
			}
			return
		}
		kernel.Affine(dst, math.Log(p[0]), values.X, -p[0])
		kernel.AddScaled(dst, -1, values.Features.Row(0))
	},
	Regressed: func(dst []float64, values Batch, links, _ []float64) {
		kernel.Mul(dst, values.X, links)
		kernel.Exp(links, links)
		kernel.AddScaled(dst, -1, links)
		kernel.AddScaled(dst, -1, values.Features.Row(0))
	},
}

func poissonLogMass(x float64, p []float64) float64 {
	return timesLog(x, math.Log(p[0])) - p[0] - special.LogFactorial(x)
}

// timesLog returns count·log, which is 0 for no count even if the log is -Inf.
func timesLog(count, log float64) float64 {
	if count == 0 {
		return 0
	}
	return count * log
}

func logFactorials(dst []float64, values Batch) {
	for j, x := range values.X {
		dst[j] = special.LogFactorial(x)
	}
}

// hugeVariance is where rejection samplers of counts lose their digits, and a rounded normal
// is as good.
const hugeVariance = 1e10

func drawPoisson(random *rand.Rand, rate float64) float64 {
	if rate = min(rate, largestCount); rate > hugeVariance {
		return math.Round(rate + math.Sqrt(rate)*random.NormFloat64())
	}
	return distuv.Poisson{Lambda: rate, Src: random}.Rand()
}
