package emissions

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distmv"

	"github.com/hmmrun/hmmrun/internal/kernel"
)

// entry reads one cell's covariance from the documented layout.
func (s gaussianShape) entry(c *gaussianTrial, cell, a, b int) float64 {
	switch {
	case s.kind == "full":
		return c.param("covariances")[(cell*s.dim+a)*s.dim+b]
	case s.kind == "tied" && s.components > 0:
		return c.param("covariances")[(cell/s.components*s.dim+a)*s.dim+b]
	case s.kind == "tied":
		return c.param("covariances")[a*s.dim+b]
	case a != b:
		return 0
	case s.kind == "diag":
		return c.param("variances")[cell*s.dim+a]
	}
	return c.param("variances")[cell]
}

// reference is gonum's log-density of the cells that a row has.
func (s gaussianShape) reference(c *gaussianTrial, cell, row int) float64 {
	var present []int
	var x, mean []float64
	for a := range s.dim {
		center := c.param("means")[cell*s.dim+a]
		for r := range s.regressors {
			center += c.param("coefficients")[(cell*s.dim+a)*s.regressors+r] * c.rows.At(s.dim+r, row)
		}
		if !math.IsNaN(c.rows.At(a, row) + center) {
			present, x, mean = append(present, a), append(x, c.rows.At(a, row)), append(mean, center)
		}
	}
	if present == nil {
		return 0
	}
	covariance := mat.NewSymDense(len(x), nil)
	for i, a := range present {
		for j, b := range present {
			covariance.SetSym(i, j, s.entry(c, cell, a, b))
		}
	}
	normal, _ := distmv.NewNormal(mean, covariance, nil)
	return normal.LogProb(x)
}

func TestGaussianDensityEqualsGonum(t *testing.T) {
	gaussianEachShape(t, func(t *testing.T, s gaussianShape) {
		c := s.trial(t, 1100)
		for _, share := range []float64{0, 0.3} {
			c.knockOut(share)
			got := c.logLikelihoods()
			for row := 0; row < c.rows.Cols; row += 7 {
				want := s.reference(c, 1, row)
				if s.components > 0 {
					w := c.param("weights")
					want = floats.LogSumExp([]float64{math.Log(w[2]) + s.reference(c, 2, row), math.Log(w[3]) + s.reference(c, 3, row)})
				}
				c.near("the log-likelihood", got.At(1, row), want, 1e-9)
			}
		}
	})
}

func TestGaussianFullCacheChangesNothing(t *testing.T) {
	c := gaussianShape{"full", 0, 5, 0}.trial(t, 100)
	c.knockOut(0.3)
	d, want, got := c.density().(*gaussianDensity), c.logLikelihoods(), kernel.NewMatrix(2, 100)
	d.gaps.size = gaussianCacheSize
	c.must(d.LogLikelihood(got, c.rows))
	if len(d.gaps.patterns) > 0 || !slices.Equal(got.Row(1), want.Row(1)) {
		t.Fatalf("kept %d patterns and gave %v, want %v", len(d.gaps.patterns), got.Row(1), want.Row(1))
	}
}

func TestGaussianStepIsTheWeightedCovariance(t *testing.T) {
	s := gaussianShape{"full", 0, 3, 0}
	c := s.trial(t, 500)
	c.step(500)
	x, w := mat.NewDense(500, 3, nil), c.weights.Row(1)
	for a := range 3 {
		x.SetCol(a, c.rows.Row(a))
		c.near("the mean", c.param("means")[3+a], stat.Mean(c.rows.Row(a), w), 1e-12)
	}
	var unbiased mat.SymDense
	stat.CovarianceMatrix(&unbiased, x, w)
	for i := range 9 {
		c.near("the covariance", s.entry(c, 1, i/3, i%3), unbiased.At(i/3, i%3)*(1-1/floats.Sum(w)), 1e-12)
	}
}

func TestGaussianStatisticsAdd(t *testing.T) {
	gaussianEachShape(t, func(t *testing.T, s gaussianShape) {
		c := s.trial(t, 1100)
		c.checkStatisticsAdd()
		c.knockOut(0.01)
		c.checkStatisticsAdd()
	})
}

// mirror returns the entry that must equal entry i.
func (s gaussianShape) mirror(c *gaussianTrial, i int) int {
	from, to := c.span("covariances")
	if i < from || i >= to {
		return i
	}
	within := (i - from) % (s.dim * s.dim)
	return i - within + within%s.dim*s.dim + within/s.dim
}

