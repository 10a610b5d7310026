package inference

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/internal/kalman"
	"github.com/hmmrun/hmmrun/internal/kernel"
)

// linearJoint is the normal distribution of all the states of one sequence.
type linearJoint struct {
	mean       *mat.VecDense
	covariance *mat.Dense
}

func linearMatrix(params []float64, p *graph.Parameter) *mat.Dense {
	return mat.NewDense(p.Len()/p.Width(), p.Width(), graph.In(params, p.Span))
}

func linearPrior(m *Model, length int) linearJoint {
	initial, move, d := m.Graph.Laws[graph.InitialLaw], m.Graph.Laws[graph.MoveLaw], m.Graph.Latents[0].Dimension
	n := length * d
	links, noise, start := mat.NewDense(n, n, nil), mat.NewDense(n, n, nil), mat.NewVecDense(n, nil)
	block := func(a *mat.Dense, i, j int) *mat.Dense { return a.Slice(i*d, i*d+d, j*d, j*d+d).(*mat.Dense) }
	block(noise, 0, 0).Copy(linearMatrix(m.Params, initial.Noise))
	copy(start.RawVector().Data, graph.In(m.Params, initial.Offset.Span))
	for t := 1; t < length; t++ {
		block(links, t, t-1).Scale(-1, linearMatrix(m.Params, move.Slopes))
		block(noise, t, t).Copy(linearMatrix(m.Params, move.Noise))
	}
	for i := range n {
		links.Set(i, i, 1)
	}
	var inverse mat.Dense
	if err := inverse.Inverse(links); err != nil {
		panic(err)
	}
	joint := linearJoint{new(mat.VecDense), new(mat.Dense)}
	joint.mean.MulVec(&inverse, start)
	joint.covariance.Product(&inverse, noise, inverse.T())
	return joint
}

// linearCondition returns the likelihood of a sequence's first rows, and its states given them.
func linearCondition(m *Model, data *graph.Data, rows graph.Span, first int) (float64, linearJoint) {
	type cell struct {
		law       *graph.Law
		t, sensor int
	}
	joint, d := linearPrior(m, rows.Len()), m.Graph.Latents[0].Dimension
	var cells []cell
	var values []float64
	for t := range first {
		for k, f := range m.Graph.Factors {
			law := m.Graph.Laws[graph.NodeLaws+k]
			for i, column := range f.Columns[:f.Observed] {
				y := data.Columns[column][rows.From+t]
				if law.Offset != nil {
					y -= m.Params[law.Offset.From+i]
				}
				for r, input := range f.Columns[f.Observed:] {
					y -= linearMatrix(m.Params, law.Coefficients).At(i, r) * data.Columns[input][rows.From+t]
				}
				if !math.IsNaN(y) {
					cells, values = append(cells, cell{law, t, i}), append(values, y)
				}
			}
		}
	}
	n := len(cells)
	if n == 0 {
		return 0, joint
	}
	loadings, noise := mat.NewDense(n, rows.Len()*d, nil), mat.NewDense(n, n, nil)
	for i, a := range cells {
		copy(loadings.RawRowView(i)[a.t*d:], linearMatrix(m.Params, a.law.Slopes).RawRowView(a.sensor))
		for j, b := range cells {
			if a.law == b.law && a.t == b.t {
				noise.Set(i, j, linearMatrix(m.Params, a.law.Noise).At(a.sensor, b.sensor))
			}
		}
	}
	var total, precision, gain, explained mat.Dense
	var surprise, shift mat.VecDense
	total.Product(loadings, joint.covariance, loadings.T())
	total.Add(&total, noise)
	if err := precision.Inverse(&total); err != nil {
		panic(err)
	}
	surprise.MulVec(loadings, joint.mean)
	surprise.SubVec(mat.NewVecDense(n, values), &surprise)
	gain.Product(joint.covariance, loadings.T(), &precision)
	shift.MulVec(&gain, &surprise)
	joint.mean.AddVec(joint.mean, &shift)
	explained.Product(&gain, loadings, joint.covariance)
	joint.covariance.Sub(joint.covariance, &explained)
	logDet, _ := mat.LogDet(&total)
	return -(float64(n)*math.Log(2*math.Pi) + logDet + mat.Inner(&surprise, &precision, &surprise)) / 2, joint
}

