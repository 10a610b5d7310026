package inference

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/hmmrun/hmmrun/emissions"
)

// threeLevels is a chain over levels at 0, 4 and 8.
func threeLevels(n int) fitRows {
	rng := rand.New(rand.NewPCG(6, 0))
	return numbers(aroundMeans(rng, stickyStates(rng, n, 0.2, 1, 1, 1), 0, 4, 8))
}

const writtenChain = "states = 3\ninitial = [0.4, 0.3, 0.3]\ntransition = [[0.8, 0.1, 0.1], [0.1, 0.8, 0.1], [0.1, 0.1, 0.8]]"

var unwrittenLevels = oneLatent("chain", "states = 3", 1, "gaussian", "")

func checkScore(t *testing.T, f *Fitter, r *Run) {
	t.Helper()
	score, err := (&Evaluator{Data: f.Data, Threads: 1}).Expect(context.Background(), f.Graph, r.Params, nil)
	if err != nil || math.Abs(score-r.LogLikelihood) > 1e-7 {
		t.Errorf("the run reports %v, but its parameters score %v, %v", r.LogLikelihood, score, err)
	}
}

func TestDefaultFitIsOrderedAndRepeatable(t *testing.T) {
	f := threeLevels(300).fitter(t, unwrittenLevels)
	fit := mustFit(t, f)
	checkScore(t, f, &fit.Run)
	if means := valuesOf(f, fit, "x", "means"); !floats.EqualApprox(means, []float64{0, 4, 8}, 0.3) {
		t.Errorf("means %v", means)
	}
	if !fit.Converged || fit.Trace[len(fit.Trace)-1] != fit.LogLikelihood || fit.AtBest < 2 || fit.AtBest > fit.Restarts || fit.Notes != nil {
		t.Errorf("%+v", fit)
	}
	for i := 1; i < len(fit.Trace); i++ {
		if fit.Trace[i] < fit.Trace[i-1]-1e-9 {
			t.Errorf("the trace falls: %v", fit.Trace)
		}
	}
	if f.Threads = 3; !reflect.DeepEqual(fit, mustFit(t, f)) {
		t.Error("three threads give another fit")
	}
}

