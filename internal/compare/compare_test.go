package compare

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/internal/job"
	"github.com/hmmrun/hmmrun/internal/job/jobtest"
)

func model(name, kind string, states int, node, family string) string {
	return fmt.Sprintf("model %q {\nlatent %q \"s\" { states = %d }\nobserved \"x\" {\ngiven = [latent.s]\n%s\nemission %q {}\n}\n}\n",
		name, kind, states, node, family)
}

var plain = model("plain", "mixture", 1, "", "gaussian")

// drifting returns values whose level rises, so that a fit shows which rows it saw.
func drifting(n int) []float64 {
	random, values := rand.New(rand.NewPCG(1, 1)), make([]float64, n)
	for i := range values {
		values[i] = float64(i)/20 + random.NormFloat64()
	}
	return values
}

func run(t *testing.T, models string, o Options, sequences []float64, columns ...[]float64) (*Result, error) {
	t.Helper()
	spec, data := jobtest.New(t, models, sequences, columns...)
	var candidates []*Candidate
	for _, m := range spec.Models {
		candidates = append(candidates, &Candidate{Name: m.Graph.Name, Model: m})
	}
	if o.Threads = 2; o.Solve == nil {
		o.Solve = Local
	}
	return Run(t.Context(), candidates, data, o)
}

func gaussianScore(train, test []float64) (sum float64) {
	mean, sd := stat.PopMeanStdDev(train, nil)
	for _, x := range test {
		sum += distuv.Normal{Mu: mean, Sigma: sd}.LogProb(x)
	}
	return sum
}

func TestHeldOutRowsAreNotTrainedOn(t *testing.T) {
	x, tens := drifting(100), make([]float64, 100)
	leaveOneOut := 0.0
	for i := range 10 {
		copy(tens[10*i:], slices.Repeat([]float64{float64(i)}, 10))
		leaveOneOut += gaussianScore(slices.Concat(x[:10*i], x[10*i+10:]), x[10*i:10*i+10])
	}
	halves := slices.Concat(make([]float64, 50), slices.Repeat([]float64{1}, 50))
	for _, c := range []struct {
		options   Options
		sequences []float64
		want      HeldOut
	}{
		{Options{Holdout: 0.29}, nil, HeldOut{gaussianScore(x[:71], x[71:]), 29}},
		{Options{Folds: 2}, nil, HeldOut{gaussianScore(x[:50], x[50:75]) + gaussianScore(x[:75], x[75:]), 50}},
		{Options{Holdout: 0.2}, halves, HeldOut{gaussianScore(slices.Concat(x[:40], x[50:90]), slices.Concat(x[40:50], x[90:])), 20}},
		{Options{Folds: 10}, tens, HeldOut{leaveOneOut, 100}},
	} {
		r, err := run(t, plain, c.options, c.sequences, x)
		if err != nil {
			t.Fatal(err)
		}
		got := r.Candidates[0]
		if math.Abs(got.HeldOut.LogLikelihood-c.want.LogLikelihood) > 1e-6 || got.HeldOut.Observations != c.want.Observations {
			t.Errorf("%s: got %v, want %v", r.Split, got.HeldOut, c.want)
		}
		if math.Abs(got.Fitted.LogLikelihood-gaussianScore(x, x)) > 1e-6 {
			t.Errorf("%s: the main fit is not to all rows", r.Split)
		}
	}
}

func TestWholeSequencesAreHeldOut(t *testing.T) {
	d := &graph.Data{}
	for i := range 21 {
		d.Starts = append(d.Starts, i*(i+1))
	}
	folds, _, err := split(d, Options{Holdout: 0.25})
	if err != nil || len(folds) != 1 || len(folds[0].test) != 5 {
		t.Fatal(folds, err)
	}
	for i := range d.Sequences() {
		if slices.Contains(folds[0].train, d.Sequence(i)) == slices.Contains(folds[0].test, d.Sequence(i)) {
			t.Errorf("sequence %d is on both sides, or on neither", i)
		}
	}
}

func TestLagsShareRows(t *testing.T) {
	x := drifting(100)
	r, err := run(t, plain+model("lagged", "mixture", 1, "lags = 3", "gaussian")+model("long", "mixture", 1, "lags = 100", "gaussian"), Options{}, nil, x)
	if err != nil {
		t.Fatal(err)
	}
	if got := r.Candidates[0].Fitted; got.Observations != 97 || math.Abs(got.LogLikelihood-gaussianScore(x[3:], x[3:])) > 1e-6 {
		t.Errorf("the model with no lags has %v", got.Criteria)
	}
	if r.Candidates[2].Err == nil || !strings.Contains(r.Ranking.Verdict(), "time matters, as") {
		t.Error(r.Candidates[2].Err, r.Ranking.Verdict())
	}
}

