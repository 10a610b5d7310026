package emissions

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestDensityOnlyInAnyUnits(t *testing.T) {
	for _, unit := range []float64{1e-6, 1, 1e6} {
		for _, s := range []specimen{
			{testWeibull, []float64{0.6, 300, unit, 7 * unit}},
			{gammaFamily, []float64{2, 5000, 1 / unit, 100 / unit}},
			{studentT, []float64{1e4 * unit, 1.2e4 * unit, unit, 2 * unit, 3, 4}},
			{lognormal, []float64{math.Log(unit) + 2, math.Log(unit) - 1, 2, 0.01}},
		} {
			setup := plainSetup(2)
			setup.Columns[0] = Column{Center: unit, Scale: 5 * unit}
			if s.Support == Reals {
				setup.Columns[0] = Column{Center: 1.1e4 * unit, Scale: 1e3 * unit}
			}
			r := drawnTrial(t, densityOnly(s.Distribution), setup, s.truth, 1000)
			r.expectOptimum(r.converge(r.start(s.truth)), s.truth)
		}
	}
}

func TestDensityOnlyWithEdgesAndKinks(t *testing.T) {
	pareto := Distribution{Name: "pareto", Support: Positives,
		Parameters: []Scalar{{Name: "minima", Constraint: Positive}, {Name: "tails", Constraint: Positive}},
		LogDensity: func(x float64, p []float64) float64 {
			if x < p[0] {
				return math.Inf(-1)
			}
			return math.Log(p[1]/x) + p[1]*math.Log(p[0]/x)
		},
		Sample: func(random *rand.Rand, p []float64) float64 { return p[0] * math.Exp(random.ExpFloat64()/p[1]) },
	}
	laplace := Distribution{Name: "laplace", Support: Reals,
		Parameters: []Scalar{{Name: "locations", Constraint: Real}, {Name: "scales", Constraint: Positive}},
		LogDensity: func(x float64, p []float64) float64 { return -math.Abs(x-p[0])/p[1] - math.Log(2*p[1]) },
		Sample: func(random *rand.Rand, p []float64) float64 {
			return p[0] + p[1]*(random.ExpFloat64()-random.ExpFloat64())
		},
	}
	for _, s := range []specimen{{pareto, []float64{20, 3}}, {laplace, []float64{20, 3}}} {
		r := drawnTrial(t, s.Distribution, plainSetup(1), s.truth, 1000)
		r.expect(s.Name, r.converge(r.start(s.truth)), s.truth, 0.1)
		r.expect(s.Name+" from afar", r.converge([]float64{5, 0.5}), s.truth, 0.1)
	}
}

// An author may give an M-step and nothing else that the built-in families have.
func TestAuthorsExactSteps(t *testing.T) {
	inverseGaussian := Distribution{Name: "inverse_gaussian", Support: Positives,
		Parameters: []Scalar{{Name: "means", Constraint: Positive}, {Name: "shapes", Constraint: Positive}},
		LogDensity: func(x float64, p []float64) float64 {
			return math.Log(p[1]/(2*math.Pi*x*x*x))/2 - p[1]*(x-p[0])*(x-p[0])/(2*p[0]*p[0]*x)
		},
		Features: []Feature{Each(func(x float64) float64 { return 1 / x })},
		Maximize: func(p, means []float64) { p[0], p[1] = means[0], 1/(means[1]-1/means[0]) },
	}
	hurdle := Distribution{Name: "hurdle", Support: Counts,
		Parameters: []Scalar{{Name: "zeros", Constraint: Probability}, {Name: "rates", Constraint: Positive}},
		LogDensity: func(x float64, p []float64) float64 {
			if x == 0 {
				return math.Log(p[0])
			}
			return math.Log1p(-p[0]) + poissonLogMass(x-1, p[1:])
		},
		Features: []Feature{Each(func(x float64) float64 { return min(x, 1) })},
		Maximize: func(p, means []float64) { p[0], p[1] = 1-means[1], means[0]/means[1]-1 },
	}
	for _, c := range []struct {
		Distribution
		values   []float64
		repeated float64
	}{{inverseGaussian, []float64{300, 900, 450, 2000, 700}, 0.3}, {hurdle, []float64{0, 0, 4, 9, 700, 0, 3}, 0}} {
		r, rough := newTrial(t, c.Distribution, plainSetup(1), c.values), []float64{0.5, 20}
		r.expectOptimum(r.start(rough), rough)
		for held := range rough {
			r.expectOptimum(r.step(rough, held), rough, held)
		}
		r.rows.Fill(c.repeated)
		for _, params := range [][]float64{r.start(rough), r.step(rough)} {
			collapsed, err := r.at(params).Collapsed()
			r.check(err)
			if score := r.score(params) / float64(r.rows.Cols); collapsed[0] != (c.Support != Counts) || score < -1e-9 || score > 12 {
				t.Errorf("%s on one value: %v scores %v; collapsed is %v", c.Name, params, score, collapsed)
			}
		}
	}
}