func linearQuery(g *graph.Graph, data *graph.Data) Query {
	return Query{
		Statistics: make([]float64, g.Statistics), RowScores: make([]float64, data.Rows()),
		Marginals: []kernel.Matrix{kernel.NewMatrix(2*g.Latents[0].Dimension, data.Rows())},
	}
}

func TestLinearMatchesTheJointGaussian(t *testing.T) {
	for seed := range uint64(60) {
		rng := rand.New(rand.NewPCG(seed, 0))
		g, params := linearRandom(t, rng)
		m, d := linearModel(t, g, params), g.Latents[0].Dimension
		lengths := append(slices.Repeat([]int{1 + rng.IntN(5)}, rng.IntN(10)), 1+rng.IntN(8))
		data := linearSample(m, rng, 0.25*float64(seed%2), lengths...)
		if seed%3 == 0 {
			linearWeigh(data, rng)
		}
		q := linearQuery(g, data)
		score, err := (&Evaluator{Data: data, Threads: 2}).Run(t.Context(), m, q)
		if err != nil {
			t.Fatal(err)
		}
		total, filter := 0.0, NewLinearFilter(m)
		for i := range data.Sequences() {
			rows := data.Sequence(i)
			whole, smoothed := linearCondition(m, data, rows, rows.Len())
			if data.Weights != nil {
				whole *= data.Weights[rows.From]
			}
			total += whole
			filter.Reset()
			for row, before := rows.From, 0.0; row < rows.To; row++ {
				at := fmt.Sprintf("seed %d, row %d: ", seed, row)
				sofar, filtered := linearCondition(m, data, rows, row-rows.From+1)
				var values []float64
				for _, column := range data.Columns {
					values = append(values, column[row])
				}
				filter.Advance()
				filter = filter.Clone()
				linearNear(t, at+"the filter's score", filter.Observe(values), sofar-before, 1e-9)
				linearNear(t, at+"the score", q.RowScores[row], sofar-before, 1e-9)
				before = sofar
				means, sds := filter.State()
				for j := range d {
					k := (row-rows.From)*d + j
					linearNear(t, at+"the smoothed mean", q.Marginals[0].At(j, row), smoothed.mean.AtVec(k), 1e-9)
					linearNear(t, at+"the smoothed sd", q.Marginals[0].At(d+j, row), math.Sqrt(smoothed.covariance.At(k, k)), 1e-9)
					linearNear(t, at+"the filtered mean", means[j], filtered.mean.AtVec(k), 1e-9)
					linearNear(t, at+"the filtered sd", sds[j], math.Sqrt(filtered.covariance.At(k, k)), 1e-9)
				}
			}
		}
		linearNear(t, "the log-likelihood", score.LogLikelihood, total, 1e-9)
	}
}

func TestLinearPredictsWhatItScores(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	g := linearGraph(t, nil, "dimension = 3", [2]string{`inputs = ["u"]`, `offset = "learn"`})
	filter := NewLinearFilter(linearModel(t, g, linearRandomParams(g, rng)))
	for range 5 {
		row := []float64{rng.NormFloat64(), rng.NormFloat64()}
		filter.Advance()
		means, sds := filter.Predict(row)
		z := (row[0] - means[0]) / sds[0]
		want := -z*z/2 - math.Log(sds[0]*math.Sqrt(2*math.Pi))
		linearNear(t, "the score", filter.Observe(row), want, 1e-12)
	}
}

