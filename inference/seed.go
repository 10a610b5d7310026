package inference

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/hmmrun/hmmrun/emissions"
	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/internal/kernel"
)

// seeder makes starting points. It knows no family: it shares rows out among the states, and
// each factor fits itself to its share.
type seeder struct {
	graph    *graph.Graph
	data     *graph.Data
	blocks   []emissions.Block // all the rows, for each factor
	features kernel.Matrix     // the observed numbers, standardised, as [column][row]
	symbols  []int             // the observed columns of symbols
	// hints returns the shares that labels and written emissions suggest, or nil.
	hints func() []kernel.Matrix
}

func newSeeder(g *graph.Graph, data *graph.Data) *seeder {
	s := &seeder{graph: g, data: data, blocks: make([]emissions.Block, len(g.Factors))}
	var numbers [][]float64
	for i, f := range g.Factors {
		data.Fill(&s.blocks[i], f, graph.Span{To: data.Rows()})
		for _, column := range f.Columns[:f.Observed] {
			if g.Columns[column].Symbols == nil {
				numbers = append(numbers, data.Columns[column])
			} else {
				s.symbols = append(s.symbols, column)
			}
		}
	}
	s.features, s.hints = kernel.NewMatrix(len(numbers), data.Rows()), sync.OnceValue(s.findHints)
	for i, values := range numbers {
		standardize(s.features.Row(i), values)
	}
	return s
}

// findHints infers the states from what is written, with everything else the same in each state.
func (s *seeder) findHints() []kernel.Matrix {
	g := s.graph
	if !slices.ContainsFunc(g.Factors, func(f *graph.Factor) bool {
		return f.Role == graph.Labels || f.Role == graph.Observation && slices.Contains(graph.In(g.Known, f.Parameters), true)
	}) {
		return nil
	}
	params, err := s.fit(g.Values, g.Known, s.evenShares(), rand.New(rand.NewPCG(0, 0)))
	if err != nil {
		return nil // the starts will meet the same fault
	}
	hints, err := marginalsAt(context.Background(), g, s.data, params)
	if err != nil {
		return nil
	}
	return hints
}

// start returns the attempt-th starting point. Written parameters keep their values.
func (s *seeder) start(attempt int, rng *rand.Rand) ([]float64, error) {
	g := s.graph
	switch {
	case g.Unwritten() == nil:
		return g.Values, nil
	case g.Engine == graph.LinearGaussian:
		return linearStart(g, s.data, attempt, rng)
	}
	return s.fit(g.Values, g.Known, s.deal(attempt, rng), rng)
}

// deal returns each latent's shares of the rows, for the attempt-th start.
func (s *seeder) deal(attempt int, rng *rand.Rand) (shares []kernel.Matrix) {
	if !hasHiddenStates(s.graph, s.data) {
		return s.evenShares()
	}
	hints := s.hints()
	if attempt == 0 && hints != nil && s.graph.Ergodic() {
		return hints
	}
	for i, states := range s.partitions(attempt, rng) {
		if hints != nil && !s.graph.Latents[i].Ordered {
			match(states, hints[i])
		}
		shares = append(shares, s.share(i, states))
	}
	return shares
}

// evenShares gives each state its labelled rows or, if it has none, a share of every row.
func (s *seeder) evenShares() (shares []kernel.Matrix) {
	for i := range s.graph.Latents {
		shares = append(shares, s.share(i, slices.Repeat([]int{-1}, s.data.Rows())))
	}
	return shares
}

// match renumbers the groups of a partition, so that each goes to the state that hints at its rows.
func match(states []int, hints kernel.Matrix) {
	k := hints.Rows
	overlaps := make([]float64, k*k)
	for state := range k {
		total := kernel.Sum(hints.Row(state)) + kernel.Tiny
		for row, group := range states {
			if group >= 0 {
				overlaps[group*k+state] -= hints.At(state, row) / total
			}
		}
	}
	names, taken := slices.Repeat([]int{-1}, k), make([]bool, k)
	for _, pair := range ranking(overlaps) {
		if group, state := pair/k, pair%k; names[group] < 0 && !taken[state] {
			names[group], taken[state] = state, true
		}
	}
	for row, group := range states {
		if group >= 0 {
			states[row] = names[group]
		}
	}
}

// share turns each row's state, or -1 for none, into weights [state][row]. Labels overrule it.
func (s *seeder) share(latent int, states []int) kernel.Matrix {
	k, n := len(s.graph.Latents[latent].States), len(states)
	shares, labels := kernel.NewMatrix(k, n), labelsOf(s.graph, latent)
	for row, state := range states {
		if labels != nil && !math.IsNaN(s.data.Columns[labels.Columns[0]][row]) {
			state = int(s.data.Columns[labels.Columns[0]][row])
		}
		if state >= 0 {
			shares.Set(state, row, 1)
		}
	}
	for state := range k {
		if kernel.Sum(shares.Row(state)) == 0 {
			shares.RowRange(state, state+1).Fill(1 / float64(k))
		}
	}
	return shares
}

// fit returns parameters fitted to each latent's shares of the rows, keeping the held entries of base.
func (s *seeder) fit(base []float64, held []bool, shares []kernel.Matrix, rng *rand.Rand) ([]float64, error) {
	g, params := s.graph, slices.Clone(base)
	for i, f := range g.Factors {
		if f.Role != graph.Observation || !slices.Contains(graph.In(held, f.Parameters), false) {
			continue
		}
		weights := jointWeights(f, s.data, shares)
		if err := f.Emission.Start(graph.In(params, f.Parameters), graph.In(held, f.Parameters), s.blocks[i], weights, rng.Uint64()); err != nil {
			return nil, err
		}
	}
	for i, own := range shares {
		k, n := own.Rows, own.Cols
		states, moves := make([]float64, k), make([]float64, k*k)
		kernel.AddOuter(kernel.Dense(moves, k, k), own.ColRange(0, n-1), own.ColRange(1, n))
		for from := range k {
			states[from] = kernel.Sum(own.Row(from)) + 1
		}
		total := kernel.Sum(states)
		for from := range k { // some of each row's moves go anywhere, so that none starts near impossible
			row := moves[from*k:][:k]
			spare := 0.1*kernel.Sum(row) + 0.5
			kernel.Affine(row, 1, row, spare/float64(2*k))
			kernel.AddScaled(row, spare/(2*total), states)
		}
		if err := g.Seed(params, held, i, states, moves); err != nil {
			return nil, err
		}
	}
	return params, nil
}

// jointWeights returns each row's weight in each of a factor's states: the product of its parents' shares.
func jointWeights(f *graph.Factor, data *graph.Data, shares []kernel.Matrix) kernel.Matrix {
	n := data.Rows()
	weights := kernel.NewMatrix(f.States, n)
	for state := range f.States {
		row, rest := weights.Row(state), state
		if weights.RowRange(state, state+1).Fill(1); data.Weights != nil {
			copy(row, data.Weights)
		}
		for _, parent := range slices.Backward(f.Parents) {
			own := shares[parent.Latent]
			if parent.Previous {
				kernel.Mul(row[1:], row[1:], own.Row(rest % own.Rows)[:n-1])
				row[0] /= float64(own.Rows)
			} else {
				kernel.Mul(row, row, own.Row(rest%own.Rows))
			}
			rest /= own.Rows
		}
	}
	return weights
}
