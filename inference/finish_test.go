package inference

import (
	"context"
	"encoding/json"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/hmmrun/hmmrun/graph"
)

type countedPasses struct {
	Expecter
	passes int
}

func (c *countedPasses) Expect(ctx context.Context, g *graph.Graph, params, stats []float64) (float64, error) {
	c.passes++
	return c.Expecter.Expect(ctx, g, params, stats)
}

func TestFinishNeedsOnlyTheShortlistAndAnExpecter(t *testing.T) {
	f := threeLevels(60_000).fitter(t, unwrittenLevels)
	local, whole := mustFit(t, f), &countedPasses{Expecter: &Evaluator{Data: f.Data, Threads: 1}}
	f.Data, f.Whole = Part(f.Graph, f.Data, f.Seed), whole
	found, err := f.Search(t.Context())
	if err != nil || whole.passes > 0 {
		t.Fatal(err, whole.passes)
	}
	var list Shortlist
	if text, err := json.Marshal(found); err != nil || json.Unmarshal(text, &list) != nil {
		t.Fatal("the shortlist does not survive JSON", err)
	}
	f.Data = nil
	fit, err := f.Finish(t.Context(), list)
	if err != nil || !reflect.DeepEqual(fit, local) || whole.passes > 40 {
		t.Errorf("after %d passes: %+v, %v; want %+v", whole.passes, fit, err, local)
	}
}

func TestLargeDataKeepsItsRareState(t *testing.T) {
	rng := rand.New(rand.NewPCG(7, 0))
	z := stickyStates(rng, 300_000, 0.1, 1, 1)
	for _, from := range []int{70_100, 201_000} {
		copy(z[from:], slices.Repeat([]int{2}, 15))
	}
	f := numbers(aroundMeans(rng, z, 0, 4, 12)).fitter(t, unwrittenLevels)
	if fit, known := mustFit(t, f), fitFromStates(t, f, z); math.Abs(fit.LogLikelihood-known.LogLikelihood) > 0.01 {
		t.Errorf("got %v with rows %v, want %v", fit.LogLikelihood, fit.Visits, known.LogLikelihood)
	}
}

func TestPartHoldsEverySymbol(t *testing.T) {
	x := make([]float64, 200_000)
	x[123_456], x[99] = 1, 2
	f := fitRows{columns: [][]float64{x}, symbols: map[int][]string{0: {"a", "b", "c"}}}.fitter(t, oneLatent("chain", "states = 2", 1, "multinomial", ""))
	if part := Part(f.Graph, f.Data, 1); part.Rows() > 30_000 || !slices.Contains(part.Columns[0], 1) || !slices.Contains(part.Columns[0], 2) {
		t.Errorf("the part has %d rows, or lacks a symbol", part.Rows())
	}
}

func TestLongLeftRightSequenceIsThinned(t *testing.T) {
	z := slices.Concat(make([]int, 10_000), slices.Repeat([]int{1}, 50_000), slices.Repeat([]int{2}, 5_000))
	f := numbers(aroundMeans(rand.New(rand.NewPCG(8, 0)), z, 3, 0, 1)).fitter(t, oneLatent("chain", "states = 3\ntopology = \"left_right\"", 1, "gaussian", ""))
	if part := Part(f.Graph, f.Data, 1); part.Sequences() != 1 || part.Rows() > 20_000 {
		t.Errorf("the part has %d rows in %d sequences", part.Rows(), part.Sequences())
	}
	f.Restarts = 1
	if visits := mustFit(t, f).Visits[0]; math.Abs(visits[0]-10_000) > 5 || math.Abs(visits[2]-5_000) > 30 {
		t.Errorf("rows %v", visits)
	}
}

func TestCrawlingRunIsGivenUpAsNotConverged(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	f := numbers(aroundMeans(rng, make([]int, 2000), 0)).fitter(t, oneLatent("mixture", "states = 3", 1, "gaussian", ""))
	f.Restarts, f.Tolerance, f.Accelerate, f.MaxIterations, f.Crawl = 1, 0, false, 500, 4
	if fit := mustFit(t, f); len(fit.Trace) != 80 || fit.Converged {
		t.Errorf("%d iterations, converged %v", len(fit.Trace), fit.Converged)
	}
}
