package inference

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"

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
}

func newSeeder(g *graph.Graph, data *graph.Data) *seeder {
	s := &seeder{graph: g, data: data, blocks: make([]emissions.Block, len(g.Factors))}
	var numbers [][]float64
	for i, f := range g.Factors {
		data.Fill(&s.blocks[i], f, graph.Span{To: data.Rows()})
		for _, column := range f.Columns[:f.Observed] {
			if g.Columns[column].Symbols == nil {
				numbers = append(numbers, data.Columns[column])
			}
		}
	}
	s.features = kernel.NewMatrix(len(numbers), data.Rows())
	for i, values := range numbers {
		standardize(s.features.Row(i), values)
	}
	return s
}

// standardize measures from the median in robust deviations, and clips, so that an outlier
// attracts no state of its own. A missing value is at the median.
func standardize(dst, values []float64) {
	sorted := slices.DeleteFunc(slices.Clone(values), math.IsNaN)
	if len(sorted) == 0 {
		return
	}
	slices.Sort(sorted)
	quantile := func(p float64) float64 { return stat.Quantile(p, stat.Empirical, sorted, nil) }
	center, scale := quantile(0.5), (quantile(0.975)-quantile(0.025))/4
	if scale == 0 {
		scale = (quantile(1) - quantile(0)) / 4
	}
	for i, value := range values {
		if z := (value - center) / scale; !math.IsNaN(z) {
			dst[i] = min(max(z, -6), 6)
		}
	}
}

// start returns the attempt-th starting point. Written parameters keep their values.
func (s *seeder) start(attempt int, rng *rand.Rand) ([]float64, error) {
	var shares []kernel.Matrix
	for i, l := range s.graph.Latents {
		var states []int
		switch k := len(l.States); {
		case l.Ordered:
			states = s.inTurn(k, attempt, rng)
		case s.features.Rows == 0 || l.Chain && (attempt+i)%4 == 3:
			states = s.byStretches(k, rng)
		default:
			states = s.byClusters(k, []int{8, 0, 2}[attempt%3], rng)
		}
		shares = append(shares, s.share(i, states))
	}
	return s.fit(s.graph.Values, s.graph.Known, shares, rng)
}

// byClusters gives each row to the nearest of k centres, picked far apart and refined by some rounds of k-means.
func (s *seeder) byClusters(k, rounds int, rng *rand.Rand) []int {
	n, x := s.data.Rows(), s.features
	centers, closeness := kernel.NewMatrix(k, x.Rows), kernel.NewMatrix(k, n)
	ones := slices.Repeat([]float64{1}, x.Rows)
	states, nearest := make([]int, n), slices.Repeat([]float64{-1}, n)
	for state := range k {
		row, target := 0, rng.Float64()*kernel.Sum(nearest)
		for ; row < n-1 && target < nearest[row]; row++ {
			target -= nearest[row]
		}
		for d := range x.Rows {
			centers.Set(state, d, x.At(d, row))
		}
		kernel.DiagonalNorm(closeness.Row(state), x, centers.Row(state), ones, 0)
		kernel.ArgMax(states, nearest, closeness.RowRange(0, state+1))
	}
	for range rounds {
		sizes := make([]float64, k)
		centers.Fill(0)
		for row, state := range states {
			sizes[state]++
			for d := range x.Rows {
				centers.Set(state, d, centers.At(state, d)+x.At(d, row))
			}
		}
		for state, size := range sizes {
			kernel.Affine(centers.Row(state), 1/max(size, 1), centers.Row(state), 0)
			kernel.DiagonalNorm(closeness.Row(state), x, centers.Row(state), ones, 0)
		}
		kernel.ArgMax(states, nearest, closeness)
	}
	return states
}

// byStretches gives each state a few stretches of rows at random, and leaves the rest to all.
func (s *seeder) byStretches(k int, rng *rand.Rand) []int {
	n := s.data.Rows()
	states := slices.Repeat([]int{-1}, n)
	length := 1 + int(float64(min(n/(2*k), 100))*(0.2+0.8*rng.Float64()))
	for state := range k {
		from := rng.IntN(n)
		for row := from; row < min(from+length, n); row++ {
			states[row] = state
		}
	}
	return states
}

