package check_test

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/hmmrun/hmmrun/emissions"
	"github.com/hmmrun/hmmrun/plugins/check"
)

func TestBuiltinsPass(t *testing.T) {
	for _, family := range emissions.Builtin() {
		t.Run(family.Describe().Name, func(t *testing.T) {
			t.Parallel()
			report := check.Family(family, nil)
			if t.Logf("\n%v", report); report.Failed() {
				t.Fail()
			}
		})
	}
}

func exponential() emissions.Distribution {
	return emissions.Distribution{
		Name:       "exponential",
		Support:    emissions.NonNegatives,
		Parameters: []emissions.Scalar{{Name: "rates", Constraint: emissions.Positive}},
		LogDensity: func(x float64, p []float64) float64 { return math.Log(p[0]) - p[0]*x },
		Maximize:   func(p, means []float64) { p[0] = 1 / means[0] },
		Sample:     func(random *rand.Rand, p []float64) float64 { return random.ExpFloat64() / p[0] },
		Moments:    func(p []float64) (float64, float64) { return 1 / p[0], 1 / (p[0] * p[0]) },
		CDF:        func(x float64, p []float64) float64 { return -math.Expm1(-p[0] * x) },
	}
}

// wantFailure requires that the test with these words in its name fails, and no other.
func wantFailure(t *testing.T, family emissions.Family, test, reason string) {
	t.Helper()
	report := check.Family(family, nil)
	t.Logf("\n%v", report)
	found := false
	for _, result := range report {
		if !strings.Contains(result.Test, test) && result.Verdict == check.Failed {
			t.Errorf("%q failed too", result.Test)
		}
		found = found || result.Verdict == check.Failed && strings.Contains(result.Reason, reason)
	}
	if !found {
		t.Errorf("no failure says %q", reason)
	}
}

func TestRightFamilyPassesEverything(t *testing.T) {
	for _, result := range check.Family(exponential(), nil) {
		if result.Verdict != check.Passed {
			t.Error(result)
		}
	}
}

func TestMistakesAreFound(t *testing.T) {
	type family = emissions.Distribution
	for name, c := range map[string]struct {
		spoil        func(*family)
		test, reason string
	}{
		"a constant left in": {func(d *family) {
			d.LogDensity = func(x float64, p []float64) float64 { return math.Log(1.01*p[0]) - p[0]*x }
		}, "integrates to 1", "integrates to 1.01"},
		"a sum that falls short": {func(d *family) {
			*d = family{Name: "geometric", Support: emissions.Counts,
				Parameters: []emissions.Scalar{{Name: "p", Constraint: emissions.Probability}},
				LogDensity: func(x float64, p []float64) float64 { return math.Log(p[0]) + (x+1)*math.Log1p(-p[0]) }}
		}, "sums to 1", "the density sums to 0."},
		"an M-step upside down": {func(d *family) {
			d.Maximize = func(p, means []float64) { p[0] = means[0] }
		}, "M-step", "M-step"},
		"an M-step that is nearly right": {func(d *family) {
			d.Maximize = func(p, means []float64) { p[0] = 1.05 / means[0] }
		}, "M-step", "M-step"},
		"a sampler by scale": {func(d *family) {
			d.Sample = func(random *rand.Rand, p []float64) float64 { return random.ExpFloat64() * p[0] }
		}, "samples", "samples are at most"},
		"a deviation for a variance": {func(d *family) {
			d.Moments = func(p []float64) (float64, float64) { return 1 / p[0], 1 / p[0] }
		}, "moments", "the density's are"},
		"the wrong tail": {func(d *family) {
			d.CDF = func(x float64, p []float64) float64 { return math.Exp(-p[0] * x) }
		}, "CDF", "the CDF of"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := exponential()
			c.spoil(&d)
			wantFailure(t, d, c.test, c.reason)
		})
	}
}

// careless is a family with a mistake that a Distribution cannot make.
type careless struct {
	emissions.Family
	emissions.Emission
	emissions.Density
	overwrites bool // or else it ignores what is held
}

func (c careless) Configure(setup emissions.Setup) (_ emissions.Emission, err error) {
	c.Emission, err = c.Family.Configure(setup)
	return c, err
}

func (c careless) At(params []float64) (_ emissions.Density, err error) {
	c.Density, err = c.Emission.At(params)
	return c, err
}

func (c careless) Accumulate(stats []float64, rows emissions.Block, weights emissions.Matrix) error {
	if c.overwrites {
		clear(stats)
	}
	return c.Density.Accumulate(stats, rows, weights)
}

func (c careless) Maximize(next []float64, held []bool, stats []float64) error {
	if !c.overwrites {
		held = make([]bool, len(held))
	}
	return c.Density.Maximize(next, held, stats)
}

func TestBookkeepingMistakesAreFound(t *testing.T) {
	wantFailure(t, careless{Family: exponential(), overwrites: true}, "statistics add", "not overwrite")
	wantFailure(t, careless{Family: exponential()}, "fixed", "the M-step changed rates")
}

func TestAwkwardDensitiesPass(t *testing.T) {
	scale := emissions.Scalar{Name: "scales", Constraint: emissions.Positive}
	for _, d := range []emissions.Distribution{
		{Name: "cauchy", Support: emissions.Reals,
			Parameters: []emissions.Scalar{scale, {Name: "locations", Constraint: emissions.Real, Mean: emissions.Raises}},
			LogDensity: func(x float64, p []float64) float64 {
				return -math.Log(math.Pi*p[0]) - math.Log1p((x-p[1])*(x-p[1])/(p[0]*p[0]))
			}},
		{Name: "unbounded", Support: emissions.Positives, Parameters: []emissions.Scalar{scale},
			LogDensity: func(x float64, p []float64) float64 { return -x/p[0] - math.Log(math.Pi*x*p[0])/2 }},
		{Name: "pareto", Support: emissions.Positives, Parameters: []emissions.Scalar{scale},
			Refuse:     func(x float64, _ []float64) string { return map[bool]string{true: "is below 5"}[x < 5] },
			LogDensity: func(x float64, p []float64) float64 { return math.Log(p[0]/x) - p[0]*math.Log(x/5) }},
	} {
		if report := check.Family(d, nil); report.Failed() {
			t.Errorf("%s\n%v", d.Name, report)
		}
	}
}

func TestAttributes(t *testing.T) {
	for _, c := range [][3]string{{"covariance", "diag", ""}, {"covariance", "round", "must be one of"}, {"colour", "red", "no attribute"}} {
		report := check.Family(emissions.Gaussian{}, map[string]string{c[0]: c[1]})
		if report.Failed() != (c[2] != "") || !strings.Contains(report.String(), c[2]) {
			t.Errorf("%v\n%v", c, report)
		}
	}
}
