package inference

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/internal/words"
)

// batchSize is how many trials run against one state of the search. It is fixed, so that the
// number of threads changes nothing.
const batchSize = 4

// movesPerStart bounds the patience of a search whose starts were counted out, so that few are quick.
const movesPerStart = 30

// search looks for the best optimum of a graph on some rows.
type search struct {
	*Fitter
	*seeder
	partial bool // the rows are not all the data

	effort   effort
	optima   optima
	trials   int
	restarts int
	passes   int
}

// Search looks for the best optima, on a part of the data if it is large. If ctx ends first, it
// returns what it has found together with the error.
func (f *Fitter) Search(ctx context.Context) (Shortlist, error) {
	g := f.Graph
	plain := f.MaxIterations == 0 || isUnique(g, f.Data)
	if g.Unwritten() == nil && (plain || f.Tolerance == 0 || g.FreeParameters() == 0 || g.Engine == graph.LinearGaussian) {
		return startingAt(g.Values), nil
	}
	if err := checkRows(g, f.Data); err != nil {
		return Shortlist{}, err
	}
	part := f.Data
	if f.Whole == nil {
		part = Part(g, f.Data, f.Seed)
	}
	s := &search{Fitter: f, seeder: newSeeder(g, part), partial: f.Whole != nil || part != f.Data}
	if !plain && (f.Restarts != 1 || f.Tolerance > 0) {
		if err := s.explore(ctx); err != nil && ctx.Err() == nil {
			return Shortlist{}, err
		}
	}
	list, err := s.shortlist(context.WithoutCancel(ctx))
	return list, cmp.Or(err, ctx.Err())
}

func startingAt(params []float64) Shortlist {
	return Shortlist{Candidates: []Candidate{{Run: Run{Params: params}, Starts: 1}}, Restarts: 1}
}

func checkRows(g *graph.Graph, data *graph.Data) error {
	rows := g.Observations(data, graph.Span{To: data.Rows()})
	if data.Weights != nil {
		rows = max(rows, float64(data.Rows()))
	}
	for _, l := range g.Latents {
		if g.Engine != graph.LinearGaussian && g.Unwritten() != nil && !l.Labelled && float64(len(l.States)) > rows {
			return fmt.Errorf("%q has %d states, but the data has only %s with a value; use fewer states or more data",
				l.Name, len(l.States), words.Count(int(rows), "row"))
		}
	}
	return nil
}

// hasHiddenStates reports whether some row's state is open to doubt.
func hasHiddenStates(g *graph.Graph, data *graph.Data) bool {
	for i, l := range g.Latents {
		if labels := labelsOf(g, i); len(l.States) > 1 && (labels == nil || data.HasGaps(labels)) {
			return g.Engine != graph.LinearGaussian
		}
	}
	return false
}

func labelsOf(g *graph.Graph, latent int) *graph.Factor {
	for _, f := range g.Factors {
		if f.Role == graph.Labels && f.Parents[0].Latent == latent {
			return f
		}
	}
	return nil
}

// isUnique reports whether the answer does not depend on the start.
func isUnique(g *graph.Graph, data *graph.Data) bool {
	return g.Engine != graph.LinearGaussian && !hasComponents(g) && !hasHiddenStates(g, data)
}

func (s *search) random(trial int) *rand.Rand { return rand.New(rand.NewPCG(s.Seed, uint64(trial))) }

// explore runs fresh starts, and then moves from the best optima, until they stop paying.
func (s *search) explore(ctx context.Context) error {
	s.effort = effortFor(s.graph, s.data.Rows(), s.partial)
	e := &s.effort
	single := s.Restarts == 1 || s.graph.Unwritten() == nil
	switch {
	case single:
		e.starts, e.length = 1, max(e.length, 100)
	case s.Restarts > 0:
		e.starts, e.patience = s.Restarts, min(e.patience, movesPerStart*s.Restarts)
		e.briefly = min(e.briefly, e.patience)
	}
	for s.restarts < e.starts && (s.Restarts > 0 || s.passes < e.passes/5) {
		if err := s.run(ctx, s.fresh(min(batchSize, e.starts-s.restarts))); err != nil {
			return err
		}
	}
	if s.graph.Engine == graph.LinearGaussian {
		return nil
	}
	if !single {
		if err := s.improve(ctx); err != nil {
			return err
		}
	}
	return s.revive(ctx)
}

