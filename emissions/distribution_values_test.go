package emissions

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/hmmrun/hmmrun/internal/kernel"
)

func TestDistributionsMatchGonum(t *testing.T) {
	for _, c := range []struct {
		Distribution
		params []float64
		oracle interface {
			distuv.LogProber
			CDF(float64) float64
		}
	}{
		{poisson, []float64{4.5}, distuv.Poisson{Lambda: 4.5}},
		{binomial, []float64{0.3}, distuv.Binomial{N: 40, P: 0.3}},
		{studentT, []float64{1, 2, 3}, distuv.StudentsT{Mu: 1, Sigma: 2, Nu: 3}},
		{studentT, []float64{1, 2, 1e13}, distuv.Normal{Mu: 1, Sigma: 2}},
		{negativeBinomial, []float64{4.5, 1e13}, distuv.Poisson{Lambda: 4.5}},
		{gammaFamily, []float64{2.5, 3}, distuv.Gamma{Alpha: 2.5, Beta: 3}},
		{betaFamily, []float64{0.5, 30}, distuv.Beta{Alpha: 0.5, Beta: 30}},
		{lognormal, []float64{1, 0.5}, distuv.LogNormal{Mu: 1, Sigma: 0.5}},
	} {
		r := drawnTrial(t, c.Distribution, plainSetup(1), c.params, 50)
		var densities, chances []float64
		for _, x := range r.rows.Row(0) {
			densities, chances = append(densities, c.oracle.LogProb(x)), append(chances, c.oracle.CDF(x))
		}
		got := r.logDensities(c.params)
		r.expect(c.Name+" log-density", got.Row(0), densities, 1e-9)
		r.check(r.at(c.params).CDF(got, r.rows))
		r.expect(c.Name+" CDF", got.Row(0), chances, 1e-6)
	}
}

func TestDistributionBlockFormsMatchScalars(t *testing.T) {
	eachSpecimen(t, func(t *testing.T, s specimen) {
		regression := plainSetup(2)
		regression.Regressors = []Column{{Scale: 1}}
		for _, setup := range []Setup{plainSetup(2), regression} {
			params := slices.Concat(s.truth, []float64{0.3, -0.2}[:2*len(setup.Regressors)])
			fast, slow := drawnTrial(t, s.Distribution, setup, params, 1100), drawnTrial(t, densityOnly(s.Distribution), setup, params, 1100)
			if !floats.EqualApprox(fast.logDensities(params).Row(1), slow.logDensities(params).Row(1), 1e-10) {
				t.Errorf("they differ with %d regressors", len(setup.Regressors))
			}
		}
	})
}

// The density, summed between two quantiles, must agree with the CDF, and both with the draws.
func TestDistributionPartsAgree(t *testing.T) {
	const n = 20000
	eachSpecimen(t, func(t *testing.T, s specimen) {
		for state := range 2 {
			var p []float64
			for i := range s.Parameters {
				p = append(p, s.truth[2*i+state])
			}
			r := drawnTrial(t, s.Distribution, plainSetup(1), p, n)
			x, p := slices.Sorted(slices.Values(r.rows.Row(0))), append(p, 40)
			from, to, mass := x[n/10], x[n*9/10], 0.0
			step, offset := (to-from)/4000, 0.5
			if s.Support == Counts {
				step, offset = 1, 1
			}
			for i := range int(math.Round((to - from) / step)) {
				mass += step * math.Exp(s.LogDensity(from+(float64(i)+offset)*step, p))
			}
			r.expect("mass", []float64{mass}, []float64{s.CDF(to, p) - s.CDF(from, p)}, 1e-5)
			for _, at := range []float64{from, x[n/2], to} {
				if share := stat.CDF(at, stat.Empirical, x, nil); math.Abs(share-s.CDF(at, p)) > 0.015 {
					t.Errorf("%v of the draws are at most %v, but the CDF is %v", share, at, s.CDF(at, p))
				}
			}
			mean, variance := s.Moments(p)
			if math.Abs(stat.Mean(x, nil)-mean) > 4*math.Sqrt(variance/n) {
				t.Errorf("the draws' mean is %v, not %v", stat.Mean(x, nil), mean)
			}
			r.expect("variance", []float64{stat.Variance(x, nil)}, []float64{variance}, 0.2)
		}
	})
}

func TestDistributionExtremes(t *testing.T) {
	impossible := math.Inf(-1)
	for _, c := range []struct {
		Distribution
		params, x, want []float64
	}{
		{poisson, []float64{0}, []float64{0, 1, 2.5, -1, math.NaN()}, []float64{0, impossible, impossible, impossible, 0}},
		{negativeBinomial, []float64{0, 2}, []float64{0, 1, 1e4}, []float64{0, impossible, impossible}},
		{binomial, []float64{0}, []float64{0, 1, 41}, []float64{0, impossible, impossible}},
		{binomial, []float64{1}, []float64{39, 40, 41, 900}, []float64{impossible, 0, impossible, impossible}},
	} {
		if got := newTrial(t, c.Distribution, plainSetup(1), c.x).logDensities(c.params).Row(0); !slices.Equal(got, c.want) {
			t.Errorf("%s at %v gives %v, want %v", c.Name, c.params, got, c.want)
		}
	}
	eachSpecimen(t, func(t *testing.T, s specimen) {
		sizes := []float64{1e-30, 1e-3, 1, 1e6, 1e30}
		for combination := range int(math.Pow(5, float64(len(s.Parameters)))) {
			var params []float64
			for _, scalar := range s.Parameters {
				params, combination = append(params, min(sizes[combination%5], scalar.unlink(1e3))), combination/5
			}
			r := newTrial(t, s.Distribution, plainSetup(1), []float64{math.Inf(-1), -1, 0, 1e-300, 0.5, 1, 50, 1e100, math.Inf(1)})
			dst, density := r.logDensities(params), r.at(params)
			r.check(density.CDF(dst, r.rows))
			chances := dst.Row(0)
			if chances[0] != 0 || chances[8] != 1 || !floats.EqualApprox(chances, slices.Sorted(slices.Values(chances)), 1e-12) {
				t.Errorf("the CDF at %v is %v", params, chances)
			}
			r.check(density.Moments(dst, dst, r.rows))
			r.check(density.Sample(r.rows, make([]int, 9), 1))
			r.check(r.Check(r.rows))
		}
	})
}

