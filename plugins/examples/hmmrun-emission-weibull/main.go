// Command hmmrun-emission-weibull is the least that a plugin can be: a log-density.
package main

import (
	"math"

	"github.com/hmmrun/hmmrun/emissions"
	"github.com/hmmrun/hmmrun/plugins"
)

var weibull = emissions.Distribution{
	Name:    "weibull",
	Version: "1.0.0",
	Summary: "positive values, such as wind speeds and lifetimes",
	Support: emissions.Positives,
	Parameters: []emissions.Scalar{
		{Name: "shapes", Constraint: emissions.Positive},
		{Name: "scales", Constraint: emissions.Positive, Mean: emissions.Raises},
	},
	// f(x) = (k/x)·z·exp(-z), where z = (x/λ)^k.
	LogDensity: func(x float64, p []float64) float64 {
		shape, scale := p[0], p[1]
		logZ := shape * math.Log(x/scale)
		return math.Log(shape/x) + logZ - math.Exp(logZ)
	},
}

func main() { plugins.Serve(weibull) }