func (s *search) improve(ctx context.Context) error {
	e := s.effort
	e.passes += s.passes * min(s.Restarts, 1) // starts that were asked for are extra
	for improved := s.trials; len(s.optima) > 0 && s.trials-improved < s.patience() && s.passes < e.passes; {
		leader, trials := s.optima[0], []trial(nil)
		if s.Restarts == 0 {
			trials = s.fresh(1)
		}
		for rng := s.random(-s.trials); len(trials) < batchSize; {
			trials = append(trials, s.moved(s.optima.pick(rng)))
		}
		if err := s.run(ctx, trials); err != nil {
			return err
		}
		if s.optima[0].beats(&leader.Candidate, e.notable) {
			improved = s.trials
		}
	}
	return nil
}

// patience is how many trials in a row may fail to improve on the best. To beat a clear optimum, a
// move must mend a gross fault, and those are found quickly.
func (s *search) patience() int {
	if leader := s.optima[0]; !leader.Unsound && !hasComponents(s.graph) && leader.statesWorthUnder(clearLoss) == 0 {
		return s.effort.briefly
	}
	return s.effort.patience
}

// revive seeds afresh the states that ended empty, collapsed or identical to another. Unlike
// any other move, it starts from the fitted values even where some were written.
func (s *search) revive(ctx context.Context) error {
	for round := 0; round < clusters(s.graph)+2 && len(s.optima) > 0 && s.optima[0].Converged; round++ {
		leader := s.optima[0]
		idle := idleStates(s.graph, &leader.Candidate)
		if len(idle) == 0 {
			return nil
		}
		if err := s.run(ctx, slices.Repeat([]trial{s.revived(leader, idle)}, batchSize)); err != nil {
			return err
		}
		if round > 0 && !s.optima[0].beats(&leader.Candidate, 0.1) {
			return nil
		}
	}
	return nil
}

// run carries out a batch of trials side by side, and takes in their results in order.
func (s *search) run(ctx context.Context, trials []trial) error {
	results, bar := make([]*optimum, len(trials)), s.optima.bar()
	failures := make([]error, len(trials))
	err := parallel(ctx, s.Threads, len(trials), func(i int) error {
		results[i], failures[i] = s.attempt(ctx, trials[i], s.trials+i, bar, max(s.Threads/len(trials), 1))
		if IsDeadEnd(failures[i]) {
			return nil
		}
		return failures[i]
	})
	for i, result := range results {
		if s.passes++; trials[i].fresh {
			s.restarts++
		}
		if result != nil {
			s.passes += len(result.Trace) + 4 // seeding and judging cost a few more
			s.optima.add(result)
		}
	}
	s.trials += len(trials)
	progress := Progress{Started: s.restarts, Restarts: max(s.Restarts, s.restarts)}
	if !s.partial && len(s.optima) > 0 {
		progress.Best = &s.optima[0].Run
	}
	s.report(progress)
	return err
}

// shortlist returns the optima that may prove best on all the data, with their states in order.
func (s *search) shortlist(ctx context.Context) (Shortlist, error) {
	if len(s.optima) == 0 { // if every trial failed, Finish meets the same fault, unless it lay in the part
		first, err := s.start(0, s.random(0))
		if err != nil {
			return Shortlist{}, err
		}
		return startingAt(first), nil
	}
	list, kept := Shortlist{Restarts: s.restarts}, s.optima.contenders(s.partial)
	if s.partial && s.graph.Unwritten() == nil {
		// The written values go on as they are, and a revival must beat them on the whole.
		list = startingAt(s.graph.Values)
		kept = slices.DeleteFunc(kept[:1], func(o *optimum) bool { return o.trial == 0 })
	}
	for _, o := range kept {
		c := o.Candidate
		if s.partial {
			c.Run = Run{Params: loosen(s.graph, c.Params)}
		}
		if err := arrange(ctx, s.graph, s.data, &c); err != nil {
			return Shortlist{}, err
		}
		list.Candidates = append(list.Candidates, c)
	}
	return list, nil
}
