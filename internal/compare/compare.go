// Package compare fits several models to the same rows, ranks them, and gives a verdict.
//
// Models are ranked by BIC, on fits to all rows. A held-out score comes from separate fits, which
// start afresh and see only the training rows. A ranking needs no fit: see NewEntry and Rank.
package compare

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/hmmrun/hmmrun/internal/job"
	"github.com/hmmrun/hmmrun/specs"
)

// Solver fits a problem. It is called from several goroutines at once.
type Solver func(context.Context, *job.Problem) (*job.Fitted, error)

// Local solves a problem in this process.
func Local(ctx context.Context, p *job.Problem) (*job.Fitted, error) { return p.Solve(ctx) }

// Options steer a comparison.
type Options struct {
	Fit specs.Fit // overrules the fit blocks
	// Holdout is the share to hold out, or Folds the number of folds. At most one is set.
	Holdout float64
	Folds   int
	Seed    uint64 // of the choice of sequences
	Threads int
	Solve   Solver
	// AtOnce is how many fits may be under way; zero means Threads.
	AtOnce int
	// Progress, if set, is told of each finished fit, by one goroutine at a time.
	Progress func(done, total int)
}

// Candidate is one model in a comparison, and what became of it.
type Candidate struct {
	Name, Spec string
	Model      *job.Model // nil if it did not compile
	// Either Fitted or Err is set after Run, which passes over a candidate that already has an Err.
	Fitted *job.Fitted
	Err    error
	// With held-out rows, a fitted candidate has either HeldOut or HeldOutErr.
	HeldOut    *HeldOut
	HeldOutErr error

	problem *job.Problem
}

// Sound reports whether the fit has finished, at an optimum that is not collapsed.
func (c *Candidate) Sound() bool { return c.Err == nil && c.Fitted != nil && !c.Fitted.Fit.Unsound }

// Result is the outcome of a comparison.
type Result struct {
	Candidates []*Candidate // in the order given
	Ranking    Ranking      // of those that were fitted
	// Given counts the rows at the start of each sequence that no model scores.
	Given int
	// Split says in words which rows were held out, if any.
	Split string
}

// Models returns the models of the candidates that have not failed.
func Models(candidates []*Candidate) (models []*job.Model) {
	for _, c := range candidates {
		if c.Err == nil {
			models = append(models, c.Model)
		}
	}
	return models
}

// Run fits the candidates, of which there must be at least one. It fails only if they cannot be
// compared, if none can be fitted, or if ctx ends.
func Run(ctx context.Context, candidates []*Candidate, data *job.Data, o Options) (*Result, error) {
	r := &Result{Candidates: candidates}
	problems, err := r.prepare(data, o.Fit)
	if err != nil {
		return nil, err
	}
	folds, how, err := split(problems[0].Data, o)
	if err != nil {
		return nil, err
	}
	r.Split = how
	if r.fit(ctx, folds, o); ctx.Err() != nil {
		return nil, ctx.Err()
	}
	var entries []Entry
	for _, c := range candidates {
		if c.Err == nil {
			e := NewEntry(c.Fitted.Graph, c.Fitted.Criteria)
			e.Unsound, e.HeldOut = c.Fitted.Fit.Unsound, c.HeldOut
			entries = append(entries, e)
		}
	}
	if r.Ranking = Rank(entries); entries == nil {
		return nil, r.failure()
	}
	return r, nil
}

func (r *Result) failure() error {
	return fmt.Errorf("no model could be fitted; %s: %w", r.Candidates[0].Name, r.Candidates[0].Err)
}

// prepare puts every model on the same rows.
func (r *Result) prepare(data *job.Data, flags specs.Fit) (problems []*job.Problem, err error) {
	if err := Comparable(Models(r.Candidates)); err != nil {
		return nil, err
	}
	// A model with too many lags for the data must not take the rows of the others.
	for _, c := range r.Candidates {
		if c.Err == nil {
			if c.problem, c.Err = c.Model.Problem(data, flags, 0); c.Err == nil {
				r.Given = max(r.Given, c.problem.Graph.Conditioned)
			}
		}
	}
	for _, c := range r.Candidates {
		if c.Err == nil && c.problem.Graph.Conditioned < r.Given {
			c.problem, c.Err = c.Model.Problem(data, flags, r.Given)
		}
		if c.Err == nil {
			c.problem.Crawl = crawl(c.problem, c.Model.Declared.Fit, flags)
			problems = append(problems, c.problem)
		}
	}
	if problems == nil {
		return nil, r.failure()
	}
	return problems, sameCells(problems)
}

// crawl returns the gain that is not worth a wait on large data, where a model with states to spare
// creeps on for thousands of passes: what BIC charges for one parameter. Written settings overrule it.
func crawl(p *job.Problem, written ...specs.Fit) float64 {
	const large = 100_000
	if p.Data.Rows() < large || slices.ContainsFunc(written, func(f specs.Fit) bool { return f.MaxIterations != nil || f.Tolerance != nil }) {
		return 0
	}
	return math.Log(float64(p.Data.Rows())) / 2
}

// fit runs every fit, the largest first so that the cores finish together.
func (r *Result) fit(ctx context.Context, folds []fold, o Options) {
	ready := slices.DeleteFunc(slices.Clone(r.Candidates), func(c *Candidate) bool { return c.Err != nil })
	slices.SortStableFunc(ready, func(a, b *Candidate) int { return len(b.problem.Graph.Values) - len(a.problem.Graph.Values) })
	total := len(ready) * (1 + len(folds))
	tasks := newTasks(ctx, total, o)
	scores, errs := make([][]HeldOut, len(ready)), make([][]error, len(ready))
	for i, c := range ready {
		// Twice a fair share lets the last fits use the cores that the others have left.
		c.problem.Threads = min(o.Threads, 2*max(o.Threads/total, 1))
		scores[i], errs[i] = make([]HeldOut, len(folds)), make([]error, len(folds))
		for j, f := range folds {
			whole := *c.problem
			tasks.start(func() { scores[i][j], errs[i][j] = f.score(ctx, &whole, o.Solve) })
		}
		tasks.start(func() { c.Fitted, c.Err = o.Solve(ctx, c.problem) })
	}
	_ = tasks.Wait() // each task keeps its own error
	for i, c := range ready {
		if c.HeldOutErr = cmp.Or(errs[i]...); c.HeldOutErr == nil && len(folds) > 0 {
			c.HeldOut = &HeldOut{}
			for _, score := range scores[i] {
				c.HeldOut.LogLikelihood += score.LogLikelihood
				c.HeldOut.Observations += score.Observations
			}
		}
	}
}

// tasks runs work on a limited number of goroutines, and counts it.
type tasks struct {
	errgroup.Group
	ctx         context.Context
	progress    func(done, total int)
	mutex       sync.Mutex
	done, total int
}

func newTasks(ctx context.Context, total int, o Options) *tasks {
	t := &tasks{ctx: ctx, total: total, progress: o.Progress}
	t.SetLimit(cmp.Or(o.AtOnce, o.Threads))
	return t
}

func (t *tasks) start(work func()) {
	t.Go(func() error {
		if t.ctx.Err() != nil {
			return nil
		}
		work()
		t.mutex.Lock()
		defer t.mutex.Unlock()
		if t.done++; t.progress != nil {
			t.progress(t.done, t.total)
		}
		return nil
	})
}
