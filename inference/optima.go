package inference

import (
	"math"
	"math/rand/v2"
	"slices"
)

// Differences in log-likelihood.
const (
	sameOptimum = 0.02 // two that are this close are taken for one
	contention  = 8    // one that is no further below the best is worth a move
	clearLoss   = 150  // a state whose rows would lose this much elsewhere is no accident
)

// optimum is where a trial ended.
type optimum struct {
	Candidate
	trial   int
	surveys func() ([]survey, error)
}

// isClear reports whether each state's rows would fare far worse in any other state.
func (o *optimum) isClear() bool {
	surveys, err := o.surveys()
	for _, v := range surveys {
		for state := range v.fits.Rows {
			if slices.Min(v.losses(state)) < clearLoss {
				return false
			}
		}
	}
	return err == nil // otherwise the next move reports it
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

// contenders returns the best optimum, and those that may overtake it on a longer climb.
func (list optima) contenders(partial bool) optima {
	kept := optima{list[0]}
	for _, o := range list[1:] {
		lead := list[0].Objective - o.Objective
		// A state that has too few rows in a part may have enough in the whole.
		if len(kept) < 3 && !o.Unsound && lead < 3 || partial && o.Unsound && lead < -20 {
			kept = append(kept, o)
		}
	}
	return kept
}

// pick chooses an optimum to move from, most often the best.
func (list optima) pick(rng *rand.Rand) *optimum {
	i := 0
	for i+1 < len(list) && !list[i+1].Unsound && rng.Float64() < 0.5 {
		i++
	}
	return list[i]
}
