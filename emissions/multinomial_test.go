package emissions

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/hmmrun/hmmrun/internal/kernel"
)

func multinomialSymbolTrial(t testing.TB, states, symbols, n int) *gaussianTrial {
	return newGaussianTrial(t, Multinomial{}, Setup{States: states, Columns: make([]Column, 1), Symbols: symbols}, n)
}

func multinomialCountTrial(t testing.TB, n int) *gaussianTrial {
	return newGaussianTrial(t, Multinomial{}, Setup{States: 2, Columns: make([]Column, 3), Numbers: map[string]float64{"trials": 12}}, n)
}

func TestMultinomialSymbolDensity(t *testing.T) {
	c := multinomialSymbolTrial(t, 19, 500, 600)
	c.params[int(c.rows.At(0, 5))] = 0
	c.knockOut(0.1)
	got := c.logLikelihoods()
	for state := range got.Rows {
		for row, x := range c.rows.Row(0) {
			var want float64
			if !math.IsNaN(x) {
				want = math.Log(c.params[state*500+int(x)])
			}
			c.near("the log-likelihood", got.At(state, row), want, 1e-13)
		}
	}
}

func TestMultinomialCountsAreAChainOfBinomials(t *testing.T) {
	c := multinomialCountTrial(t, 600)
	c.knockOut(0.2)
	got := c.logLikelihoods()
	for row := range c.rows.Cols {
		var want, total, mass float64
		for column, p := range c.params[3:] {
			if x := c.rows.At(column, row); !math.IsNaN(x) {
				if total, mass = total+x, mass+p; mass > p {
					want += distuv.Binomial{N: total, P: p / mass}.LogProb(x)
				}
			}
		}
		c.near("the log-likelihood", got.At(1, row), want, 1e-11)
	}
}

func TestMultinomialZeroProbability(t *testing.T) {
	c := multinomialCountTrial(t, 3)
	copy(c.params, []float64{0, 0.5, 0.5})
	c.rows = Block{kernel.Dense([]float64{0, 1, 0, 1, 1, math.NaN(), 1, 0, math.NaN()}, 3, 3), true}
	for row, want := range []float64{math.Log(0.5), math.Inf(-1), 0} {
		c.near("the log-likelihood", c.logLikelihoods().At(0, row), want, 1e-14)
	}
}

func TestMultinomialRecoversParameters(t *testing.T) {
	for _, c := range []*gaussianTrial{multinomialSymbolTrial(t, 18, 4, 40000), multinomialCountTrial(t, 4000)} {
		truth := slices.Clone(c.params)
		c.knockOut(0.2)
		c.checkStatisticsAdd()
		c.weighByState()
		c.params[0], c.held[0] = truth[0], true
		c.start()
		c.climb(10)
		for i := range truth {
			c.near("a probability", c.params[i], truth[i], 0.04)
		}
	}
}

func TestMultinomialSmoothingAndStart(t *testing.T) {
	setup := Setup{States: 2, Columns: make([]Column, 1), Symbols: 3, Numbers: map[string]float64{"smoothing": 0.5}}
	c := newGaussianTrial(t, Multinomial{}, setup, 4)
	copy(c.rows.Row(0), []float64{0, 1, 0, 1})
	c.weighByState()
	c.step(4)
	for i, count := range []float64{2, 0, 0, 0, 2, 0} {
		c.near("a smoothed probability", c.params[i], (count+0.5)/3.5, 1e-15)
	}
	c = multinomialSymbolTrial(t, 2, 50, 1)
	c.weighByState()
	if c.start(); slices.Min(c.params) < 1e-3 {
		t.Errorf("a symbol starts at %v", slices.Min(c.params))
	}
}

func TestMultinomialSampleKeepsTotals(t *testing.T) {
	c := multinomialCountTrial(t, 4000)
	c.checkPredictions()
	rows := Block{kernel.Dense([]float64{1000, math.NaN(), 2, 0, 3, 0}, 3, 2), true}
	c.must(c.density().Sample(rows, []int{0, 1}, 1))
	for row, want := range []float64{1005, 12} {
		c.near("the total", rows.At(0, row)+rows.At(1, row)+rows.At(2, row), want, 0)
	}
}

func TestMultinomialRefusals(t *testing.T) {
	for attribute, setup := range map[string]Setup{
		"inputs":    {States: 2, Columns: make([]Column, 2), Regressors: make([]Column, 1)},
		"symbols":   {States: 1e5, Columns: make([]Column, 1), Symbols: 1e6},
		"smoothing": {States: 2, Columns: make([]Column, 2), Numbers: map[string]float64{"smoothing": -1}},
		"trials":    {States: 2, Columns: make([]Column, 2), Numbers: map[string]float64{"trials": 2.5}},
	} {
		_, err := Multinomial{}.Configure(setup)
		if fault, ok := errors.AsType[*AttributeError](err); !ok || fault.Attribute != attribute {
			t.Errorf("got %v, want an error in %s", err, attribute)
		}
	}
	for _, c := range []*gaussianTrial{multinomialSymbolTrial(t, 2, 3, 5), multinomialCountTrial(t, 5)} {
		for _, value := range []float64{-1, 0.5, 1e300} {
			c.rows.Set(0, 3, value)
			if fault, ok := errors.AsType[*CellError](c.Check(c.rows)); !ok || fault.Row != 3 {
				t.Errorf("a value of %v gave %v", value, fault)
			}
		}
		c.params[1] = -0.1
		if _, err := c.At(c.params); err == nil {
			t.Error("a negative probability was accepted")
		}
	}
}

func TestMultinomialAllocatesNothing(t *testing.T) {
	multinomialSymbolTrial(t, 2, 3, 300).checkNoAllocation()
	multinomialCountTrial(t, 300).checkNoAllocation()
}

func BenchmarkMultinomial(b *testing.B) {
	for _, size := range [][2]int{{32, 1000}, {200, 5000}} {
		multinomialSymbolTrial(b, size[0], size[1], 1024).benchmark(b, fmt.Sprint(size))
	}
}
