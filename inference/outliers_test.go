package inference

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestOutliersAreFewAndFar(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	x := aroundMeans(rng, stickyStates(rng, 300, 0.1, 1, 1), 0, 6)
	for _, c := range []struct{ extra, want []float64 }{
		{[]float64{math.NaN(), 20}, nil},
		{[]float64{1e9, math.NaN(), -999}, []float64{-999, 1e9}},
		{slices.Repeat([]float64{999}, 30), nil},
	} {
		if got := Outliers(slices.Concat(c.extra, x)); !slices.Equal(got, c.want) {
			t.Errorf("with %v: got %v", c.extra, got)
		}
	}
}

func TestVastOutlierLeavesTheOtherStatesExact(t *testing.T) {
	fitWith := func(outlier float64, covariance string) *Fit {
		rng := rand.New(rand.NewPCG(2, 0))
		x := aroundMeans(rng, stickyStates(rng, 200, 0.1, 1, 1), 0, 6)
		x[199] = outlier
		return mustFit(t, numbers(x).fitter(t, oneLatent("chain", "states = 3", 1, "gaussian", covariance)))
	}
	want := fitWith(1e3, `covariance = "tied"`)
	for _, outlier := range []float64{1e20, 1e100, 1e150} {
		if fit := fitWith(outlier, `covariance = "tied"`); math.Abs(fit.LogLikelihood-want.LogLikelihood) > 1e-3 || fit.Unsound {
			t.Errorf("%g: log-likelihood %g, want %g; notes %q", outlier, fit.LogLikelihood, want.LogLikelihood, fit.Notes)
		}
		if fit := fitWith(outlier, ""); fit.Visits[0][2] < 1.5 && !fit.Unsound || !hasNote(fit, "1 value far from all the others") {
			t.Errorf("%g: rows %v, unsound %v, notes %q", outlier, fit.Visits, fit.Unsound, fit.Notes)
		}
	}
}