func TestDistributionCheck(t *testing.T) {
	for _, c := range []struct {
		Distribution
		x      float64
		reason string
	}{
		{poisson, 2.5, "is not a whole number"},
		{poisson, -1, "is negative"},
		{binomial, 41, "is more than the number of trials, 40"},
		{gammaFamily, 0, "is not positive"},
		{betaFamily, 1, "is not strictly between 0 and 1"},
		{studentT, math.Inf(1), "is not finite"},
	} {
		r := newTrial(t, c.Distribution, plainSetup(1), []float64{math.NaN(), c.x})
		if cell, ok := errors.AsType[*CellError](r.Check(r.rows)); !ok || *cell != (CellError{1, 0, c.reason}) {
			t.Errorf("%s of %v: got %v", c.Name, c.x, cell)
		}
	}
}

func TestBinomialTrialsFromAColumn(t *testing.T) {
	setup := Setup{States: 1, Columns: []Column{{Scale: 1}}, Texts: map[string]string{"trials": "n"}}
	r := newTrial(t, binomial, setup, []float64{1, 7, 3, 0}, []float64{2, 18, math.NaN(), 0})
	r.check(r.Check(r.rows))
	r.expect("start", r.start([]float64{0}), []float64{0.4}, 1e-12)
	r.expect("step", r.step([]float64{0.9}), []float64{0.4}, 1e-12)
	r.expect("densities", r.logDensities([]float64{0.5}).Row(0), []float64{math.Log(0.5), math.Log(31824.0 / (1 << 18)), 0, 0}, 1e-12)
	r.rows.Set(1, 1, 17.5)
	if cell, ok := errors.AsType[*CellError](r.Check(r.rows)); !ok || cell.Row != 1 || cell.Column != 1 {
		t.Errorf("got %v", cell)
	}
}

func TestDistributionMistakesAreNamed(t *testing.T) {
	expect := func(err error, words string) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want %q", err, words)
		}
	}
	_, err := binomial.Configure(Setup{Numbers: map[string]float64{"trials": -2}})
	expect(err, "trials: must be a whole number")
	_, err = Distribution{Name: "empty"}.Configure(plainSetup(1))
	expect(err, "no LogDensity")

	faulty := Distribution{Name: "faulty", Support: Reals, Parameters: []Scalar{{Name: "sizes", Constraint: Positive}},
		LogDensity: func(x float64, _ []float64) float64 { return math.Log(x) }}
	_, err = faulty.Configure(Setup{Regressors: []Column{{}}})
	expect(err, "inputs: the faulty family takes no inputs")
	r := newTrial(t, faulty, plainSetup(1), []float64{1, -3})
	expect(r.at([]float64{2}).LogLikelihood(kernel.NewMatrix(1, 2), r.rows), "log-density is NaN at x = -3, sizes = 2")
	expect(r.Start([]float64{0}, []bool{false}, r.rows, r.weights, 1), "log-density is NaN at x = -3")
	expect(r.at([]float64{2}).CDF(r.weights, r.rows), ErrUnsupported.Error())
	_, err = r.At([]float64{0})
	expect(err, "sizes: has a value that is not positive")

	setup := plainSetup(1)
	setup.Regressors = []Column{{Name: "year", Scale: 10}}
	r = drawnTrial(t, binomial, setup, []float64{0.5, -0.1}, 200)
	setup.Regressors[0].Center = 2000
	kernel.Affine(r.rows.Row(1), 1, r.rows.Row(1), 2000)
	expect(r.Start(make([]float64, 2), make([]bool, 2), r.rows, r.weights, 1), "year lies too far from zero")
}

func BenchmarkDistribution(b *testing.B) {
	for _, s := range append(specimens, specimen{testWeibull, []float64{1.5, 6, 1, 7}}) {
		r := drawnTrial(new(testing.T), s.Distribution, plainSetup(2), s.truth, 1024)
		density, dst, stats := r.at(s.truth), kernel.NewMatrix(2, 1024), make([]float64, r.Layout().Statistics)
		b.Run(s.Name+"/pass", func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if density.LogLikelihood(dst, r.rows) != nil || density.Accumulate(stats, r.rows, r.weights) != nil {
					b.Fatal("the pass failed")
				}
			}
		})
		b.Run(s.Name+"/start", func(b *testing.B) {
			for b.Loop() {
				r.start(s.truth)
			}
		})
	}
}
