package emissions

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/integrate/quad"

	"github.com/hmmrun/hmmrun/internal/kernel"
	"github.com/hmmrun/hmmrun/internal/special"
)

// vonMises has the density e^(κ·cos(x-μ)) / 2π·I₀(κ). Its draws, moments and CDF are those of
// the turn from μ-π to μ+π.
var vonMises = Distribution{
	Name:    "von_mises",
	Summary: "angles in radians",
	Support: Angles,
	Parameters: []Scalar{
		{Name: "means", Constraint: Angle, Mean: Raises},
		{Name: "concentrations", Constraint: NonNegative},
	},
	LogDensity: func(x float64, p []float64) float64 { return vonMisesPeak(p[1]) - p[1]*versine(x-p[0]) },
	Sample:     func(random *rand.Rand, p []float64) float64 { return p[0] + drawVonMises(random, p[1]) },
	Moments: func(p []float64) (mean, variance float64) {
		return p[0], 2 * vonMisesIntegral(p[1], math.Pi, 2)
	},
	CDF: func(x float64, p []float64) float64 {
		if math.Abs(x-p[0]) >= math.Pi {
			return 0.5 + math.Copysign(0.5, x-p[0])
		}
		return 0.5 + math.Copysign(vonMisesIntegral(p[1], math.Abs(x-p[0]), 0), x-p[0])
	},
	Features: []Feature{Each(math.Cos), Each(math.Sin)},
	Maximize: func(p, means []float64) {
		p[0], p[1] = math.Atan2(means[2], means[1]), special.InverseBesselRatio(math.Hypot(means[1], means[2]))
	},
	Widen: func(p []float64, floor float64) { p[1] = min(p[1], 1/(floor*floor)) },
	LogDensities: func(dst []float64, values Batch, p []float64) {
		sin, cos := math.Sincos(p[0])
		kernel.Affine(dst, p[1]*cos, values.Features.Row(0), vonMisesPeak(p[1])-p[1])
		kernel.AddScaled(dst, p[1]*sin, values.Features.Row(1))
	},
	Regressed: func(dst []float64, values Batch, links, p []float64) {
		peak := vonMisesPeak(p[1])
		for j, x := range values.X {
			dst[j] = peak - p[1]*versine(x-links[j])
		}
	},
}

// vonMisesPeak is the log-density at the mean.
func vonMisesPeak(concentration float64) float64 {
	return -math.Log(2 * math.Pi * special.ScaledBessel(0, concentration))
}

// versine is 1 - cos x, without cancellation.
func versine(x float64) float64 {
	sin := math.Sin(x / 2)
	return 2 * sin * sin
}

// vonMisesIntegral integrates the density times (x-μ)^power from μ to μ+distance.
func vonMisesIntegral(concentration, distance, power float64) float64 {
	peak := vonMisesPeak(concentration)
	f := func(x float64) float64 { return math.Pow(x, power) * math.Exp(peak-concentration*versine(x)) }
	return quad.Fixed(f, 0, min(distance, 12/math.Sqrt(concentration)), 40, quad.Legendre{}, 0)
}

// drawVonMises draws x-μ by rejection, from the uniform or, as versine x ≥ 2x²/π², from a normal.
// Either accepts about half of its draws or more.
func drawVonMises(random *rand.Rand, concentration float64) float64 {
	for {
		x, envelope := math.Pi*(2*random.Float64()-1), 0.0
		if concentration > 0.5 {
			z := random.NormFloat64()
			x, envelope = z*math.Pi/2/math.Sqrt(concentration), z*z/2
		}
		if math.Abs(x) <= math.Pi && random.ExpFloat64() > concentration*versine(x)-envelope {
			return x
		}
	}
}
