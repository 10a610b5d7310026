package kalman

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/hmmrun/hmmrun/internal/kernel"
)

// samplePass draws rows from a level far from zero, with a cycle beside it. Gaps lie in the first half.
func samplePass(rows int) *Pass {
	s := &System{
		Mean:        []float64{1e5, 0, 0},
		Transition:  kernel.Dense([]float64{1, 0.1, 0, 0, 0.7, 0.5, 0, -0.5, 0.7}, 3, 3),
		Loadings:    kernel.Dense([]float64{1, 1, 0, 0.5, 0, 1}, 2, 3),
		InitialRoot: kernel.Dense([]float64{10, 0, 0, 0, 1, 0, 0, 0, 1}, 3, 3),
		MoveRoot:    kernel.Dense([]float64{0.5, 0, 0, 0.1, 1, 0, 0, 0.2, 1}, 3, 3),
		SensorRoot:  kernel.Dense([]float64{1, 0, 0.4, 2}, 2, 2),
		Nodes:       []Node{{Sensors: []int{0, 1}, Offset: []float64{0, 3}}},
	}
	p := &Pass{
		System: s, Columns: make([][]float64, 2), Gaps: []bool{true, true}, Evict: func() {},
		Statistics: true, RowScores: make([]float64, rows), Marginals: kernel.NewMatrix(6, rows),
	}
	sampler, row := NewSampler(s, rand.New(rand.NewPCG(1, 0))), make([]float64, 2)
	for t := range rows {
		sampler.Next(row)
		for i, value := range row {
			if t < rows/2 && t%(700+300*i) < 150 {
				value = math.NaN()
			}
			p.Columns[i] = append(p.Columns[i], value)
		}
	}
	return p
}

func TestSettledStepsEqualPlainOnes(t *testing.T) {
	const rows = 20_000
	batches := []Batch{{Starts: []int{0}, Length: 17_000, To: 17_000}, {Starts: []int{17_000, 18_000, 19_000}, Length: 1000, To: 1000}}
	results := func(unsettled bool) []float64 {
		p := samplePass(rows)
		p.unsettled = unsettled
		tally, err := p.Run(t.Context(), batches)
		if err != nil {
			t.Fatal(err)
		}
		return append(append(append(p.RowScores, p.Marginals.Data...), tally.LogLikelihood), tally.Statistics...)
	}
	fast := results(false)
	for i, want := range results(true) {
		if !(math.Abs(fast[i]-want) <= 1e-8*max(1, math.Abs(want))) {
			t.Fatalf("result %d of %d is %v, want %v", i, len(fast), fast[i], want)
		}
	}
}

func TestRowsAllocateNothing(t *testing.T) {
	const rows = 4000
	w := &worker{Pass: samplePass(rows), Batch: Batch{Starts: []int{0}, Length: rows, To: rows}, tally: new(Tally)}
	w.prepare()
	allocations := testing.AllocsPerRun(2, func() {
		if err := w.run(t.Context()); err != nil {
			t.Fatal(err)
		}
	})
	if allocations > 0 {
		t.Errorf("a pass made %v allocations", allocations)
	}
}