func TestGaussianClimbsToTheConstrainedMaximum(t *testing.T) {
	gaussianEachShape(t, func(t *testing.T, s gaussianShape) {
		for _, shares := range [][2]float64{{0, 0}, {0.3, 0}, {0, 0.15}, {0.3, 0.15}} {
			c := s.trial(t, 160)
			c.weighByState()
			c.knockOut(shares[1])
			_, first := c.span("weights")
			for i := first; i < len(c.held); i++ {
				c.held[i] = c.random.Float64() < shares[0]
				c.held[s.mirror(c, i)] = c.held[i]
			}
			c.climb(60)
			if s.components > 0 {
				continue // a mixture converges too slowly to test its slope
			}
			for i, held := range c.held {
				if !held {
					c.near(fmt.Sprint("with ", shares, " the slope of entry ", i), s.slope(c, i), 0, 1e-3)
				}
			}
		}
	})
}

func (s gaussianShape) slope(c *gaussianTrial, i int) float64 {
	value, mirror := c.params[i], s.mirror(c, i)
	at := func(x float64) float64 {
		c.params[i], c.params[mirror] = x, x
		return c.objective()
	}
	defer at(value)
	return (at(value+1e-6) - at(value-1e-6)) / 2e-6
}

func TestGaussianRecoversParameters(t *testing.T) {
	gaussianEachShape(t, func(t *testing.T, s gaussianShape) {
		c := s.trial(t, 8000)
		c.checkPredictions()
		if s.components > 0 {
			return
		}
		truth := c.params
		c.params = make([]float64, len(truth))
		c.weighByState()
		c.knockOut(0.05)
		c.start()
		c.climb(3)
		for i := range truth {
			c.near("a parameter", c.params[i], truth[i], 0.15)
		}
	})
}

func TestGMMStartFindsSeparateComponents(t *testing.T) {
	c := gaussianShape{"diag", 2, 1, 0}.trial(t, 4000)
	copy(c.param("means"), []float64{-5, 0, 3, 9})
	c.must(c.density().Sample(c.rows, c.states, 1))
	c.weighByState()
	truth := c.objective()
	clear(c.params)
	c.start()
	c.climb(40)
	c.near("the gain over the true parameters", c.objective()-truth, 8, 8)
}

func TestGaussianUnitsChangeOnlyTheJacobian(t *testing.T) {
	gaussianEachShape(t, func(t *testing.T, s gaussianShape) {
		fit := func(scale, offset float64) float64 {
			c := s.trial(t, 200)
			kernel.Affine(c.rows.Data, scale, c.rows.Data, offset)
			family, setup := s.setup(2)
			for _, columns := range [][]Column{setup.Columns, setup.Regressors} {
				for i, column := range columns {
					columns[i] = Column{Center: column.Center*scale + offset, Scale: column.Scale * scale}
				}
			}
			c.Emission, _ = family.Configure(setup)
			c.weighByState()
			c.start()
			for range 5 {
				c.step(200)
			}
			return c.objective() + float64(200*s.dim)*math.Log(scale)
		}
		want := fit(1, 0)
		for _, units := range [][2]float64{{1e-60, 0}, {1e60, 0}, {1, 1.7e9}} {
			if got := fit(units[0], units[1]); !(math.Abs(got-want) < 1e-3) {
				t.Errorf("with scale and offset %v the fit reaches %v, want %v", units, got, want)
			}
		}
	})
}

func TestGaussianSurvivesAWildValue(t *testing.T) {
	gaussianEachShape(t, func(t *testing.T, s gaussianShape) {
		for _, wild := range []float64{1e5, 1e9, 1e150} {
			for _, columns := range []int{1, s.dim, s.dim + s.regressors} {
				c := s.trial(t, 60)
				c.knockOut(0.05)
				c.rows.RowRange(0, columns).ColRange(0, 1).Fill(wild)
				c.must(c.Check(c.rows))
				c.weighByState()
				c.start()
				for range 10 {
					c.step(60)
					values := c.logLikelihoods()
					if sum := kernel.Sum(values.Row(0)); gaussianNotFinite(sum) || !(kernel.Sum(values.Row(1)) < math.Inf(1)) {
						t.Fatalf("with %v in %d columns, log-likelihoods sum to %v and %v", wild, columns, sum, kernel.Sum(values.Row(1)))
					}
				}
			}
		}
	})
}

func TestGaussianCollapsesOnlyAfterTheStart(t *testing.T) {
	gaussianEachShape(t, func(t *testing.T, s gaussianShape) {
		c := s.trial(t, 400)
		c.weighByState()
		c.weights.RowRange(1, 2).Fill(0)
		for _, weight := range []float64{0, 1e6} {
			c.weights.Set(1, 1, weight)
			if c.start(); slices.Contains(c.collapsed(), true) {
				t.Fatalf("a start from one row of weight %v is collapsed", weight)
			}
		}
		c.weights.Set(1, 1, 1)
		c.step(400)
		shared := s.kind == "tied" && s.components == 0
		if got := c.collapsed(); got[0] || got[1] == shared {
			t.Fatalf("collapsed is %v", got)
		}
	})
}