// inTurn cuts each sequence into one stretch for each state: evenly at first, and then at random.
func (s *seeder) inTurn(k, attempt int, rng *rand.Rand) []int {
	ends := make([]float64, k)
	for state := range ends {
		if ends[state] = 1; attempt > 0 {
			ends[state] = 0.1 + rng.ExpFloat64()
		}
		if state > 0 {
			ends[state] += ends[state-1]
		}
	}
	states := make([]int, s.data.Rows())
	for i := range s.data.Sequences() {
		rows := s.data.Sequence(i)
		for row := rows.From; row < rows.To; row++ {
			states[row], _ = slices.BinarySearch(ends, ends[k-1]*(float64(row-rows.From)+0.5)/float64(rows.Len()))
		}
	}
	return states
}

// share turns each row's state, or -1, into weights [state][row]. Labels overrule it.
func (s *seeder) share(latent int, states []int) kernel.Matrix {
	l := s.graph.Latents[latent]
	k, n := len(l.States), len(states)
	shares := kernel.NewMatrix(k, n)
	shares.Fill(0.5 / float64(n)) // so that no state is empty
	weight := 1.0
	for i, f := range s.graph.Factors {
		if f.Role != graph.Labels || f.Parents[0].Latent != latent {
			continue
		}
		weight = 1 / float64(n)
		for row, label := range s.blocks[i].Row(0) {
			if !math.IsNaN(label) {
				shares.Set(int(label), row, 1)
			}
		}
	}
	for row, state := range states {
		if state >= 0 {
			shares.Set(state, row, shares.At(state, row)+weight)
		}
	}
	return shares
}

// fit returns parameters fitted to each latent's shares of the rows, keeping the held entries of base.
func (s *seeder) fit(base []float64, held []bool, shares []kernel.Matrix, rng *rand.Rand) ([]float64, error) {
	g, params := s.graph, slices.Clone(base)
	for i, f := range g.Factors {
		if !slices.Contains(graph.In(held, f.Parameters), false) {
			continue
		}
		err := f.Emission.Start(graph.In(params, f.Parameters), graph.In(held, f.Parameters), s.blocks[i], s.weights(f, shares), rng.Uint64())
		if err != nil {
			return nil, err
		}
	}
	for i, own := range shares {
		k, n := own.Rows, own.Cols
		states, moves := make([]float64, k), make([]float64, k*k)
		kernel.AddOuter(kernel.Dense(moves, k, k), own.ColRange(0, n-1), own.ColRange(1, n))
		for from := range k {
			states[from] = kernel.Sum(own.Row(from)) + float64(n)/float64(4*k)
			row := moves[from*k:][:k]
			kernel.Affine(row, 1, row, (0.2*kernel.Sum(row)+0.1)/float64(k))
		}
		if err := g.Seed(params, held, i, states, moves); err != nil {
			return nil, err
		}
	}
	return params, nil
}

// weights returns each row's weight in each of a factor's states: the product of its parents' shares.
func (s *seeder) weights(f *graph.Factor, shares []kernel.Matrix) kernel.Matrix {
	n := s.data.Rows()
	weights := kernel.NewMatrix(f.States, n)
	for state := range f.States {
		row, rest := weights.Row(state), state
		if weights.RowRange(state, state+1).Fill(1); s.data.Weights != nil {
			copy(row, s.data.Weights)
		}
		for _, parent := range slices.Backward(f.Parents) {
			own := shares[parent.Latent]
			if parent.Previous {
				kernel.Mul(row[1:], row[1:], own.Row(rest % own.Rows)[:n-1])
			} else {
				kernel.Mul(row, row, own.Row(rest%own.Rows))
			}
			rest /= own.Rows
		}
	}
	return weights
}
