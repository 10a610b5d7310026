package compare

import (
	"fmt"
	"math"
	"slices"
)

// TooClose is the gap in BIC, or in twice a held-out log-likelihood, below which two models are
// not told apart. It stands for odds of e to 1.
const TooClose = 2

// decisive is the gap in BIC that leaves little doubt: odds of about 150 to 1.
const decisive = 10

// Verdict says in one sentence which model to take, and how sure that is.
func (r Ranking) Verdict() string {
	if r.Best() == nil {
		return "No model wins: in each a state collapsed onto a few values, so try fewer states or another family."
	}
	if len(r) == 1 || r[1].Unsound {
		return r[0].Name + " has no rival to be compared with."
	}
	return r.winner() + r.time() + r.prediction() + r.edge() + "."
}

func (r Ranking) winner() string {
	best := r[0]
	next := r.first(func(e Entry) bool { return e.Name != best.Name && !sameModel(e, best) })
	switch {
	case next != nil && r.Distance(*next) < TooClose:
		return fmt.Sprintf("It is too close to call between %s and %s, only %.1f apart in BIC", best.Name, next.Name, r.Distance(*next))
	case next != nil && best.States == 1 && next.States > 1:
		return fmt.Sprintf("%s is best, %.1f ahead of %s in BIC, so there is no sign of regimes", best.Name, r.Distance(*next), next.Name)
	case next != nil:
		return fmt.Sprintf("%s is best, %.1f ahead of %s in BIC", best.Name, r.Distance(*next), next.Name)
	}
	return fmt.Sprintf("%s and %s fit alike", best.Name, r[1].Name)
}

// sameModel reports two spellings of one model, such as a chain and a mixture with one state each.
func sameModel(a, b Entry) bool {
	return a.States == 1 && b.States == 1 && !a.Timed && !b.Timed &&
		a.FreeParameters == b.FreeParameters && math.Abs(a.BIC-b.BIC) < 1e-3
}

func (r Ranking) time() string {
	other := r.first(func(e Entry) bool { return e.Timed != r[0].Timed })
	timed, twin := r.widestTwins()
	switch {
	case other == nil:
		return ""
	case !r[0].Timed && twin.BIC-timed.BIC > decisive:
		return fmt.Sprintf("; yet time matters, as %s is %.1f ahead of %s, which has the same states, so another family may suit these data better",
			timed.Name, twin.BIC-timed.BIC, twin.Name)
	case r.Distance(*other) < TooClose:
		return "; these data do not settle whether time matters"
	case r[0].Timed:
		return fmt.Sprintf("; time matters, as the best model without it, %s, is %.1f behind", other.Name, r.Distance(*other))
	}
	return fmt.Sprintf("; time does not seem to matter, as the best model with it, %s, is %.1f behind", other.Name, r.Distance(*other))
}

// widestTwins returns the model with time that is furthest ahead of its own form without time.
// Under an unsuitable family the states go to mending its shape, and a mixture wins because its
// states cost less. Twins still show dependence then, as they are unsuitable alike.
func (r Ranking) widestTwins() (timed, twin Entry) {
	for _, e := range r {
		other := r.first(func(other Entry) bool { return !other.Timed && other.Form == e.Form })
		if e.Timed && !e.Unsound && other != nil && other.BIC-e.BIC > twin.BIC-timed.BIC {
			timed, twin = e, *other
		}
	}
	return timed, twin
}

// prediction speaks up if the held-out rows clearly favour another model.
func (r Ranking) prediction() string {
	if r[0].HeldOut == nil {
		return ""
	}
	top := r[0]
	for _, e := range r {
		if !e.Unsound && e.HeldOut != nil && e.HeldOut.LogLikelihood > top.HeldOut.LogLikelihood {
			top = e
		}
	}
	if 2*(top.HeldOut.LogLikelihood-r[0].HeldOut.LogLikelihood) < TooClose {
		return ""
	}
	return fmt.Sprintf("; but %s predicts the held-out rows better", top.Name)
}

// edge speaks up if the best is at an end of its block's range, past which a better one may lie.
func (r Ranking) edge() string {
	best := r[0]
	label, key := variant(best.Name)
	var smaller, larger, moreStates bool
	for _, e := range r[1:] {
		if l, k := variant(e.Name); l == label && !math.IsNaN(key+k) {
			smaller = smaller || e.FreeParameters < best.FreeParameters
			larger = larger || e.FreeParameters > best.FreeParameters
			moreStates = moreStates || e.States > best.States
		}
	}
	fewerTried := slices.ContainsFunc(r, func(e Entry) bool { return e.States < best.States })
	switch {
	case smaller && !larger:
		return fmt.Sprintf("; %s is the largest of its range, so try larger ones too", best.Name)
	case moreStates && !fewerTried && best.States > 1:
		return fmt.Sprintf("; %s is the smallest of its range, so try fewer states too", best.Name)
	}
	return ""
}
