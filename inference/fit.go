package inference

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/hmmrun/hmmrun/graph"
)

// Settings steer a fit.
type Settings struct {
	Restarts      int // zero chooses by the size of the job
	MaxIterations int
	Tolerance     float64
	Accelerate    bool
	Seed          uint64
	Threads       int
}

// DefaultSettings are those of a fit with no options, on one thread.
var DefaultSettings = Settings{MaxIterations: 2000, Tolerance: 1e-5, Accelerate: true, Seed: 1, Threads: 1}

// Fit is the outcome of fitting a graph.
type Fit struct {
	Run
	// Restarts counts the starting points, and AtBest those that reached this optimum.
	Restarts, AtBest int
	// Notes say what a reader should know about the optimum, in words.
	Notes []string
	// Unsound says that every optimum found had a collapsed state, so the likelihood means little.
	Unsound bool
}

// Progress is how far a fit has come.
type Progress struct {
	Started, Restarts int
	// Best is the best run on the whole data so far, or nil. It is valid only during the call.
	Best *Run
}

// Fitter fits one graph.
type Fitter struct {
	Graph *graph.Graph
	Settings
	// Data is the data or, if Whole is set, a part of it to search on.
	Data  *graph.Data
	Whole Expecter
	// Report, if set, is told of progress, by one goroutine at a time.
	Report func(Progress)
}

// Fit searches for the best sound optimum. If ctx ends first, it returns the best so far, if there
// is any, together with the error.
func (f *Fitter) Fit(ctx context.Context) (*Fit, error) {
	g := f.Graph
	restarts := cmp.Or(f.Restarts, 20)
	runs := []*Run{{Params: g.Values}}
	if g.Unwritten() != nil {
		seeder := newSeeder(g, f.Data)
		runs = make([]*Run, restarts)
		err := parallel(ctx, f.Threads, restarts, func(i int) error {
			params, err := seeder.start(i, rand.New(rand.NewPCG(f.Seed, uint64(i))))
			if runs[i] = (&Run{Params: params}); err != nil || restarts == 1 {
				return err
			}
			em := EM{Graph: g, Data: &Evaluator{Data: f.Data, Threads: 1}, Tolerance: 1e-3, Accelerate: f.Accelerate}
			return em.Climb(ctx, runs[i], f.MaxIterations)
		})
		if err != nil {
			return nil, err
		}
	}
	best := slices.MaxFunc(runs, func(a, b *Run) int { return cmp.Compare(a.Objective, b.Objective) })
	fit := &Fit{Run: *best, Restarts: len(runs)}
	for _, r := range runs {
		if math.Abs(r.Objective-best.Objective) < 0.01 {
			fit.AtBest++
		}
	}
	em := EM{Graph: g, Data: &Evaluator{Data: f.Data, Threads: f.Threads}, Tolerance: f.Tolerance, Accelerate: f.Accelerate}
	err := em.Climb(ctx, &fit.Run, f.MaxIterations)
	return fit, err
}
