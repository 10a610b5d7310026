package emissions

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hmmrun/hmmrun/internal/kernel"
)

// gaussianTrial is an emission with parameters and weighted rows, for the families of several columns.
type gaussianTrial struct {
	testing.TB
	Emission
	setup   Setup
	params  []float64
	held    []bool
	rows    Block
	states  []int
	weights Matrix
	random  *rand.Rand
}

type gaussianShape struct {
	kind                        string
	components, dim, regressors int
}

func gaussianEachShape(t *testing.T, test func(*testing.T, gaussianShape)) {
	for _, kind := range gaussianCovarianceAttribute().Choices {
		for _, shape := range []gaussianShape{{kind, 0, 1, 0}, {kind, 0, 4, 0}, {kind, 0, 1, 1}, {kind, 0, 3, 2}, {kind, 2, 1, 0}, {kind, 2, 3, 0}, {kind, 2, 2, 1}} {
			t.Run(fmt.Sprint(shape), func(t *testing.T) { test(t, shape) })
		}
	}
}

func (s gaussianShape) setup(states int) (Family, Setup) {
	setup := Setup{
		States:     states,
		Columns:    slices.Repeat([]Column{{Center: 0.5, Scale: 2}}, s.dim),
		Regressors: slices.Repeat([]Column{{Center: 1, Scale: 1}}, s.regressors),
		Texts:      map[string]string{"covariance": s.kind},
	}
	if s.components == 0 {
		return Gaussian{}, setup
	}
	setup.Numbers = map[string]float64{"components": float64(s.components)}
	return GMM{}, setup
}

func (s gaussianShape) trial(t testing.TB, n int) *gaussianTrial {
	family, setup := s.setup(2)
	return newGaussianTrial(t, family, setup, n)
}

// newGaussianTrial draws parameters, n rows from them, and weights that have nothing to do with either.
func newGaussianTrial(t testing.TB, family Family, setup Setup, n int) *gaussianTrial {
	c := &gaussianTrial{TB: t, setup: setup, random: rand.New(rand.NewPCG(1, 2))}
	var err error
	c.Emission, err = family.Configure(setup)
	c.must(err)
	c.params = c.draw()
	c.held = make([]bool, len(c.params))
	c.rows.Matrix = kernel.NewMatrix(len(setup.Columns)+len(setup.Regressors), n)
	c.weights = kernel.NewMatrix(setup.States, n)
	for j := range n {
		c.states = append(c.states, j%setup.States)
		for r := range setup.Regressors {
			c.rows.Set(len(setup.Columns)+r, j, 1+c.random.NormFloat64())
		}
		for k := range setup.States {
			c.weights.Set(k, j, c.random.Float64())
		}
	}
	c.must(c.density().Sample(c.rows, c.states, 3))
	return c
}

func (c *gaussianTrial) must(err error) {
	if err != nil {
		c.Helper()
		c.Fatal(err)
	}
}

func (c *gaussianTrial) near(what string, got, want, tolerance float64) {
	c.Helper()
	if got != want && !(math.Abs(got-want) <= tolerance) {
		c.Fatalf("%s is %v, want %v", what, got, want)
	}
}

func (c *gaussianTrial) size(p Parameter) int {
	size := c.setup.States
	if p.Shared {
		size = 1
	}
	for _, axis := range p.Shape {
		size *= axis
	}
	return size
}

// span returns where a parameter lies in the vector; an absent one is empty.
func (c *gaussianTrial) span(name string) (from, to int) {
	for _, p := range c.Layout().Parameters {
		if from, to = to, to+c.size(p); p.Name == name {
			return from, to
		}
	}
	return 0, 0
}

func (c *gaussianTrial) param(name string) []float64 {
	from, to := c.span(name)
	return c.params[from:to]
}

func (c *gaussianTrial) draw() (params []float64) {
	for _, p := range c.Layout().Parameters {
		for end := len(params) + c.size(p); len(params) < end; {
			params = append(params, c.drawItem(p)...)
		}
	}
	return params
}

func (c *gaussianTrial) drawItem(p Parameter) []float64 {
	switch p.Constraint {
	case Real:
		return []float64{2 * c.random.NormFloat64()}
	case Positive:
		return []float64{0.5 + c.random.Float64()}
	}
	n := p.Shape[len(p.Shape)-1]
	values := make([]float64, n*n)
	if p.Constraint == Simplex {
		for i := range n {
			values[i] = 0.3 + c.random.Float64()
		}
		kernel.Affine(values[:n], 1/kernel.Sum(values), values[:n], 0)
		return values[:n]
	}
	for k := range n {
		direction := make([]float64, n)
		for i := range n {
			direction[i] = 0.5 * c.random.NormFloat64()
		}
		for i := range values {
			values[i] += direction[i/n] * direction[i%n]
		}
		values[k*n+k] += 0.4
	}
	return values
}

