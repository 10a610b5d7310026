package emissions

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/hmmrun/hmmrun/internal/kernel"
	"github.com/hmmrun/hmmrun/internal/special"
)

// gammaFamily has the density rᵏ·xᵏ⁻¹·e^-rx / Γ(k).
var gammaFamily = Distribution{
	Name:    "gamma",
	Summary: "positive amounts, such as waiting times",
	Support: Positives,
	Parameters: []Scalar{
		{Name: "shapes", Constraint: Positive},
		{Name: "rates", Constraint: Positive, Mean: Lowers},
	},
	LogDensity: func(x float64, p []float64) float64 {
		return p[0]*math.Log(p[1]) - special.LogGamma(p[0]) + (p[0]-1)*math.Log(x) - p[1]*x
	},
	Sample:  func(random *rand.Rand, p []float64) float64 { return math.Exp(drawLogGamma(random, p[0])) / p[1] },
	Moments: func(p []float64) (mean, variance float64) { return p[0] / p[1], p[0] / p[1] / p[1] },
	CDF: func(x float64, p []float64) float64 {
		return mathext.GammaIncReg(p[0], min(p[1]*x, math.MaxFloat64))
	},
	Features: []Feature{logValues},
	Maximize: func(p, means []float64) {
		p[0] = gammaShape(math.Log(means[0]) - means[1])
		p[1] = p[0] / means[0]
	},
	Widen: func(p []float64, floor float64) {
		mean := p[0] / p[1]
		if most := max((mean/floor)*(mean/floor), 1); p[0] > most {
			p[0], p[1] = most, most/mean
		}
	},
	LogDensities: func(dst []float64, values Batch, p []float64) {
		kernel.Affine(dst, p[0]-1, values.Features.Row(0), p[0]*math.Log(p[1])-special.LogGamma(p[0]))
		kernel.AddScaled(dst, -p[1], values.X)
	},
	Regressed: func(dst []float64, values Batch, links, p []float64) {
		kernel.Affine(dst, p[0]-1, values.Features.Row(0), -special.LogGamma(p[0]))
		kernel.AddScaled(dst, p[0], links)
		kernel.Exp(links, links)
		kernel.Mul(links, links, values.X)
		kernel.AddScaled(dst, -1, links)
	},
}

func logValues(dst []float64, values Batch) { kernel.Log(dst, values.X) }

// gammaShape solves log k - ψ(k) = gap, by Newton's method in 1/k, where it is nearly linear.
func gammaShape(gap float64) float64 {
	if gap < 1e-7 {
		return 0.5/max(gap, 1e-15) + 1.0/6
	}
	k := (3 - gap + math.Sqrt((gap-3)*(gap-3)+24*gap)) / (12 * gap)
	for range 4 {
		k = 1 / (1/k + (special.LogMinusDigamma(k)-gap)/(k-k*k*special.Trigamma(k)))
	}
	return k
}

// drawLogGamma returns the log of a gamma draw of rate 1, as a small shape's draw underflows.
func drawLogGamma(random *rand.Rand, shape float64) float64 {
	if shape < 1 {
		return drawLogGamma(random, shape+1) - random.ExpFloat64()/shape
	}
	return math.Log(distuv.Gamma{Alpha: shape, Beta: 1, Src: random}.Rand())
}
