package inference

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/internal/kernel"
)

// linearProblem draws a model, data from it, and other parameters with some entries held.
func linearProblem(t *testing.T, seed uint64) (*graph.Graph, *Evaluator, []float64) {
	rng := rand.New(rand.NewPCG(seed, 1))
	g, truth := linearRandom(t, rng)
	data := linearSample(linearModel(t, g, truth), rng, 0.1*float64(seed%2), append(slices.Repeat([]int{12}, 9), 150)...)
	if seed%3 == 0 {
		linearWeigh(data, rng)
	}
	start := linearRandomParams(g, rng)
	if g.Laws[graph.InitialLaw].Tied = seed%4 == 0; seed%4 == 0 {
		g.Tie(start)
	}
	for _, p := range g.Parameters {
		for i := 0; i < p.Len() && seed%4 > 1; i++ {
			if n := p.Width(); rng.IntN(4) == 0 {
				if g.Held[p.From+i] = true; p.Name == "noise" || p.Name == "initial_covariance" {
					g.Held[p.From+i%n*n+i/n] = true
				}
			}
		}
	}
	return g, &Evaluator{Data: data, Threads: 1}, start
}

func linearExpect(t *testing.T, e *Evaluator, g *graph.Graph, params []float64) (logLikelihood float64, stats []float64) {
	t.Helper()
	stats = make([]float64, g.Statistics)
	logLikelihood, err := e.Expect(t.Context(), g, params, stats)
	if err != nil {
		t.Fatal(err)
	}
	return logLikelihood, stats
}

func TestLinearEMNeverGoesDown(t *testing.T) {
	for seed := range uint64(24) {
		g, e, start := linearProblem(t, seed)
		params, before := start, math.Inf(-1)
		for step := range 15 {
			now, stats := linearExpect(t, e, g, params)
			if now <= before {
				t.Fatalf("seed %d, step %d: the log-likelihood went from %v to %v", seed, step, before, now)
			}
			var err error
			if params, err = g.Maximize(params, stats); err != nil {
				t.Fatal(err)
			}
			before = now
		}
		for i, held := range g.Held {
			if held && params[i] != start[i] {
				t.Errorf("seed %d: held entry %d moved", seed, i)
			}
		}
	}
}

func TestLinearGradientIsTheSlope(t *testing.T) {
	for seed := range uint64(12) {
		g, e, params := linearProblem(t, seed)
		_, stats := linearExpect(t, e, g, params)
		chart, err := g.Chart(params, stats)
		if err != nil {
			t.Fatal(err)
		}
		if !g.Laws[graph.InitialLaw].Tied && chart.Size != g.FreeParameters() {
			t.Errorf("seed %d: %d coordinates for %d free parameters", seed, chart.Size, g.FreeParameters())
		}
		point := slices.Repeat([]float64{0.01}, chart.Size)
		_, stats = linearExpect(t, e, g, chart.At(point))
		for i, slope := range chart.Gradient(point, chart.At(point), stats) {
			const h = 1e-5
			moved := slices.Clone(point)
			moved[i] += h
			above, _ := linearExpect(t, e, g, chart.At(moved))
			moved[i] -= 2 * h
			below, _ := linearExpect(t, e, g, chart.At(moved))
			linearNear(t, "the gradient", slope, (above-below)/(2*h), 1e-5)
		}
	}
}