func (c *gaussianTrial) knockOut(share float64) {
	c.rows.Gaps = true
	for i := range c.rows.Rows {
		for j := range c.rows.Cols {
			if c.random.Float64() < share {
				c.rows.Set(i, j, math.NaN())
			}
		}
	}
}

func (c *gaussianTrial) weighByState() {
	c.weights.Fill(0)
	for j, state := range c.states {
		c.weights.Set(state, j, 1)
	}
}

func (c *gaussianTrial) density() Density {
	c.Helper()
	d, err := c.At(slices.Clone(c.params))
	c.must(err)
	return d
}

func (c *gaussianTrial) logLikelihoods() Matrix {
	dst := kernel.NewMatrix(c.setup.States, c.rows.Cols)
	dst.Fill(math.NaN())
	c.must(c.density().LogLikelihood(dst, c.rows))
	return dst
}

// objective is the weighted log-likelihood.
func (c *gaussianTrial) objective() (sum float64) {
	values := c.logLikelihoods()
	for k := range values.Rows {
		sum += kernel.Dot(values.Row(k), c.weights.Row(k))
	}
	return sum
}

// step is one M-step, from statistics gathered in blocks of that many rows.
func (c *gaussianTrial) step(block int) {
	d, stats := c.density(), make([]float64, c.Layout().Statistics)
	for from := 0; from < c.rows.Cols; from += block {
		to, part := min(from+block, c.rows.Cols), make([]float64, len(stats))
		c.must(d.Accumulate(part, Block{c.rows.ColRange(from, to), c.rows.Gaps}, c.weights.ColRange(from, to)))
		kernel.AddScaled(stats, 1, part)
	}
	c.must(d.Maximize(c.params, c.held, stats))
}

// climb takes M-steps, none of which may go downhill or move a held entry.
func (c *gaussianTrial) climb(steps int) {
	c.Helper()
	start, before := slices.Clone(c.params), c.objective()
	for i := range steps {
		c.step(c.rows.Cols)
		after := c.objective()
		if !(after >= before-1e-10*math.Abs(before)) {
			c.Fatalf("step %d went from %v to %v", i, before, after)
		}
		before = after
	}
	for i, held := range c.held {
		if held {
			c.near("a held entry", c.params[i], start[i], 0)
		}
	}
}

func (c *gaussianTrial) start() { c.must(c.Start(c.params, c.held, c.rows, c.weights, 7)) }

func (c *gaussianTrial) collapsed() []bool {
	collapsed, err := c.density().Collapsed()
	c.must(err)
	return collapsed
}

func (c *gaussianTrial) checkStatisticsAdd() {
	start := slices.Clone(c.params)
	c.step(c.rows.Cols)
	whole := c.params
	c.params = start
	c.step(37)
	for i := range whole {
		c.near("a parameter from small blocks", c.params[i], whole[i], 1e-10)
	}
}

// checkPredictions compares Moments and CDF with the rows, which were drawn from the parameters.
func (c *gaussianTrial) checkPredictions() {
	dim, n := len(c.setup.Columns), c.rows.Cols
	means, variances, chances := kernel.NewMatrix(c.setup.States*dim, n), kernel.NewMatrix(c.setup.States*dim, n), kernel.NewMatrix(c.setup.States*dim, n)
	probe := Block{Matrix: kernel.NewMatrix(c.rows.Rows, n)}
	probe.CopyFrom(c.rows.Matrix)
	probe.RowRange(0, dim).Fill(2)
	c.must(c.density().Moments(means, variances, probe))
	c.must(c.density().CDF(chances, probe))
	for column := range dim {
		var first, second, excess float64
		for j, state := range c.states {
			i, x := state*dim+column, c.rows.At(column, j)
			z := (x - means.At(i, j)) / math.Sqrt(variances.At(i, j))
			first, second, excess = first+z, second+z*z, excess-chances.At(i, j)
			if x <= 2 {
				excess++
			}
		}
		c.near("the standardised mean", first/float64(n), 0, 0.06)
		c.near("the standardised variance", second/float64(n), 1, 0.1)
		c.near("the error of the CDF", excess/float64(n), 0, 0.03)
	}
}

// checkNoAllocation takes the best of many tries, because the race detector empties pools at random.
func (c *gaussianTrial) checkNoAllocation() {
	c.knockOut(0.01)
	d, dst, stats := c.density(), c.logLikelihoods(), make([]float64, c.Layout().Statistics)
	var count float64
	for range 50 {
		count = testing.AllocsPerRun(1, func() {
			c.must(d.LogLikelihood(dst, c.rows))
			c.must(d.Accumulate(stats, c.rows, c.weights))
		})
		if count == 0 {
			return
		}
	}
	c.Fatalf("a block takes %v allocations", count)
}
