package compare

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/internal/job"
)

// Entry is what a ranking needs to know of one model.
type Entry struct {
	Name string
	job.Criteria
	// Timed says that a row depends on the rows before it.
	Timed bool
	// States counts the joint discrete states.
	States int
	// Form is equal in two models that differ only in how their states follow one another.
	Form string
	// Unsound marks a collapsed optimum, whose likelihood means little. It never wins.
	Unsound bool
	HeldOut *HeldOut // nil unless rows were held out and scored
}

// NewEntry describes a model by its graph and its criteria.
func NewEntry(g *graph.Graph, criteria job.Criteria) Entry {
	e := Entry{Name: g.Name, Criteria: criteria, States: 1, Timed: g.Conditioned > 0 || g.Engine == graph.LinearGaussian}
	for _, l := range g.Latents {
		e.States *= max(len(l.States), 1)
		e.Timed = e.Timed || l.Chain && len(l.States) > 1
	}
	for _, f := range g.Factors {
		e.Form += fmt.Sprintln(f.Name, f.Family, len(f.Columns), f.States, f.Parameters.Len())
	}
	if !e.Timed && slices.Contains(g.Held, true) { // it could lose to a chain by what it may not learn
		e.Form += "held"
	}
	return e
}

// Ranking is models that were scored on the same rows, by rising BIC, with the unsound ones last.
type Ranking []Entry

// Rank sorts entries. Those that tie keep their order.
func Rank(entries []Entry) Ranking {
	// Rounding keeps two spellings of one model from being ordered by the noise of their fits.
	key := func(e Entry) float64 {
		if e.Unsound {
			return math.Inf(1)
		}
		return math.Round(e.BIC * 1000)
	}
	return slices.SortedStableFunc(slices.Values(entries), func(a, b Entry) int { return cmp.Compare(key(a), key(b)) })
}

// Best returns the sound model with the lowest BIC, or nil if there is none.
func (r Ranking) Best() *Entry { return r.first(func(Entry) bool { return true }) }

// Distance returns how far a sound entry's BIC lies above the best.
func (r Ranking) Distance(e Entry) float64 { return max(e.BIC-r[0].BIC, 0) }

// first returns the best sound entry that passes a test, or nil.
func (r Ranking) first(test func(Entry) bool) *Entry {
	if i := slices.IndexFunc(r, func(e Entry) bool { return !e.Unsound && test(e) }); i >= 0 {
		return &r[i]
	}
	return nil
}

// variant splits a name such as "hmm[3]" into its label and its key, which is NaN unless it is a number.
func variant(name string) (label string, key float64) {
	label, rest, _ := strings.Cut(name, "[")
	key, err := strconv.ParseFloat(strings.TrimSuffix(rest, "]"), 64)
	if err != nil {
		return label, math.NaN()
	}
	return label, key
}