// linearFit fits a model with the default settings.
func linearFit(t *testing.T, data *graph.Data, latent string, node [2]string) (*graph.Graph, *Fit) {
	t.Helper()
	g := linearGraph(t, linearSchema(linearGraph(t, nil, latent, node), data), latent, node)
	fit, err := (&Fitter{Graph: g, Settings: DefaultSettings, Data: data}).Fit(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if !fit.Converged || !slices.IsSorted(fit.Trace) {
		t.Errorf("converged: %v, after %d iterations; rising: %v", fit.Converged, len(fit.Trace), slices.IsSorted(fit.Trace))
	}
	return g, fit
}

func TestLinearFitRecoversWhatWasSampled(t *testing.T) {
	const node = `columns = ["a", "b", "c"];inputs = ["u"]`
	truth := linearGraph(t, nil,
		"dimension = 2;transition = [[0.7, 0.4], [-0.4, 0.8]];noise = [[1, 0.3], [0.3, 0.6]];initial_mean = [0, 0];initial_covariance = [[1, 0], [0, 1]]",
		[2]string{node, "loadings = [[1, 0], [0, 1], [0.8, -0.6]];offset = [500, -20, 0];coefficients = [1, 0, -2];noise = [[0.5, 0, 0], [0, 1, 0], [0, 0, 0.3]]"})
	data := linearSample(linearModel(t, truth, truth.Values), rand.New(rand.NewPCG(4, 0)), 0, 40_000)
	g, fit := linearFit(t, data, "dimension = 2",
		[2]string{node, `loadings = [[1, 0], [0, 1], [0, 0]];offset = "learn";fixed = [loadings[0], loadings[1]]`})
	for _, p := range g.Parameters {
		got, want := graph.In(fit.Params, p.Span), graph.In(truth.Values, p.Span)
		if p.Name != "initial_mean" && p.Name != "initial_covariance" && floats.Distance(got, want, math.Inf(1)) > 0.06 {
			t.Errorf("%s of %s is %.3f, want %v", p.Name, p.Node, got, want)
		}
	}
}

// With no sensor noise, the optimum is that of the series' differences.
func TestLinearFitReachesAVarianceOfZero(t *testing.T) {
	rng, values, squares := rand.New(rand.NewPCG(5, 0)), []float64{0}, 0.0
	for change := 0.0; len(values) < 300; squares += change * change {
		change = 0.4*change + rng.NormFloat64()
		values = append(values, values[len(values)-1]+change)
	}
	data := &graph.Data{Columns: [][]float64{values}, Gaps: []bool{false}, Starts: []int{0, 300}, Evict: func() {}}
	_, fit := linearFit(t, data,
		"dimension = 1;transition = 1;initial_mean = 0;initial_covariance = 1;fixed = [transition, initial_mean, initial_covariance]",
		[2]string{"", "loadings = 1;fixed = [loadings]"})
	linearNear(t, "the log-likelihood", fit.LogLikelihood, -150*math.Log(2*math.Pi)-299*(1+math.Log(squares/299))/2, 1e-7)
}

func TestLinearFitIgnoresUnitsAndOffsets(t *testing.T) {
	const columns = `columns = ["a", "b", "c"]`
	truth := linearGraph(t, nil,
		"dimension = 2;transition = [[0.8, 0.4], [-0.4, 0.8]];noise = [[1, 0], [0, 1]];initial_mean = [0, 0];initial_covariance = [[1, 0], [0, 1]]",
		[2]string{columns, "loadings = [[1, 0.2], [0, 1], [0.8, -0.6]];noise = [[1, 0, 0], [0, 1, 0], [0, 0, 1]]"})
	data := linearSample(linearModel(t, truth, truth.Values), rand.New(rand.NewPCG(6, 0)), 0, 600)
	g, plain := linearFit(t, data, "dimension = 2", [2]string{columns, `offset = "learn"`})
	if floor, _ := linearExpect(t, &Evaluator{Data: data}, truth, truth.Values); plain.LogLikelihood < floor {
		t.Errorf("the fit reached %v, below the truth's %v", plain.LogLikelihood, floor)
	}
	for i, noise := range graph.In(plain.Params, g.Parameter("y0", "noise").Span) {
		linearNear(t, "the sensors' noise", noise, graph.In(truth.Values, truth.Parameter("y0", "noise").Span)[i], 0.35)
	}
	kernel.Affine(data.Columns[0], 1e7, data.Columns[0], 0)
	kernel.Affine(data.Columns[1], 1e-7, data.Columns[1], 0)
	kernel.Affine(data.Columns[2], 1, data.Columns[2], 1e6)
	for _, offset := range []string{`offset = "learn"`, "offset = [0, 0, 0]"} {
		_, odd := linearFit(t, data, "dimension = 2", [2]string{columns, offset})
		linearNear(t, "the log-likelihood with "+offset, odd.LogLikelihood, plain.LogLikelihood, 1e-6)
	}
}

// With more dimensions than sensors, the likelihood of one sequence has no bound.
func TestLinearFitKeepsOffTheSpike(t *testing.T) {
	const columns = `columns = ["a", "b"]`
	truth := linearGraph(t, nil,
		"dimension = 3;transition = [[0.6, 0.5, 0], [-0.5, 0.6, 0], [0, 0, 0.95]];noise = [[1, 0, 0], [0, 1, 0], [0, 0, 1]];"+
			"initial_mean = [0, 0, 0];initial_covariance = [[1, 0, 0], [0, 1, 0], [0, 0, 1]]",
		[2]string{columns, "loadings = [[1, 0.2, 1], [0, 1, -0.5]];noise = [[1, 0], [0, 1]]"})
	data := linearSample(linearModel(t, truth, truth.Values), rand.New(rand.NewPCG(7, 0)), 0, 800)
	_, unwritten := linearFit(t, data, "dimension = 3", [2]string{columns, ""})
	_, written := linearFit(t, data, "dimension = 3;initial_covariance = [[1, 0, 0], [0, 1, 0], [0, 0, 1]]", [2]string{columns, ""})
	linearNear(t, "the log-likelihood", written.LogLikelihood, unwritten.LogLikelihood, 1e-6)
}
