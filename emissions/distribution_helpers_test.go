package emissions

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/hmmrun/hmmrun/internal/kernel"
)

// specimen is a family with two states' parameters, as a parameter vector.
type specimen struct {
	Distribution
	truth []float64
}

var testWeibull = Distribution{
	Name: "weibull", Support: Positives,
	Parameters: []Scalar{{Name: "shapes", Constraint: Positive}, {Name: "scales", Constraint: Positive, Mean: Raises}},
	LogDensity: func(x float64, p []float64) float64 {
		return math.Log(p[0]/p[1]) + (p[0]-1)*math.Log(x/p[1]) - math.Pow(x/p[1], p[0])
	},
	Sample: func(random *rand.Rand, p []float64) float64 {
		return distuv.Weibull{K: p[0], Lambda: p[1], Src: random}.Rand()
	},
}

var specimens = []specimen{
	{poisson, []float64{3, 700}},
	{binomial, []float64{0.2, 0.7}},
	{negativeBinomial, []float64{4, 600, 1.5, 30}},
	{studentT, []float64{-3, 40, 0.5, 4, 3, 6}},
	{gammaFamily, []float64{0.7, 30, 2, 0.5}},
	{betaFamily, []float64{2, 30, 5, 3}},
	{lognormal, []float64{-1, 3, 0.8, 0.2}},
	{vonMises, []float64{3, -1, 0.4, 30}},
}

func eachSpecimen(t *testing.T, test func(t *testing.T, s specimen)) {
	for _, s := range specimens {
		t.Run(s.Name, func(t *testing.T) { test(t, s) })
	}
}

// densityOnly strips a Distribution of everything optional that fitting uses.
func densityOnly(d Distribution) Distribution {
	return Distribution{Name: d.Name, Support: d.Support, Parameters: d.Parameters, LogDensity: d.LogDensity,
		Attributes: d.Attributes, Refuse: d.Refuse, Sample: d.Sample}
}

// trial is a configured Distribution with rows and weights.
type trial struct {
	*testing.T
	Emission
	rows    Block
	weights Matrix
}

func plainSetup(states int) Setup {
	return Setup{States: states, Columns: []Column{{Scale: 1}}, Numbers: map[string]float64{"trials": 40}}
}

func (r trial) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// newTrial has the given columns of data, and every weight 1.
func newTrial(t *testing.T, d Distribution, setup Setup, columns ...[]float64) trial {
	emission, err := d.Configure(setup)
	r := trial{t, emission, Block{Matrix: kernel.Dense(slices.Concat(columns...), len(columns), len(columns[0])), Gaps: true},
		kernel.NewMatrix(setup.States, len(columns[0]))}
	r.check(err)
	r.weights.Fill(1)
	return r
}

// drawnTrial draws n rows from the states in turn, and weights each row by its own state.
func drawnTrial(t *testing.T, d Distribution, setup Setup, truth []float64, n int) trial {
	random, states := rand.New(rand.NewPCG(1, 2)), make([]int, n)
	var columns [][]float64
	for _, c := range slices.Concat(setup.Columns, setup.Regressors) {
		column := make([]float64, n)
		for j := range column {
			column[j] = c.Center + c.Scale*random.NormFloat64()
		}
		columns = append(columns, column)
	}
	r := newTrial(t, d, setup, columns...)
	r.weights.Fill(0)
	for j := range states {
		states[j] = j % setup.States
		r.weights.Set(states[j], j, 1)
	}
	r.check(r.at(truth).Sample(r.rows, states, 7))
	r.check(r.Check(r.rows))
	return r
}

func (r trial) at(params []float64) Density {
	r.Helper()
	density, err := r.At(params)
	r.check(err)
	return density
}

func (r trial) logDensities(params []float64) Matrix {
	dst := kernel.NewMatrix(r.weights.Rows, r.rows.Cols)
	dst.Fill(math.NaN())
	r.check(r.at(params).LogLikelihood(dst, r.rows))
	return dst
}

func (r trial) score(params []float64) (total float64) {
	dst := r.logDensities(params)
	for state := range dst.Rows {
		for j, weight := range r.weights.Row(state) {
			total += timesLog(weight, dst.At(state, j))
		}
	}
	return total
}

func (r trial) stats(params []float64, from, to int) []float64 {
	stats := make([]float64, r.Layout().Statistics)
	r.check(r.at(params).Accumulate(stats, Block{Matrix: r.rows.ColRange(from, to), Gaps: true}, r.weights.ColRange(from, to)))
	return stats
}

func heldEntries(n int, entries []int) []bool {
	held := make([]bool, n)
	for _, i := range entries {
		held[i] = true
	}
	return held
}

// start calls Start on a vector that has only the held entries of like.
func (r trial) start(like []float64, held ...int) []float64 {
	r.Helper()
	params := slices.Repeat([]float64{math.NaN()}, len(like))
	for _, i := range held {
		params[i] = like[i]
	}
	r.check(r.Start(params, heldEntries(len(like), held), r.rows, r.weights, 1))
	return params
}

func (r trial) step(params []float64, held ...int) []float64 {
	next := slices.Clone(params)
	r.check(r.at(params).Maximize(next, heldEntries(len(params), held), r.stats(params, 0, r.rows.Cols)))
	return next
}

// converge repeats the M-step, halving one that overshoots, as the EM loop does.
func (r trial) converge(params []float64, held ...int) []float64 {
	for range 100 {
		next, before := r.step(params, held...), r.score(params)
		for i := 0; i < 30 && r.score(next) < before; i++ {
			floats.Add(next, params)
			floats.Scale(0.5, next)
		}
		if r.score(next) < before+1e-9 {
			break
		}
		params = next
	}
	return params
}

func withinShare(got, want []float64, share float64) bool {
	return floats.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) <= share*math.Abs(b) })
}

func (r trial) expect(what string, got, want []float64, share float64) {
	r.Helper()
	if !withinShare(got, want, share) {
		r.Errorf("%s: got %.6g, want %.6g", what, got, want)
	}
}

// expectOptimum fails unless params score above the truth, and no nearby point is better.
func (r trial) expectOptimum(params, truth []float64, held ...int) {
	r.Helper()
	best := r.score(params)
	if !(best >= r.score(truth)-1e-6) {
		r.Errorf("%.6g scores %v, and the truth %v", params, best, r.score(truth))
	}
	for i := range params {
		if slices.Contains(held, i) {
			r.expect("held entry", params[i:i+1], truth[i:i+1], 0)
			continue
		}
		for _, factor := range []float64{0.999, 1.001} {
			near := slices.Clone(params)
			if near[i] *= factor; r.score(near) > best+1e-5 {
				r.Errorf("entry %d of %.6g is %.3g short of its optimum", i, params, r.score(near)-best)
			}
		}
	}
}