func TestLinearPiecesEqualTheWhole(t *testing.T) {
	for noise, forgets := range map[string]bool{"0.5": true, "1e-6": false} {
		g := linearGraph(t, nil,
			"dimension = 2;transition = [[1, 0], [0.1, 0.6]];initial_mean = [3, 0];initial_covariance = [[9, 0], [0, 1]];noise = [[0.5, 0], [0, 1]]",
			[2]string{`columns = ["a", "b"]`, "loadings = [[1, 0], [0.3, 1]];noise = [[1, 0.2], [0.2, 2]]"})
		if _, err := fmt.Sscan(noise, &g.Values[g.Parameter("z", "noise").From]); err != nil {
			t.Fatal(err)
		}
		m := linearModel(t, g, g.Values)
		data := linearSample(m, rand.New(rand.NewPCG(2, 0)), 0.002, 30_000, 40, 17_000)
		var queries []Query
		for threads := 1; threads <= 3; threads += 2 {
			queries = append(queries, linearQuery(g, data))
			if _, err := (&Evaluator{Data: data, Threads: threads}).Run(t.Context(), m, queries[len(queries)-1]); err != nil {
				t.Fatal(err)
			}
		}
		if !reflect.DeepEqual(queries[0], queries[1]) {
			t.Error("the result depends on the number of threads")
		}
		e := &Evaluator{Data: data, Threads: 1}
		p := &kalman.Pass{System: m.system, Columns: data.Columns, Gaps: data.Gaps, Evict: data.Evict, Statistics: true}
		if _, err := e.runTasks(t.Context(), p, linearTasks(p, data, true)); (err == nil) != forgets {
			t.Errorf("with noise %s, cutting gave %v", noise, err)
		}
		p.Marginals = kernel.NewMatrix(4, data.Rows())
		whole, err := e.runTasks(t.Context(), p, linearTasks(p, data, false))
		if err != nil {
			t.Fatal(err)
		}
		for i, want := range whole.Statistics {
			linearNear(t, "a statistic", queries[0].Statistics[i], want, 1e-8)
		}
		for i := range 4 * data.Rows() {
			linearNear(t, "a marginal", queries[0].Marginals[0].At(i%4, i/4), p.Marginals.At(i%4, i/4), 1e-10)
		}
	}
}

// A vague start beside precise sensors defeats a filter that subtracts covariances.
func TestLinearKeepsItsDigits(t *testing.T) {
	g := linearGraph(t, nil, "dimension = 1;transition = 1;initial_mean = 0;initial_covariance = 1e12;noise = 1e-30",
		[2]string{"", "loadings = 1;noise = 1e-8"})
	m := linearModel(t, g, g.Values)
	data := linearSample(m, rand.New(rand.NewPCG(3, 0)), 0, 400)
	marginals, _, err := (&Evaluator{Data: data, Threads: 1}).Marginals(t.Context(), m)
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range []int{0, 1, 399} {
		linearNear(t, "the mean", marginals[0].At(0, row), kernel.Sum(data.Columns[0])/400, 1e-13)
		linearNear(t, "the sd, in millionths", 1e6*marginals[0].At(1, row), 100.0/20, 1e-5)
	}
}

func TestLinearStopsCleanly(t *testing.T) {
	g := linearGraph(t, nil, "dimension = 1;transition = 50;initial_mean = 1;initial_covariance = 1;noise = 1",
		[2]string{"", "loadings = 1;noise = 1"})
	values := append(slices.Repeat([]float64{math.NaN()}, 999), 1)
	e := &Evaluator{Data: &graph.Data{Columns: [][]float64{values}, Gaps: []bool{true}, Starts: []int{0, 1000}, Evict: func() {}}}
	if _, err := e.Expect(t.Context(), g, g.Values, nil); !errors.Is(err, kalman.ErrOverflow) {
		t.Errorf("an exploding state gave %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := e.Expect(ctx, g, g.Values, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled pass gave %v", err)
	}
}

func BenchmarkLinear(b *testing.B) {
	rng := rand.New(rand.NewPCG(1, 0))
	g := linearGraph(b, nil, "dimension = 4", [2]string{`columns = ["a", "b"]`, ""})
	params := linearRandomParams(g, rng)
	for i := range 4 {
		params[g.Parameter("z", "transition").From+5*i] += 0.5
	}
	m := linearModel(b, g, params)
	for name, data := range map[string]*graph.Data{
		"long":  linearSample(m, rng, 0, 100_000),
		"short": linearSample(m, rng, 0, slices.Repeat([]int{20}, 5000)...),
		"gaps":  linearSample(m, rng, 0.1, 100_000),
	} {
		all := linearQuery(g, data)
		for task, q := range map[string]Query{"score": {}, "decode": {Marginals: all.Marginals}, "expect": {Statistics: all.Statistics}} {
			b.Run(name+"/"+task, func(b *testing.B) {
				for b.Loop() {
					if _, err := (&Evaluator{Data: data, Threads: 1}).Run(b.Context(), m, q); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
