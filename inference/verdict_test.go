package inference

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/hmmrun/hmmrun/graph"
)

func valuesOf(f *Fitter, fit *Fit, node, name string) []float64 {
	return graph.In(fit.Params, f.Graph.Parameter(node, name).Span)
}

func hasNote(fit *Fit, words string) bool {
	return slices.ContainsFunc(fit.Notes, func(note string) bool { return strings.Contains(note, words) })
}

func TestRepeatedValueAmongOthersGetsNoState(t *testing.T) {
	for _, model := range []string{
		oneLatent("mixture", "states = 3", 1, "gaussian", ""),
		oneLatent("chain", "states = 3", 1, "gaussian", ""),
		oneLatent("chain", "states = 2", 1, "gmm", "components = 2"),
	} {
		rng := rand.New(rand.NewPCG(3, 0))
		z := stickyStates(rng, 400, 0.2, 1, 1, 1)
		x := aroundMeans(rng, z, 0, 4, 9)
		for row := range x {
			if z[row] == 1 && rng.IntN(3) == 0 {
				x[row] = 4
			}
		}
		f := numbers(x).fitter(t, model)
		fit := mustFit(t, f)
		if variances := valuesOf(f, fit, "x", "covariances"); fit.Unsound || slices.Min(variances) < 1e-3 {
			t.Errorf("%s\nvariances %v, unsound %v", model, variances, fit.Unsound)
		}
	}
}

func TestConstantStateWinsAndIsNoted(t *testing.T) {
	for name, c := range map[string]struct {
		kind       string
		redraw, on float64
		positive   bool
	}{
		"far from the rest":                 {"mixture", 1, 10, false},
		"at the end of the range":           {"mixture", 1, 1.5, true},
		"among the rest, but for long runs": {"chain", 0.05, 1, false},
	} {
		rng := rand.New(rand.NewPCG(4, 0))
		z := stickyStates(rng, 600, c.redraw, 1, 1, 1)
		x := aroundMeans(rng, z, 0, c.on, c.on+6)
		for row := range x {
			if x[row] *= float64(min(z[row], 1)); c.positive {
				x[row] = math.Abs(x[row])
			}
		}
		f := numbers(x).fitter(t, oneLatent(c.kind, "states = 3", 1, "gaussian", ""))
		fit := mustFit(t, f)
		if variance := valuesOf(f, fit, "x", "covariances")[0]; fit.Unsound || variance > 1e-6 || !hasNote(fit, `"x0" is constant where z = 0`) {
			t.Errorf("%s: variance %g, unsound %v, notes %q", name, variance, fit.Unsound, fit.Notes)
		}
	}
}

func TestFewValuesDoNotEachTakeAState(t *testing.T) {
	rng := rand.New(rand.NewPCG(9, 0))
	x := aroundMeans(rng, stickyStates(rng, 400, 0.1, 1, 1), 3, 5)
	for row := range x {
		x[row] = math.Round(x[row])
	}
	f := numbers(x).fitter(t, oneLatent("chain", "states = 3", 1, "gaussian", ""))
	if fit := mustFit(t, f); fit.Unsound || slices.Min(valuesOf(f, fit, "x", "covariances")) < 0.05 {
		t.Errorf("variances %v, unsound %v", valuesOf(f, fit, "x", "covariances"), fit.Unsound)
	}
}

func TestConstantColumnChangesNoVerdict(t *testing.T) {
	rng := rand.New(rand.NewPCG(10, 0))
	z := stickyStates(rng, 600, 1, 1, 3)
	x, constant := aroundMeans(rng, z, 0, 0), slices.Repeat([]float64{5}, len(z))
	for row := range x {
		if x[row] *= float64(1 + 5*z[row]); row%10 == 0 {
			constant[row] = math.NaN()
		}
	}
	f := numbers(x, constant).fitter(t, oneLatent("mixture", "states = 2", 2, "gaussian", `covariance = "diag"`))
	if fit := mustFit(t, f); fit.Unsound || !hasNote(fit, "is constant") {
		t.Errorf("unsound %v, notes %q", fit.Unsound, fit.Notes)
	}
}

