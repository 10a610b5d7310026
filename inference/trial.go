package inference

import (
	"context"
	"math"
	"math/rand/v2"
	"sync"
)

const (
	roughTolerance = 2e-3 // enough to tell optima apart
	fineTolerance  = 1e-5 // enough to tell an optimum from a slow slide
)

// trial is a way to start one run.
type trial struct {
	start func(rng *rand.Rand) ([]float64, error)
	fresh bool // it owes nothing to an earlier run
}

func (s *search) fresh(n int) (trials []trial) {
	for attempt := s.restarts; attempt < s.restarts+n; attempt++ {
		trials = append(trials, trial{func(rng *rand.Rand) ([]float64, error) { return s.start(attempt, rng) }, true})
	}
	return trials
}

// attempt runs a trial in stages, until it converges or has little hope of reaching the bar.
// If ctx ends, it returns the run so far as well as the error.
func (s *search) attempt(ctx context.Context, t trial, number int, bar float64, threads int) (*optimum, error) {
	params, err := t.start(s.random(number))
	if err != nil {
		return nil, err
	}
	o := &optimum{Candidate: Candidate{Run: Run{Params: params}}, trial: number}
	if t.fresh {
		o.Starts = 1
	}
	evaluator := &Evaluator{Data: s.data, Threads: threads}
	em := EM{Graph: s.graph, Data: evaluator, Tolerance: max(s.Tolerance, roughTolerance), Accelerate: s.Accelerate}
	for limit, most := max(s.effort.grace, 6), min(s.MaxIterations, s.effort.length); ; limit += 6 + limit/4 {
		if err = em.Climb(ctx, &o.Run, min(limit, most)); err != nil || o.Converged || limit >= most || o.hope() < bar {
			break
		}
	}
	if em.Tolerance = min(em.Tolerance, max(s.Tolerance, fineTolerance)); err == nil && !s.partial && o.Objective > bar+sameOptimum {
		err = em.Climb(ctx, &o.Run, min(s.MaxIterations, 2*s.effort.length)) // a new leader may yet slide into a collapse
	}
	if o.Next == nil || err != nil && ctx.Err() == nil {
		return nil, err
	}
	o.surveys = sync.OnceValues(func() ([]survey, error) { return s.surveyAt(o.Params) })
	if o.Objective > bar-contention {
		var failure error
		if o.Verdict, failure = judge(s.graph, s.data, &o.Run); failure != nil {
			return nil, failure
		}
	}
	return o, err
}

// optimism is how many times over a run is expected to repeat the gain of its last third.
const optimism = 6

// hope is the objective that a run might yet reach.
func (r *Run) hope() float64 {
	return r.Objective + optimism*math.Abs(r.LogLikelihood-r.Trace[len(r.Trace)*2/3-1])
}
