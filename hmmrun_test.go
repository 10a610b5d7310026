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