func TestHandfulOfRowsIsJudgedByWhereItLies(t *testing.T) {
	for offset, unsound := range map[float64]bool{0: true, 20: false} {
		rng := rand.New(rand.NewPCG(5, 0))
		z := make([]int, 200)
		x, y := aroundMeans(rng, z, 0), aroundMeans(rng, z, 0)
		for row := range 7 { // nearly on a line
			z[row], x[row], y[row] = 1, offset+x[row], x[row]+0.01*y[row]
		}
		f := numbers(x, y).fitter(t, oneLatent("mixture", "states = 2", 2, "gaussian", ""))
		start := fitFromStates(t, f, z).Params
		copy(graph.In(start, f.Graph.Latents[0].Initial.Span), []float64{0.97, 0.03})
		copy(graph.In(start, f.Graph.Parameter("x", "means").Span), []float64{0, 0, offset, 0})
		copy(graph.In(start, f.Graph.Parameter("x", "covariances").Span), []float64{1, 0, 0, 1, 1, 1, 1, 1.0001})
		if c := climbFrom(t, f, start, 1e-5); c.Unsound != unsound {
			t.Errorf("at %g: unsound %v, with rows %v", offset, c.Unsound, c.Visits)
		}
		if fit := mustFit(t, f); fit.Unsound || !unsound && math.Abs(fit.Visits[0][1]-7) > 0.01 {
			t.Errorf("at %g: the fit has rows %v, unsound %v", offset, fit.Visits, fit.Unsound)
		}
	}
}

func TestOnlyCollapsedOptimaAreReportedAsSuch(t *testing.T) {
	fit := mustFit(t, numbers([]float64{0, 10, 21}).fitter(t, oneLatent("mixture", "states = 3\nweights = [0.3, 0.3, 0.4]\nfixed = [weights]", 1,
		"gaussian", "means = [0, 10, 21]\nfixed = [means]")))
	if !fit.Unsound || !hasNote(fit, "collapsed") {
		t.Errorf("unsound %v, notes %q", fit.Unsound, fit.Notes)
	}
}

func TestSmallWholeNumbersAreNotConstantStates(t *testing.T) {
	rng := rand.New(rand.NewPCG(11, 0))
	x := make([]float64, 300)
	for row := range x {
		x[row] = float64(1 + drawIndex([]float64{8, 6, 4, 3, 2}, rng))
	}
	for _, family := range []string{"gaussian", "gamma", "lognormal"} {
		for _, states := range []string{"states = 2", "states = 5"} {
			if fit := mustFit(t, numbers(x).fitter(t, oneLatent("mixture", states, 1, family, ""))); hasNote(fit, "is constant") {
				t.Errorf("%s, %s: %q", family, states, fit.Notes)
			}
		}
	}
}

func TestSlowRoundedSeriesHasNoConstantState(t *testing.T) {
	rng := rand.New(rand.NewPCG(12, 0))
	x := make([]float64, 600)
	for row := range x {
		x[row] = math.Round(20 + 2*math.Sin(float64(row)/40) + 0.05*rng.NormFloat64())
	}
	if fit := mustFit(t, numbers(x).fitter(t, oneLatent("chain", "states = 3", 1, "gaussian", ""))); hasNote(fit, "is constant") {
		t.Errorf("notes %q", fit.Notes)
	}
}

func TestCollapseAfterThePartIsNotGenuine(t *testing.T) {
	rng := rand.New(rand.NewPCG(13, 0))
	z := stickyStates(rng, 200, 1, 1, 1)
	x := aroundMeans(rng, z, 0, 10)
	for row := range x {
		x[row] *= float64(z[row])
	}
	f := numbers(x).fitter(t, oneLatent("mixture", "states = 2", 1, "gaussian", ""))
	c := fitFromStates(t, f, z)
	for _, onPart := range []Verdict{c.Verdict, {Judged: true}} {
		c.Verdict = onPart
		if v, err := judgeWithoutRows(f.Graph, c); err != nil || v.Unsound != (onPart.Spikes == nil) {
			t.Errorf("after %+v on the part: %+v, %v", onPart, v, err)
		}
	}
}