func TestRefusals(t *testing.T) {
	x := slices.Repeat([]float64{1, 4, 2, 8, 5, math.NaN(), 7}, 10)
	for want, models := range map[string]string{
		`the columns ["x"] and the other ["y"]`: plain + model("b", "mixture", 1, `columns = ["y"]`, "gaussian"),
		"a density and the other a probability": plain + model("b", "mixture", 1, "", "poisson"),
		"such as a lag, is missing":             plain + model("b", "mixture", 1, "lags = 1", "gaussian"),
		"given the row's total": model("a", "mixture", 1, `columns = ["x", "y"]`, "poisson") +
			model("b", "mixture", 1, `columns = ["x", "y"]`, "multinomial"),
		"only one has terminal": plain + strings.Replace(model("b", "chain", 2, "", "gaussian"), "{ states = 2 }", "{\nstates = 2\nterminal = \"learn\"\n}", 1),
	} {
		if _, err := run(t, models, Options{}, nil, x, x); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestFailedAndCollapsedFitsDoNotWin(t *testing.T) {
	broken := errors.New("the plugin crashed")
	solve := func(ctx context.Context, p *job.Problem) (*job.Fitted, error) {
		if p.Graph.Name == "fails" {
			return nil, broken
		}
		fitted, err := p.Solve(ctx)
		if p.Graph.Name == "collapses" {
			fitted.Fit.Unsound, fitted.BIC = true, -1e9
		}
		return fitted, err
	}
	fails := model("fails", "chain", 2, "", "gaussian")
	r, err := run(t, fails+model("collapses", "chain", 2, "", "gaussian")+plain, Options{Solve: solve}, nil, drifting(100))
	if err != nil || !errors.Is(r.Candidates[0].Err, broken) || len(r.Ranking) != 2 || r.Ranking.Best().Name != "plain" {
		t.Fatal(r, err)
	}
	if _, err := run(t, fails, Options{Solve: solve}, nil, drifting(100)); !errors.Is(err, broken) {
		t.Errorf("with no fit at all, got %v", err)
	}
}

func TestVerdict(t *testing.T) {
	entry := func(label string, states int, bic float64) Entry {
		return Entry{
			Name: fmt.Sprintf("%s[%d]", label, states), States: states, Timed: label == "hmm" && states > 1, Form: fmt.Sprint(states),
			Criteria: job.Criteria{BIC: bic, FreeParameters: 2 * states},
		}
	}
	held := func(e Entry, score float64) Entry { e.HeldOut = &HeldOut{LogLikelihood: score}; return e }
	for want, entries := range map[string][]Entry{
		"hmm[2] is best, 5.0 ahead of hmm[3] in BIC; time matters, as the best model without it, gmm[1], is 30.0 behind.": {
			entry("gmm", 1, 130), entry("hmm", 2, 100), entry("hmm", 3, 105),
		},
		"gmm[1] is best, 9.0 ahead of hmm[2] in BIC, so there is no sign of regimes; time does not seem to matter, as the best model with it, hmm[2], is 9.0 behind.": {
			entry("gmm", 1, 100), entry("hmm", 1, 100-1e-9), entry("hmm", 2, 109),
		},
		"gmm[3] is best, 9.0 ahead of hmm[3] in BIC; yet time matters, as hmm[2] is 46.0 ahead of gmm[2], which has the same states, so another family may suit these data better.": {
			entry("gmm", 2, 196), entry("hmm", 2, 150), entry("gmm", 3, 100), entry("hmm", 3, 109), entry("gmm", 4, 110),
		},
		"It is too close to call between gmm[2] and hmm[2], only 1.5 apart in BIC; these data do not settle whether time matters.": {
			entry("hmm", 2, 101.5), entry("gmm", 2, 100),
		},
		"hmm[3] is best, 5.0 ahead of hmm[2] in BIC; hmm[3] is the largest of its range, so try larger ones too.": {
			entry("hmm", 2, 105), entry("hmm", 3, 100),
		},
		"hmm[2] is best, 5.0 ahead of hmm[3] in BIC; but hmm[3] predicts the held-out rows better; hmm[2] is the smallest of its range, so try fewer states too.": {
			held(entry("hmm", 2, 100), -20), held(entry("hmm", 3, 105), -15),
		},
		"hmm[2] has no rival to be compared with.": {{Name: "hmm[9]", Unsound: true, States: 9, Criteria: job.Criteria{FreeParameters: 18}}, entry("hmm", 2, 100)},
	} {
		if got := Rank(entries).Verdict(); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
	if r := Rank([]Entry{{Unsound: true}}); r.Best() != nil || !strings.HasPrefix(r.Verdict(), "No model wins") {
		t.Error(r.Verdict())
	}
}

func TestTellApart(t *testing.T) {
	candidates := []*Candidate{
		{Name: "m[2]", Spec: "a.hcl"}, {Name: "m[3]", Spec: "a.hcl"}, {Name: "a.m[2]", Spec: "a.hcl"},
		{Name: "m[2]", Spec: "one/b.hcl"}, {Name: "m[2]", Spec: "two/b.hcl"}, {Name: "own", Spec: "two/b.hcl"},
	}
	TellApart(candidates)
	for i, want := range []string{"_a.m[2]", "a.m[3]", "a.m[2]", "one/b.m[2]", "two/b.m[2]", "own"} {
		if candidates[i].Name != want {
			t.Errorf("got %s, want %s", candidates[i].Name, want)
		}
	}
}

func TestOnlyLargeFitsWithNoWrittenCapMayGiveUp(t *testing.T) {
	most := 500
	for _, c := range []struct {
		rows int
		most *int
		want bool
	}{{1000, nil, false}, {100_000, nil, true}, {100_000, &most, false}} {
		o := Options{}
		o.Fit.MaxIterations = c.most
		r, err := run(t, plain, o, nil, drifting(c.rows))
		if err != nil {
			t.Fatal(err)
		}
		if got := r.Candidates[0].problem.Crawl > 0; got != c.want {
			t.Errorf("%d rows, cap %v: may give up is %v", c.rows, c.most, got)
		}
	}
}