func TestGaussianFitsCollinearColumnsAndRegressors(t *testing.T) {
	s := gaussianShape{"full", 0, 2, 2}
	family, setup := s.setup(2)
	setup.Columns[0].Resolution, setup.Columns[1].Resolution = 0.01, 0.018
	c := newGaussianTrial(t, family, setup, 200)
	kernel.Affine(c.rows.Row(1), 1.8, c.rows.Row(0), 32)
	kernel.Affine(c.rows.Row(3), 3, c.rows.Row(2), 1)
	c.start()
	c.climb(5)
	if slices.Contains(c.collapsed(), false) {
		t.Error("a state with no spread in one direction is not collapsed")
	}
	spread := 1.8*1.8*s.entry(c, 0, 0, 0) - 2*1.8*s.entry(c, 0, 0, 1) + s.entry(c, 0, 1, 1)
	c.near("the variance across the line", spread, 2*0.018*0.018/12, 1e-10)
}

func TestGaussianLeavesAnUnseenColumnAlone(t *testing.T) {
	c := gaussianShape{"diag", 0, 2, 0}.trial(t, 3000)
	c.rows.Gaps = true
	c.rows.RowRange(1, 2).Fill(math.NaN())
	kernel.Affine(c.weights.Data, 1e6, c.weights.Data, 0)
	before := slices.Clone(c.param("variances"))
	c.step(3000)
	c.near("the first state's variance", c.param("variances")[1], before[1], 0)
	c.near("the second state's variance", c.param("variances")[3], before[3], 0)
}

func TestGaussianRefusals(t *testing.T) {
	expect := func(attribute string, err error) {
		t.Helper()
		if fault, ok := errors.AsType[*AttributeError](err); !ok || fault.Attribute != attribute {
			t.Errorf("got %v, want an error in %s", err, attribute)
		}
	}
	for shape, attribute := range map[gaussianShape]string{
		{"round", 0, 2, 0}: "covariance", {"full", 0, 5000, 0}: "covariance", {"diag", 0, 1, 5000}: "inputs",
		{"full", 1e9, 1, 0}: "components", {"full", -1, 1, 0}: "components", {"full", 4000, 1000, 0}: "components",
	} {
		family, setup := shape.setup(2)
		_, err := family.Configure(setup)
		expect(attribute, err)
	}
	c := gaussianShape{"tied", 0, 2, 0}.trial(t, 5)
	for _, covariance := range [][]float64{{1, 2, 2, 1}, {1, 1, 1, 1}, {1, 0.5, 0, 1}, {math.NaN(), 0, 0, 1}, {1, 0, 0, math.Inf(1)}} {
		copy(c.param("covariances"), covariance)
		_, err := c.At(c.params)
		expect("covariances", err)
	}
	c.rows.Set(1, 3, 1e200)
	if fault, ok := errors.AsType[*CellError](c.Check(c.rows)); !ok || fault.Row != 3 || fault.Column != 1 {
		t.Errorf("a value of 1e200 gave %v", fault)
	}
}

func TestGaussianAllocatesNothing(t *testing.T) {
	gaussianEachShape(t, func(t *testing.T, s gaussianShape) { s.trial(t, 300).checkNoAllocation() })
}

func BenchmarkGaussian(b *testing.B) {
	for _, s := range []gaussianShape{{"full", 0, 1, 0}, {"diag", 0, 4, 0}, {"full", 0, 13, 0}, {"diag", 4, 13, 0}} {
		for _, share := range []float64{0, 0.05} {
			family, setup := s.setup(8)
			c := newGaussianTrial(b, family, setup, 1024)
			c.knockOut(share)
			c.rows.Gaps = share > 0
			c.benchmark(b, fmt.Sprint(s, share))
		}
	}
}

func (c *gaussianTrial) benchmark(b *testing.B, name string) {
	d, dst, stats := c.density(), c.logLikelihoods(), make([]float64, c.Layout().Statistics)
	b.Run(name+"/expect", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			c.must(errors.Join(d.LogLikelihood(dst, c.rows), d.Accumulate(stats, c.rows, c.weights)))
		}
	})
	b.Run(name+"/maximize", func(b *testing.B) {
		b.ReportAllocs()
		next := slices.Clone(c.params)
		for b.Loop() {
			copy(next, c.params)
			_, err := c.At(c.params)
			c.must(errors.Join(err, d.Maximize(next, c.held, stats)))
		}
	})
}
