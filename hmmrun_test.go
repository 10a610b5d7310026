package hmmrun_test

import (
	"context"
	"errors"
	"math"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hmmrun/hmmrun"
	"github.com/hmmrun/hmmrun/specs"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func load(t testing.TB, path string) (*hmmrun.Model, *hmmrun.Data) {
	spec := must(hmmrun.Load(path, hmmrun.Options{}))
	t.Cleanup(spec.Close)
	return spec.Models()[0], must(spec.Read(t.Context()))
}

func TestSavedFitScoresTheSame(t *testing.T) {
	for _, example := range []string{"economy/inflation", "visits/spec", "appliances/spec", "turnstile/spec", "nile/spec"} {
		model, data := load(t, "examples/"+example+".hcl")
		fit := must(model.Fit(t.Context(), data, hmmrun.FitOptions{Restarts: new(3)}))
		path := filepath.Join(t.TempDir(), "saved.hcl")
		if err := fit.Save(path); err != nil {
			t.Fatal(err)
		}
		saved, data := load(t, path)
		if score := must(saved.Score(t.Context(), data)); math.Abs(score-fit.LogLikelihood) > 1e-8 {
			t.Errorf("%s was fitted to %v, but scores %v", example, fit.LogLikelihood, score)
		}
	}
}

func TestCancelledFit(t *testing.T) {
	model, data := load(t, "examples/geyser/hmm.hcl")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if fit, err := model.Fit(ctx, data, hmmrun.FitOptions{}); !errors.Is(err, context.Canceled) || fit != nil && fit.Converged {
		t.Errorf("got %v, %v", fit, err)
	}
}

func TestScoringAllocatesNothing(t *testing.T) {
	for _, example := range []string{"activities", "turnstile"} {
		model, data := load(t, "examples/"+example+"/spec.hcl")
		if n := testing.AllocsPerRun(200, func() { must(model.Score(t.Context(), data)) }); n != 0 {
			t.Errorf("%s: %v allocations", example, n)
		}
	}
}

func TestBadColumns(t *testing.T) {
	spec := must(hmmrun.Load("examples/weather/spec.hcl", hmmrun.Options{}))
	defer spec.Close()
	rain := map[string][]string{"rain": {"dry", "wet"}}
	temperature := func(values ...float64) map[string][]float64 { return map[string][]float64{"temperature": values} }
	for want, columns := range map[string]hmmrun.Columns{
		`"temperature" among the Numbers`: {Symbols: rain},
		"has 1 rows, but another has 2":   {Symbols: rain, Numbers: temperature(1)},
		"row 2":                           {Symbols: rain, Numbers: temperature(1, math.Inf(1))},
		"add up to 3":                     {Symbols: rain, Numbers: temperature(1, 2), Lengths: []int{1, 2}},
	} {
		if _, err := spec.NewData(columns); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func BenchmarkScoreShortSequence(b *testing.B) {
	model, data := load(b, "examples/activities/spec.hcl")
	b.ReportAllocs()
	for b.Loop() {
		must(model.Score(b.Context(), data))
	}
}

// TestFormat1Opens holds every release to the files that the first one wrote. Never regenerate them.
func TestFormat1Opens(t *testing.T) {
	const path = "testdata/format1/models.hcl"
	spec, source := must(hmmrun.Load(path, hmmrun.Options{})), must(specs.Load(path, nil))
	defer spec.Close()
	data := must(spec.Read(t.Context()))
	for i, model := range spec.Models() {
		if got, want := must(model.Score(t.Context(), data)), source.Models[i].Result.LogLikelihood; math.Abs(got-want) > 1e-7 {
			t.Errorf("%s scores %v, but was saved at %v", model.Name(), got, want)
		}
	}
}

// With every row labelled, the optimum has Σ (is state − chance of state) · input = 0 for each state.
func TestInputsBesideAFixedWeight(t *testing.T) {
	spec := must(hmmrun.Parse(strings.ReplaceAll(`model "m" {;latent "mixture" "z" {;states = 3;labels = "tag";inputs = ["u"];`+
		`center = [0];weights = [0.2, 0.6, 0.2];fixed = [weights[1]];};};`, ";", "\n"), hmmrun.Options{}))
	defer spec.Close()
	tags := strings.Split("001020112021221", "")
	inputs := []float64{0, 0.2, 0.4, 0.6, 0.8, 1, 1.2, 1.4, 1.6, 1.8, 2, 2.2, 2.4, 2.6, 2.8}
	data := must(spec.NewData(hmmrun.Columns{Symbols: map[string][]string{"tag": tags}, Numbers: map[string][]float64{"u": inputs}}))
	fit := must(spec.Models()[0].Fit(t.Context(), data, hmmrun.FitOptions{Restarts: new(1), Tolerance: new(1e-12)}))
	weights, _ := fit.Parameter("z", "weights")
	slopes, _ := fit.Parameter("z", "coefficients")
	gradient := make([]float64, 3)
	for row, u := range inputs {
		odds := func(state int) float64 { return weights[state] * math.Exp(slopes[state]*u) }
		for state := range gradient {
			gradient[state] -= u * odds(state) / (odds(0) + odds(1) + odds(2))
		}
		gradient[tags[row][0]-'0'] += u
	}
	if weights[1] != 0.6 || math.Hypot(gradient[1], gradient[2]) > 1e-3 {
		t.Errorf("weights %v, and the gradient is %v", weights, gradient)
	}
}

func TestOnlyAFitNeedsLabelsAndWeights(t *testing.T) {
	spec := must(hmmrun.Parse(strings.ReplaceAll(`data { weight = "n" };model "m" {;latent "chain" "z" { labels = "tag" };`+
		`observed "x" {;given = [latent.z];emission "poisson" {};};};`, ";", "\n"), hmmrun.Options{}))
	defer spec.Close()
	x, tags := []float64{1, 2, 8, 9}, map[string][]string{"tag": {"a", "a", "b", "b"}}
	counted := func(n float64) map[string][]float64 { return map[string][]float64{"x": x, "n": {n, n, n, n}} }
	fit := must(spec.Models()[0].Fit(t.Context(), must(spec.NewData(hmmrun.Columns{Symbols: tags, Numbers: counted(3)})), hmmrun.FitOptions{}))
	path := filepath.Join(t.TempDir(), "saved.hcl")
	if err := fit.Save(path); err != nil {
		t.Fatal(err)
	}
	saved := must(hmmrun.Load(path, hmmrun.Options{}))
	defer saved.Close()
	model, uncounted := saved.Models()[0], must(saved.NewData(hmmrun.Columns{Symbols: tags, Numbers: map[string][]float64{"x": x}}))
	if score := must(model.Score(t.Context(), uncounted)); math.Abs(3*score-fit.LogLikelihood) > 1e-9 {
		t.Errorf("with no weights the score is %v, want a third of %v", score, fit.LogLikelihood)
	}
	for column, data := range map[string]*hmmrun.Data{`"n"`: uncounted, `"tag"`: must(saved.NewData(hmmrun.Columns{Numbers: counted(1)}))} {
		if _, err := model.Fit(t.Context(), data, hmmrun.FitOptions{}); err == nil || !strings.Contains(err.Error(), "no column "+column) {
			t.Errorf("a fit without %s gave %v", column, err)
		}
	}
}

// An input that never varies leaves the smoothed counts: (3+1, 1+1) of 6, with the third state forbidden.
func TestSmoothedInputsBesideAZero(t *testing.T) {
	spec := must(hmmrun.Parse(strings.ReplaceAll(`model "m" {;latent "mixture" "z" {;states = 3;labels = "tag";inputs = ["u"];`+
		`smoothing = 1;weights = [0.5, 0.5, 0];};};`, ";", "\n"), hmmrun.Options{}))
	defer spec.Close()
	data := must(spec.NewData(hmmrun.Columns{Symbols: map[string][]string{"tag": {"0", "0", "0", "1"}}, Numbers: map[string][]float64{"u": {7, 7, 7, 7}}}))
	fit := must(spec.Models()[0].Fit(t.Context(), data, hmmrun.FitOptions{Tolerance: new(1e-12)}))
	if weights, _ := fit.Parameter("z", "weights"); math.Abs(weights[0]-4.0/6) > 1e-5 {
		t.Errorf("the weights are %v", weights)
	}
}
