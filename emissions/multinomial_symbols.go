package emissions

import (
	"math"
	"math/rand/v2"
	"slices"
	"sort"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/hmmrun/hmmrun/internal/kernel"
)

// multinomialSymbols is the multinomial of one column of symbols.
type multinomialSymbols struct{ multinomialTable }

func (e *multinomialSymbols) Check(rows Block) error {
	for row, x := range rows.Row(0) {
		if !math.IsNaN(x) && (x < 0 || x >= float64(e.categories) || x != math.Floor(x)) {
			return &CellError{Row: row, Reason: "is not one of the symbols"}
		}
	}
	return nil
}

func (e *multinomialSymbols) Start(params []float64, held []bool, rows Block, weights Matrix, _ uint64) error {
	stats := make([]float64, e.Layout().Statistics)
	if err := e.Accumulate(stats, rows, weights); err != nil {
		return err
	}
	e.start(params, held, stats)
	return nil
}

func (e *multinomialSymbols) At(params []float64) (Density, error) {
	d := &multinomialSymbolDensity{multinomialSymbols: e, params: params, logs: make([]float64, (e.categories+1)*e.states)}
	s := multinomialScratches.Get().(*multinomialScratch)
	defer multinomialScratches.Put(s)
	offsets := s.strides(e.states, e.categories)
	together := max(8192/e.states, 8) // symbols, so that they are still in the cache for the logarithm
	for first := 0; first < e.categories; first += together {
		tile := kernel.Dense(d.logs[first*e.states:], min(together, e.categories-first), e.states)
		kernel.Gather(tile, params[first:], offsets)
		if err := multinomialLog(tile.Data, tile.Data); err != nil {
			return nil, err
		}
	}
	return d, nil
}

// eachPiece calls f with where the symbols of rows from ≤ j < to lie in a [symbol][state] table.
func (e *multinomialSymbols) eachPiece(rows Block, f func(from, to int, offsets []int)) {
	s := multinomialScratches.Get().(*multinomialScratch)
	defer multinomialScratches.Put(s)
	s.offsets = slices.Grow(s.offsets[:0], multinomialPiece)
	states, limit := e.states, float64(e.categories)
	for from := 0; from < rows.Cols; from += multinomialPiece {
		to := min(from+multinomialPiece, rows.Cols)
		symbols := rows.Row(0)[from:to]
		offsets := s.offsets[:len(symbols)]
		for j, x := range symbols {
			if !(x >= 0 && x < limit) {
				x = limit // missing
			}
			offsets[j] = int(x) * states
		}
		f(from, to, offsets)
	}
}

func (e *multinomialSymbols) Accumulate(stats []float64, rows Block, weights Matrix) error {
	e.eachPiece(rows, func(from, to int, offsets []int) {
		kernel.ScatterAdd(stats, weights.ColRange(from, to), offsets)
	})
	return nil
}

type multinomialSymbolDensity struct {
	*multinomialSymbols
	params []float64
	logs   []float64 // [symbol][state], and then zeros for a missing symbol

	once       sync.Once
	cumulative []float64 // [state][symbol]
}

func (d *multinomialSymbolDensity) LogLikelihood(dst Matrix, rows Block) error {
	d.eachPiece(rows, func(from, to int, offsets []int) {
		kernel.Gather(dst.ColRange(from, to), d.logs, offsets)
	})
	return nil
}

func (d *multinomialSymbolDensity) Sample(rows Block, states []int, seed uint64) error {
	n := d.categories
	d.once.Do(func() {
		d.cumulative = make([]float64, d.states*n)
		for at := 0; at < len(d.cumulative); at += n {
			floats.CumSum(d.cumulative[at:][:n], d.params[at:][:n])
		}
	})
	random := rand.New(rand.NewPCG(seed, 0))
	for row, state := range states[:rows.Cols] {
		cumulative := d.cumulative[state*n:][:n]
		u := random.Float64() * cumulative[n-1]
		rows.Set(0, row, float64(sort.Search(n-1, func(i int) bool { return cumulative[i] > u })))
	}
	return nil
}

func (*multinomialSymbolDensity) Moments(_, _ Matrix, _ Block) error { return ErrUnsupported }

func (*multinomialSymbolDensity) CDF(Matrix, Block) error { return ErrUnsupported }