func TestPlainSettingsTakeTextbookSteps(t *testing.T) {
	f := threeLevels(300).fitter(t, oneLatent("chain", writtenChain, 1, "gaussian", "means = [6, 500, 2]\ncovariances = [4, 4, 4]"))
	g, want := f.Graph, f.Graph.Values
	for range 5 {
		stats := make([]float64, g.Statistics)
		_, err := (&Evaluator{Data: f.Data, Threads: 1}).Expect(t.Context(), g, want, stats)
		if err == nil {
			want, err = g.Maximize(want, stats)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	whole := &countedPasses{Expecter: &Evaluator{Data: f.Data, Threads: 1}}
	f.Settings, f.Whole = Settings{Restarts: 1, MaxIterations: 5, Threads: 1}, whole
	if fit := mustFit(t, f); !slices.Equal(fit.Params, want) || len(fit.Trace) != 5 || fit.Converged || whole.passes != 6 {
		t.Errorf("after %d passes: %+v, want %v", whole.passes, fit, want)
	}
}

func TestWrittenMeansKeepTheirStates(t *testing.T) {
	f := threeLevels(300).fitter(t, oneLatent("chain", "states = 3", 1, "gaussian", "means = [7, 1, 4.5]\nfixed = [means[2]]"))
	if means := valuesOf(f, mustFit(t, f), "x", "means"); !floats.EqualApprox(means, []float64{8, 0, 4.5}, 0.3) || means[2] != 4.5 {
		t.Errorf("means %v", means)
	}
}

func TestIdleStatesAreRevived(t *testing.T) {
	for _, n := range []int{300, 40_000} {
		rows := threeLevels(n)
		want := mustFit(t, rows.fitter(t, unwrittenLevels)).LogLikelihood
		for _, means := range []string{"[0, 6, 500]", "[4, 4, 4]", "[-90, 4, 500]"} {
			latent := strings.Replace(writtenChain, "[0.4, 0.3, 0.3]", "[0.333, 0.333, 0.333]", 1)
			fit := mustFit(t, rows.fitter(t, oneLatent("chain", latent, 1, "gaussian", "means = "+means+"\ncovariances = [1, 1, 1]")))
			if math.Abs(fit.LogLikelihood-want) > 0.01 {
				t.Errorf("%d rows from %s: got %v, want %v", n, means, fit.LogLikelihood, want)
			}
		}
	}
}

func TestFittedValuesGoOnFromThere(t *testing.T) {
	f := threeLevels(300).fitter(t, unwrittenLevels)
	first := mustFit(t, f)
	f.Graph.Values, f.Graph.Known = first.Params, slices.Repeat([]bool{true}, len(first.Params))
	if again := mustFit(t, f); again.Restarts != 1 || len(again.Trace) > 9 || !floats.EqualApprox(again.Params, first.Params, 1e-3) {
		t.Errorf("%+v, from %v", again, first.Params)
	}
}

func TestLabelledStatesAreCounted(t *testing.T) {
	rows := fitRows{columns: [][]float64{{0, 0, 1, 0, 1, 1, 1, 0}}, symbols: map[int][]string{0: {"a", "b"}}}
	f := rows.fitter(t, `latent "chain" "z" { labels = "x0" }`)
	fit := mustFit(t, f)
	if moves := valuesOf(f, fit, "z", "transition"); !floats.EqualApprox(moves, []float64{1. / 3, 2. / 3, 0.5, 0.5}, 1e-12) ||
		fit.Restarts != 1 || len(fit.Trace) > 2 || !fit.Converged {
		t.Errorf("%+v", fit)
	}
}

func TestNothingFreeIsOnlyScored(t *testing.T) {
	f := threeLevels(50).fitter(t, oneLatent("chain", writtenChain+"\nfixed = [initial, transition]", 1,
		"gaussian", "means = [0, 4, 8]\ncovariances = [1, 1, 1]\nfixed = [means, covariances]"))
	fit := mustFit(t, f)
	if checkScore(t, f, &fit.Run); len(fit.Trace) != 0 || !fit.Converged {
		t.Errorf("%+v", fit)
	}
}

func TestUnfittableDataIsExplained(t *testing.T) {
	_, err := threeLevels(4).fitter(t, oneLatent("chain", "states = 9", 1, "gaussian", "")).Fit(t.Context())
	if err == nil || !strings.Contains(err.Error(), "9 states, but the data has only 4 rows") {
		t.Errorf("got %v", err)
	}
	rows := fitRows{columns: [][]float64{{0, 1, 0, 1}}, symbols: map[int][]string{0: {"a", "b"}}}
	_, err = rows.fitter(t, oneLatent("chain", "states = 2\ntopology = \"left_right\"", 1,
		"multinomial", "symbols = [\"a\", \"b\"]\nprobabilities = [[1, 0], [0, 1]]")).Fit(t.Context())
	if _, ok := errors.AsType[*ImpossibleError](err); !ok {
		t.Errorf("got %v", err)
	}
}

// faultyFamily is a Gaussian whose calls of At fail as a function of their number says.
type faultyFamily struct {
	emissions.Gaussian
	emissions.Emission
	calls *atomic.Int64
	fault func(call int64) error
}

func (f faultyFamily) Configure(setup emissions.Setup) (_ emissions.Emission, err error) {
	f.Emission, err = f.Gaussian.Configure(setup)
	return f, err
}

func (f faultyFamily) At(params []float64) (emissions.Density, error) {
	if err := f.fault(f.calls.Add(1)); err != nil {
		return nil, err
	}
	return f.Emission.At(params)
}

func TestOnlyNumericalFailuresAreSurvived(t *testing.T) {
	rows, dead := threeLevels(300), errors.New("the plugin has died")
	want := mustFit(t, rows.fitter(t, unwrittenLevels)).LogLikelihood
	for _, fault := range []error{&emissions.AttributeError{Attribute: "means", Reason: "overflow"}, dead} {
		rows.families = fitFamilies{faultyFamily{calls: new(atomic.Int64), fault: func(call int64) error {
			if call <= 3 || call == 100 {
				return fault
			}
			return nil
		}}}
		fit, err := rows.fitter(t, unwrittenLevels).Fit(t.Context())
		if survives := !errors.Is(fault, dead); survives && (err != nil || math.Abs(fit.LogLikelihood-want) > 1e-3) || !survives && !errors.Is(err, dead) {
			t.Errorf("after %q: %v, %v", fault, fit, err)
		}
	}
}

func TestInterruptedFitKeepsItsBest(t *testing.T) {
	for _, n := range []int{300, 40_000} {
		for _, reports := range []int{0, 1, 4} {
			f := threeLevels(n).fitter(t, unwrittenLevels)
			ctx, cancel := context.WithCancel(t.Context())
			seen := 0
			f.Report = func(p Progress) {
				if seen++; seen == reports {
					cancel()
				}
				if p.Best != nil {
					checkScore(t, f, p.Best)
				}
			}
			if reports == 0 {
				cancel()
			}
			fit, err := f.Fit(ctx)
			if cancel(); fit == nil || fit.Converged || !errors.Is(err, context.Canceled) {
				t.Fatalf("%d rows, %d reports: %+v, %v", n, reports, fit, err)
			}
			checkScore(t, f, &fit.Run)
		}
	}
}
