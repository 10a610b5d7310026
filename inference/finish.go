package inference

import (
	"cmp"
	"context"
	"slices"
)

// Finish climbs on the whole data from a search's candidates, and returns the best. With Whole set,
// it reads no rows and starts no goroutines. If ctx ends first, it returns the best so far together
// with the error.
func (f *Fitter) Finish(ctx context.Context, list Shortlist) (*Fit, error) {
	var leader *Candidate
	var failure error
	for _, c := range list.Candidates {
		c.Trace, list.Candidates = slices.Clone(c.Trace), list.Candidates[1:]
		switch err := f.finish(ctx, &c, leader, list); {
		case IsDeadEnd(err) || err != nil && ctx.Err() != nil && leader != nil:
			failure = cmp.Or(failure, err)
		case err != nil:
			return nil, err
		case leader == nil || c.beats(leader, sameOptimum):
			leader = &c
		case !leader.beats(&c, sameOptimum):
			leader.Starts += c.Starts
		}
		if ctx.Err() != nil && leader != nil {
			break
		}
	}
	if leader == nil {
		return nil, failure
	}
	rows := f.Data
	if !f.judgesByRows() {
		rows = nil
	}
	if err := arrange(context.WithoutCancel(ctx), f.Graph, rows, leader); err != nil {
		return nil, err
	}
	fit := &Fit{Run: leader.Run, Restarts: list.Restarts, AtBest: min(leader.Starts, list.Restarts), Unsound: leader.Unsound}
	fit.Notes, fit.Converged = append(notesOn(f.Graph, leader), notesOnOutliers(f.Graph, rows)...), fit.Converged && ctx.Err() == nil
	return fit, ctx.Err()
}

// finish climbs from one candidate, for as long as it may overtake the leader, and judges the
// result. When ctx ends, it still evaluates a candidate that has no rival. list holds those still to come.
func (f *Fitter) finish(ctx context.Context, c, leader *Candidate, list Shortlist) error {
	em := EM{Graph: f.Graph, Data: f.Whole, Tolerance: f.Tolerance, Accelerate: f.Accelerate, Crawl: f.Crawl}
	if f.Whole == nil {
		em.Data = &Evaluator{Data: f.Data, Threads: f.Threads}
	}
	limit, fixed := f.MaxIterations, f.Graph.FreeParameters() == 0
	em.Step = func(r *Run) {
		c.Limit = limit
		rest := list
		if rest.Candidates = append([]Candidate{*c}, list.Candidates...); leader != nil {
			rest.Candidates = slices.Insert(rest.Candidates, 0, *leader)
		}
		if leader != nil && !(&Candidate{Run: *r, Verdict: c.Verdict}).beats(leader, 0) {
			r = &leader.Run
		}
		f.report(Progress{Started: list.Restarts, Restarts: list.Restarts, Best: r, Rest: rest})
	}
	if fixed {
		limit = 0
	} else if leader != nil && !leader.Unsound {
		limit = min(limit, cmp.Or(c.Limit, len(c.Trace)+6))
	}
	err := em.Climb(ctx, &c.Run, limit)
	for err == nil && !fixed && !c.Converged && limit < f.MaxIterations && !em.crawls(&c.Run) && c.hope() > leader.Objective {
		limit = min(2*limit, f.MaxIterations)
		err = em.Climb(ctx, &c.Run, limit)
	}
	if ctx.Err() != nil {
		if c.Next == nil && leader != nil {
			return ctx.Err()
		}
		err = em.Climb(context.WithoutCancel(ctx), &c.Run, 0)
	}
	if c.Converged = c.Converged || fixed; err != nil || fixed {
		return err
	}
	return f.review(c)
}

// review judges a candidate again after its last climb.
func (f *Fitter) review(c *Candidate) (err error) {
	if !f.judgesByRows() {
		c.Verdict, err = judgeWithoutRows(f.Graph, c)
		return err
	}
	c.Verdict, err = judge(f.Graph, f.Data, &c.Run)
	return err
}

// judgesByRows reports whether all the rows are at hand, and few enough to hold their marginals.
func (f *Fitter) judgesByRows() bool { return f.Whole == nil && IsSmall(f.Graph, f.Data) }
