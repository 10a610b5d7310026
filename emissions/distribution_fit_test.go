package emissions

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
)

func TestDistributionRecovery(t *testing.T) {
	eachSpecimen(t, func(t *testing.T, s specimen) {
		r := drawnTrial(t, s.Distribution, plainSetup(2), s.truth, 6000)
		wrong := slices.Repeat([]float64{0.9}, len(s.truth))
		if withinShare(wrong, s.truth, 0.25) || r.score(r.step(wrong)) <= r.score(wrong) {
			t.Error("the first step should have far to go, and go uphill")
		}
		fitted := r.converge(wrong)
		r.expect("from a wrong start", fitted, s.truth, 0.25)
		r.expectOptimum(fitted, s.truth)
		r.expect("start", r.start(s.truth), fitted, 0.02)

		r = drawnTrial(t, densityOnly(s.Distribution), plainSetup(2), s.truth, 6000)
		started := r.start(s.truth)
		r.expect("density-only start", started, fitted, 0.02)
		r.expect("density-only fit", r.converge(started), fitted, 1e-4)
	})
}

func TestDistributionStatisticsAdd(t *testing.T) {
	eachSpecimen(t, func(t *testing.T, s specimen) {
		r := drawnTrial(t, s.Distribution, plainSetup(2), s.truth, 2500)
		parts := r.stats(s.truth, 0, 1)
		floats.Add(parts, r.stats(s.truth, 1, 700))
		floats.Add(parts, r.stats(s.truth, 700, 2500))
		if whole := r.stats(s.truth, 0, 2500); !floats.EqualApprox(parts, whole, 1e-10) {
			t.Errorf("got %v, want %v", parts, whole)
		}
	})
}

func TestDistributionHeldEntries(t *testing.T) {
	eachSpecimen(t, func(t *testing.T, s specimen) {
		r := drawnTrial(t, s.Distribution, plainSetup(2), s.truth, 600)
		for held := range s.truth {
			r.expectOptimum(r.converge(s.truth, held), s.truth, held)
			r.expect("start", r.start(s.truth, held), r.converge(s.truth, held), 0.1)
		}
	})
}

func TestDistributionColumnsAndGaps(t *testing.T) {
	eachSpecimen(t, func(t *testing.T, s specimen) {
		// One state with two columns has the same vector as two states with one.
		setup := plainSetup(1)
		setup.Columns = slices.Repeat(setup.Columns, 2)
		wide := drawnTrial(t, s.Distribution, setup, s.truth, 400)
		tall := newTrial(t, s.Distribution, plainSetup(2), slices.Concat(wide.rows.Row(0), wide.rows.Row(1)))
		for j := range 800 {
			tall.weights.Set(1-j/400, j, 0)
			if j%7 == 0 || j%400 == 5 {
				wide.rows.Set(j/400, j%400, math.NaN())
				tall.weights.Set(j/400, j, 0)
			}
		}
		wide.expect("score", []float64{wide.score(s.truth)}, []float64{tall.score(s.truth)}, 1e-12)
		wide.expect("step", wide.step(s.truth), tall.step(s.truth), 1e-6)
		wide.expect("start", wide.start(s.truth), tall.start(s.truth), 1e-6)
	})
}

func TestDistributionEmptyState(t *testing.T) {
	eachSpecimen(t, func(t *testing.T, s specimen) {
		r := drawnTrial(t, s.Distribution, plainSetup(2), s.truth, 200)
		r.weights.Fill(0)
		r.expect("step", r.step(s.truth), s.truth, 0)
		r.at(r.start(s.truth))
		r.rows.Fill(math.NaN())
		r.at(r.start(s.truth))
	})
}

