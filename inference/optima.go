package inference

import (
	"math"
	"math/rand/v2"
	"slices"
)

// Differences in log-likelihood.
const (
	sameOptimum = 0.02 // two that are this close are taken for one
	idleLoss    = 0.5  // a state whose rows would lose less elsewhere does no work
	contention  = 8    // one that is no further below the best is worth a move
	clearLoss   = 150  // a state whose rows would lose this much elsewhere is no accident
)

// optimum is where a trial ended.
type optimum struct {
	Candidate
	trial   int
	surveys func() ([]survey, error)
}

// statesWorthUnder counts the states whose rows would lose less than so much in another state.
func (o *optimum) statesWorthUnder(loss float64) (count int) {
	surveys, _ := o.surveys() // a fault is left for the next move to report
	for _, v := range surveys {
		for state := range v.fits.Rows {
			if slices.Min(v.losses(state)) < loss {
				count++
			}
		}
	}
	return count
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
	// To avoid a collapse by leaving a state unused is only to fit a smaller model.
	if i := slices.IndexFunc(all, func(o *optimum) bool { return o.Unsound }); i >= 0 {
		unsound := all[i]
		all = slices.DeleteFunc(all, func(o *optimum) bool {
			return o.Objective < unsound.Objective && o.statesWorthUnder(idleLoss) > unsound.statesWorthUnder(idleLoss)
		})
	}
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
