package inference

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
)

const (
	roughTolerance = 2e-3 // enough to tell optima apart
	fineTolerance  = 1e-5
	sameOptimum    = 0.02 // objectives this close are taken for one optimum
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
	for limit, most := 6, min(s.MaxIterations, s.effort.length); ; limit += 6 + limit/4 {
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
var optimism = 6.0

// hope is the objective that a run might yet reach.
func (r *Run) hope() float64 {
	return r.Objective + optimism*math.Abs(r.LogLikelihood-r.Trace[len(r.Trace)*2/3-1])
}

// optimum is where a trial ended.
type optimum struct {
	Candidate
	trial   int
	surveys func() ([]survey, error)
}

// beats reports whether c has fewer collapsed states than other, or else is higher by more than a margin.
func (c *Candidate) beats(other *Candidate, margin float64) bool {
	if c.faults() != other.faults() {
		return c.faults() < other.faults()
	}
	return c.Objective > other.Objective+margin
}

// optima holds the best few distinct optima, best first. The last may be the best unsound one.
type optima []*optimum

// contention is how far below the best an optimum may be, and still be worth a move.
var contention = 8.0
var pickRate = 0.5

// bar is the objective that a run must hope for, to be carried on.
func (list optima) bar() float64 {
	if len(list) == 0 || list[0].Unsound {
		return math.Inf(-1)
	}
	return list[0].Objective
}

// add takes in the end of a trial. Of two that are the same optimum, the earlier stays.
func (list *optima) add(o *optimum) {
	const most = 6
	all := *list
	same := slices.IndexFunc(all, func(old *optimum) bool { return math.Abs(old.Objective-o.Objective) < sameOptimum })
	if same >= 0 {
		all[same].Starts += o.Starts
		return
	}
	if o.Objective <= list.bar()-contention {
		return
	}
	o.Starts = 1
	place := 0
	for place < len(all) && !o.beats(&all[place].Candidate, 0) {
		place++
	}
	all = slices.Insert(all, place, o)
	*list = nil
	for i, o := range all {
		if o.Unsound && (i == 0 || !all[i-1].Unsound) || !o.Unsound && i < most && o.Objective > all[0].Objective-contention {
			*list = append(*list, o)
		}
	}
}

// pick chooses an optimum to move from, most often the best.
func (list optima) pick(rng *rand.Rand) *optimum {
	i := 0
	for i+1 < len(list) && !list[i+1].Unsound && rng.Float64() < pickRate {
		i++
	}
	return list[i]
}