func TestDistributionRegression(t *testing.T) {
	eachSpecimen(t, func(t *testing.T, s specimen) {
		setup := plainSetup(2)
		setup.Regressors = []Column{{Center: 300, Scale: 100}, {Center: -0.01, Scale: 0.01}}
		truth := slices.Concat(s.truth, []float64{0.004, 50, -0.003, -40})
		r := drawnTrial(t, s.Distribution, setup, truth, 4000)
		r.rows.Set(2, 9, math.NaN())
		fitted := r.converge(r.start(truth))
		r.expectOptimum(fitted, truth)
		r.expect("coefficients", fitted[len(s.truth):], truth[len(s.truth):], 0.6)
		intercept := 2 * slices.IndexFunc(s.Parameters, func(s Scalar) bool { return s.Mean != 0 })
		held := []int{intercept, len(truth) - 1}
		r.expectOptimum(r.converge(r.start(truth, held...), held...), truth, held...)
	})
}

func TestDistributionCollinearInputs(t *testing.T) {
	setup := plainSetup(1)
	setup.Regressors = []Column{{Scale: 1}, {Scale: 1}}
	r := drawnTrial(t, poisson, setup, []float64{5, 0.5, 0}, 2000)
	copy(r.rows.Row(2), r.rows.Row(1))
	r.expect("fit", r.converge(r.start(make([]float64, 3))), []float64{5, 0.25, 0.25}, 0.05)
}

func TestDistributionCollapse(t *testing.T) {
	for _, s := range append(slices.Clone(specimens[3:]), specimen{testWeibull, []float64{0.6, 3, 1, 7}}) {
		for _, d := range []Distribution{s.Distribution, densityOnly(s.Distribution)} {
			for _, resolution := range []float64{0, 0.01} {
				setup := plainSetup(2)
				setup.Columns[0].Resolution = resolution
				r := drawnTrial(t, d, setup, s.truth, 200)
				for j := 0; j < 200; j += 2 {
					r.rows.Set(0, j, 0.3)
				}
				for _, params := range [][]float64{r.start(s.truth), s.truth} {
					params = r.converge(params)
					collapsed, err := r.at(params).Collapsed()
					r.check(err)
					peak := r.logDensities(params).At(0, 0)
					if !slices.Equal(collapsed, []bool{true, false}) || peak > 1-math.Log(max(resolution/4, 1e-6)) {
						t.Errorf("%s (widens: %v) at resolution %v: %v with log-density %v at %.5g",
							d.Name, d.Widen != nil, resolution, collapsed, peak, params)
					}
				}
			}
		}
	}
}

// A duration is fitted to the counts 0, 1, 2, … with weights, whether or not all are possible.
func TestCountsFromAHistogram(t *testing.T) {
	for _, s := range specimens[:3] {
		r := newTrial(t, s.Distribution, plainSetup(2), floats.Span(make([]float64, 2001), 0, 2000))
		masses := r.logDensities(s.truth)
		for state := range 2 {
			for j, logMass := range masses.Row(state) {
				r.weights.Set(state, j, math.Exp(logMass))
			}
			r.expect("total mass", []float64{floats.Sum(r.weights.Row(state))}, []float64{1}, 1e-9)
		}
		r.expect(s.Name, r.converge(r.start(s.truth)), s.truth, 1e-3)
		r.rows.Fill(0)
		if zeros := r.converge(r.start(s.truth)); zeros[0] <= 0 || r.score(zeros) < -1e-6 {
			t.Errorf("%s of zeros: %v", s.Name, zeros)
		}
	}
}

func TestStudentStartIgnoresAWildValue(t *testing.T) {
	r := drawnTrial(t, studentT, plainSetup(1), []float64{20, 1, 5}, 500)
	r.rows.Set(0, 0, 1e100)
	r.expect("location and scale", r.start(make([]float64, 3))[:2], []float64{20, 0.7}, 0.3)
}

func TestNegativeBinomialOfLargeCounts(t *testing.T) {
	truth := []float64{1e5, 1e12, 3, 20}
	r := drawnTrial(t, negativeBinomial, plainSetup(2), truth, 1000)
	r.expectOptimum(r.converge(r.start(truth)), truth)
	p := []float64{1e5, 3}
	ratio := math.Exp(negativeBinomial.LogDensity(1e5+1, p) - negativeBinomial.LogDensity(1e5, p))
	r.expect("ratio where the formula changes", []float64{ratio}, []float64{1e5 / (1e5 + 1)}, 1e-8)
}
