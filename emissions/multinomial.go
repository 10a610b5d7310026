package emissions

import (
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/hmmrun/hmmrun/internal/kernel"
)

// Multinomial is the family of one column of symbols, or of several columns of counts.
type Multinomial struct{}

const (
	multinomialMaxSize  = 1 << 26 // states × categories
	multinomialMaxCount = 1 << 53 // beyond it, a float64 skips whole numbers
	multinomialPiece    = 256     // rows at a time
)

// Describe implements Family.
func (Multinomial) Describe() Description {
	return Description{
		Name:       "multinomial",
		Summary:    "one column of symbols, or several columns of counts",
		Attributes: []Attribute{{Name: "smoothing", Kind: Number}, {Name: "trials", Kind: Number}},
		Symbolic:   true,
	}
}

// Configure implements Family.
func (Multinomial) Configure(setup Setup) (Emission, error) {
	table := multinomialTable{states: setup.States, categories: len(setup.Columns), smoothing: setup.Numbers["smoothing"]}
	lone, source := len(setup.Columns) == 1, "columns"
	if lone {
		table.categories, source = setup.Symbols, "symbols"
	}
	trials, hasTrials := setup.Numbers["trials"]
	switch {
	case len(setup.Regressors) > 0:
		return nil, &AttributeError{"inputs", "a multinomial has no mean for numbers to move"}
	case table.states < 1:
		return nil, &AttributeError{"states", "must be at least 1"}
	case table.categories < 1:
		return nil, &AttributeError{source, "there must be at least one"}
	case table.categories > multinomialMaxSize/table.states:
		return nil, &AttributeError{source, fmt.Sprintf("%d in each of %d states exceed the limit of %d probabilities", table.categories, table.states, multinomialMaxSize)}
	case !(table.smoothing >= 0 && table.smoothing <= multinomialMaxCount):
		return nil, &AttributeError{"smoothing", fmt.Sprintf("must be from 0 to %.0g", float64(multinomialMaxCount))}
	case hasTrials && lone:
		return nil, &AttributeError{"trials", "applies only to several columns of counts"}
	case hasTrials && !(trials >= 1 && multinomialCountFault(trials) == ""):
		return nil, &AttributeError{"trials", "must be a whole number, at least 1"}
	case lone:
		return &multinomialSymbols{table}, nil
	}
	return &multinomialCounts{table, trials}, nil
}

// multinomialTable is what symbols and counts have in common. The parameters are by
// [state][category], and the statistics by [category][state], so that one symbol's lie together.
// A last, unused category takes the weights of missing symbols.
type multinomialTable struct {
	states, categories int
	smoothing          float64
}

type multinomialScratch struct {
	offsets         []int
	values          Matrix
	present, common []float64
}

var multinomialScratches = sync.Pool{New: func() any { return new(multinomialScratch) }}

// strides returns 0, stride, 2·stride, …, with which Gather transposes a matrix of n rows.
func (s *multinomialScratch) strides(n, stride int) []int {
	s.offsets = slices.Grow(s.offsets[:0], n)[:n]
	for i := range s.offsets {
		s.offsets[i] = i * stride
	}
	return s.offsets
}

func (t *multinomialTable) Layout() Layout {
	return Layout{
		Parameters: []Parameter{{Name: "probabilities", Shape: []int{t.categories}, Constraint: Simplex, Smoothing: t.smoothing}},
		Statistics: (t.categories + 1) * t.states,
		Discrete:   true,
	}
}

func (t *multinomialTable) Maximize(next []float64, held []bool, stats []float64) error {
	t.estimate(next, held, stats, nil)
	return nil
}

// estimate sets each state's probabilities from its counts, after adjust, if any, has changed them.
func (t *multinomialTable) estimate(params []float64, held []bool, stats []float64, adjust func(counts []float64)) {
	const together = 16 // states, so that whole cache lines of the statistics are used
	s := multinomialScratches.Get().(*multinomialScratch)
	defer multinomialScratches.Put(s)
	offsets := s.strides(t.categories, t.states)
	for first := 0; first < t.states; first += together {
		s.values.Resize(min(together, t.states-first), t.categories)
		kernel.Gather(s.values, stats[first:], offsets)
		for i := range s.values.Rows {
			counts, at := s.values.Row(i), (first+i)*t.categories
			if adjust != nil {
				adjust(counts)
			}
			MaximizeSimplex(params[at:][:t.categories], held[at:][:t.categories], counts, t.smoothing)
		}
	}
}

// start mixes each state's counts with the pooled frequencies, so that nothing starts impossible.
func (t *multinomialTable) start(params []float64, held []bool, stats []float64) {
	pooled := make([]float64, t.categories)
	for c := range pooled {
		pooled[c] = 0.5 + kernel.Sum(stats[c*t.states:][:t.states])
	}
	total := kernel.Sum(pooled)
	t.estimate(params, held, stats, func(counts []float64) {
		kernel.AddScaled(counts, (1+0.1*kernel.Sum(counts))/total, pooled)
	})
}

func (t *multinomialTable) Collapsed() ([]bool, error) { return make([]bool, t.states), nil }

// multinomialLog sets dst to the logarithms of probabilities; dst may be the same slice.
func multinomialLog(dst, probabilities []float64) error {
	kernel.Log(dst, probabilities)
	if !(kernel.Sum(dst) < math.Inf(1)) {
		return &AttributeError{"probabilities", "must be from 0 to 1"}
	}
	return nil
}
