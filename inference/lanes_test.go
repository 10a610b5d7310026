package inference

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/hmmrun/hmmrun/graph"
)

// inOneLane answers a query by the plainest route: one lane, no guesses, and no scaling.
func inOneLane(t *testing.T, m *Model, data *graph.Data, q Query) float64 {
	c, err := m.chain(min(2*m.depth-1, data.Longest()))
	if err != nil {
		t.Fatal(err)
	}
	p, w, mode := &pass{chain: c, Query: q, data: data}, new(worker), logarithmic
	if q.Path != nil {
		mode = best
	}
	total := p.newTally()
	if _, err = w.checkpointed(t.Context(), p, mode, []graph.Span{{To: data.Rows()}}, total); err == nil && q.Statistics != nil {
		err = c.statistics(q.Statistics, total.vector)
	}
	if err != nil {
		t.Fatal(err)
	}
	return total.logLikelihood
}

// checkLanes compares every answer with inOneLane's, and with itself on more threads.
func checkLanes(t *testing.T, m *Model, data *graph.Data) (e *Evaluator) {
	g := m.Graph
	wantStats, wantRows, wantPath := make([]float64, g.Statistics), make([]float64, data.Rows()), newPath(m, data)
	want := inOneLane(t, m, data, Query{Statistics: wantStats, RowScores: wantRows})
	wantBest := inOneLane(t, m, data, Query{Path: wantPath})
	var first []float64
	for _, threads := range []int{1, 3} {
		run := func(q Query, want float64) float64 {
			e = &Evaluator{Data: data, Threads: threads}
			score, err := e.Run(t.Context(), m, q)
			if err != nil || score.LogLikelihood != want && !(math.Abs(score.LogLikelihood-want) < 1e-11*math.Abs(want)) {
				t.Fatalf("the score is %v (%v), want %v", score.LogLikelihood, err, want)
			}
			return score.LogLikelihood
		}
		stats, rows, path := make([]float64, g.Statistics), make([]float64, data.Rows()), newPath(m, data)
		scores := []float64{run(Query{Path: path}, wantBest), run(Query{RowScores: rows}, want), run(Query{Statistics: stats}, want)}
		if math.IsInf(want, -1) {
			return e
		}
		if !floats.EqualApprox(stats, wantStats, 1e-7) || !floats.EqualApprox(rows, wantRows, 1e-8) {
			t.Fatalf("the statistics or the rows' scores differ:\n%v\n%v", stats, wantStats)
		}
		differ := 0
		for row, state := range path[0] {
			if state != wantPath[0][row] {
				differ++
			}
		}
		if differ > data.Rows()/50 { // missing rows make some paths tie
			t.Fatalf("the best paths differ at %d rows", differ)
		}
		if all := append(stats, scores...); first == nil {
			first = all
		} else if !slices.Equal(all, first) {
			t.Fatal("the result depends on the threads")
		}
	}
	return e
}

func TestLanesEqualOneLane(t *testing.T) {
	for seed := range uint64(45) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 3))
			toy := randomToy(rng)
			lengths := [][]int{{5003}, {1500, 1, 40, 2100, 3}, nil}[seed%3]
			for len(lengths) < 300 && seed%3 == 2 {
				lengths = append(lengths, 1+rng.IntN(20))
			}
			m, data := compileToy(t, toy.spec(), toy.rows(rng, 2000, lengths...))
			if m.Graph.Engine == graph.DiscreteChain {
				checkLanes(t, m, data)
			}
		})
	}
}

func TestHardChainsStayExact(t *testing.T) {
	for _, c := range []struct {
		name       string
		transition [][]float64
		gap        float64 // between the states' means
		hard       bool
	}{
		{"forgets quickly", [][]float64{{0.9, 0.1}, {0.2, 0.8}}, 3, false},
		{"forgets slowly", [][]float64{{0.998, 0.002}, {0.002, 0.998}}, 0.3, false},
		{"never forgets", [][]float64{{0, 1}, {1, 0}}, 0.01, true},
		{"underflows and is then needed", [][]float64{{0.99, 0.01}, {0, 1}}, 10, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			toy := toyModel{
				latents: []toyLatent{{k: 2, chain: true, initial: []float64{1, 0}, table: c.transition}},
				parents: []graph.Parent{{}}, means: []float64{0, c.gap},
			}
			rng := rand.New(rand.NewPCG(1, 4))
			sequences := toy.rows(rng, 1, 40_000, 30_000, 20_011, 25_000, 300, 5)
			for i := range sequences[0] {
				if sequences[0][i].x = rng.NormFloat64(); i/500%7 == 1 {
					sequences[0][i].x += c.gap
				}
			}
			m, data := compileToy(t, toy.spec(), sequences)
			if e := checkLanes(t, m, data); (e.cuts.hard[0] != 0) != c.hard {
				t.Errorf("swept in order: %v, with a margin of %d", e.cuts.hard, e.cuts.margin)
			}
		})
	}
}

func TestStayBeyondTheFirstDepth(t *testing.T) {
	toy := toyModel{
		latents: []toyLatent{{k: 2, chain: true, initial: []float64{1, 0}, table: [][]float64{{0, 1}, {1, 0}}, rates: []float64{1, 1}}},
		parents: []graph.Parent{{}}, means: []float64{0, 50},
	}
	rows := slices.Repeat([]toyRow{{labels: []float64{math.NaN()}}}, 91)
	rows[90].x = 50
	m, data := compileToy(t, toy.spec(), [][]toyRow{rows})
	logFactorial, _ := math.Lgamma(90)
	want := -1 - logFactorial - 91*math.Log(2*math.Pi)/2 // a stay of 1 + 89 rows
	for _, q := range []Query{{}, {Path: newPath(m, data)}} {
		if score, err := (&Evaluator{Data: data, Threads: 1}).Run(t.Context(), m, q); err != nil || math.Abs(score.LogLikelihood-want) > 1e-8 {
			t.Errorf("got %v (%v), want %v", score.LogLikelihood, err, want)
		}
	}
}
