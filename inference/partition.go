package inference

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/internal/kernel"
)

// centerAndSpread returns the median and a deviation that outliers do not move.
func centerAndSpread(values []float64) (center, spread float64) {
	sorted := slices.DeleteFunc(slices.Clone(values), math.IsNaN)
	if len(sorted) == 0 {
		return 0, 1
	}
	slices.Sort(sorted)
	quantile := func(p float64) float64 { return stat.Quantile(p, stat.Empirical, sorted, nil) }
	for _, spread := range []float64{quantile(0.975)/4 - quantile(0.025)/4, quantile(1)/4 - quantile(0)/4, math.Abs(sorted[0])} {
		if spread > 0 {
			return quantile(0.5), spread
		}
	}
	return 0, 1
}

// standardize clips, so that an outlier attracts no state of its own. A missing value is at the median.
func standardize(dst, values []float64) {
	center, spread := centerAndSpread(everyNth(values, 2048))
	for i, value := range values {
		if z := (value - center) / spread; !math.IsNaN(z) {
			dst[i] = min(max(z, -6), 6)
		}
	}
}

// partitions gives each row a state, or -1, for each latent. The attempts take turns among ways
// that suit different data.
func (s *seeder) partitions(attempt int, rng *rand.Rand) (all [][]int) {
	g := s.graph
	if joint := clusters(g); len(g.Latents) > 1 && g.Ergodic() && attempt%2 == 0 && joint <= 256 {
		// Latents that share a column must between them account for all of its clusters.
		groups := nearestCenters(s.view(attempt/2, rng), joint, 8, rng)
		order, stride := rng.Perm(joint), 1
		for _, l := range g.Latents {
			states := make([]int, len(groups))
			for row, group := range groups {
				states[row] = order[group] / stride % len(l.States)
			}
			if all, stride = append(all, states), stride*len(l.States); stride >= joint {
				stride = 1
			}
		}
		return all
	}
	for _, l := range g.Latents {
		switch k := len(l.States); {
		case l.Ordered:
			all = append(all, s.inTurn(k, attempt, rng))
		case attempt%4 == 3 && len(g.Latents) == 1 && !l.Mealy:
			all = append(all, s.byStretches(k, rng))
		default:
			all = append(all, nearestCenters(s.view(attempt, rng), k, []int{8, 8, 0, 2, 8}[attempt%5], rng))
		}
	}
	return all
}

// view returns coordinates in which to look for groups of rows: the numbers, and random codes for
// the symbols. On some attempts they are averaged over time, which shows regimes that persist.
func (s *seeder) view(attempt int, rng *rand.Rand) kernel.Matrix {
	numbers, codes := s.features.Rows, 0
	if len(s.symbols) > 0 && (numbers == 0 || attempt%2 == 1) {
		codes = min(4+2*clusters(s.graph), 48)
	}
	smooth := s.graph.Engine == graph.DiscreteChain && (attempt%4 == 1 || numbers == 0 && attempt%4 == 0)
	if codes == 0 && !smooth {
		return s.features
	}
	x := kernel.NewMatrix(numbers+codes, s.data.Rows())
	x.RowRange(0, numbers).CopyFrom(s.features)
	for d := numbers; d < x.Rows; d++ {
		for _, column := range s.symbols {
			code := make([]float64, s.graph.Columns[column].Levels())
			for symbol := range code {
				code[symbol] = rng.NormFloat64() / math.Sqrt(float64(codes))
			}
			for row, symbol := range s.data.Columns[column] {
				if symbol >= 0 {
					x.Row(d)[row] += code[int(symbol)]
				}
			}
		}
	}
	for d, memory := 0, 0.4+0.5*rng.Float64(); smooth && d < x.Rows; d++ {
		values := x.Row(d)
		for row := 1; row < len(values); row++ {
			values[row] += memory * (values[row-1] - values[row])
		}
		for row := len(values) - 2; row >= 0; row-- {
			values[row] += memory * (values[row+1] - values[row])
		}
	}
	return x
}

// drawIndex draws an index in proportion to the weights, which all have one sign.
func drawIndex(weights []float64, rng *rand.Rand) int {
	rest := rng.Float64() * math.Abs(kernel.Sum(weights))
	for i, weight := range weights {
		if rest -= math.Abs(weight); rest < 0 {
			return i
		}
	}
	return rng.IntN(len(weights))
}

// closenessTo sets dst to minus the squared distance of each row from a center.
func closenessTo(dst []float64, x kernel.Matrix, center []float64) {
	kernel.DiagonalNorm(dst, x, center, slices.Repeat([]float64{1}, x.Rows), 0)
}

func coordinatesOf(x kernel.Matrix, row int) []float64 {
	point := make([]float64, x.Rows)
	for d := range point {
		point[d] = x.At(d, row)
	}
	return point
}

// nearestCenters gives each row to the nearest of k centres, picked far apart (k-means++) and
// refined by some rounds of k-means.
func nearestCenters(x kernel.Matrix, k, rounds int, rng *rand.Rand) []int {
	centers, closeness := kernel.NewMatrix(k, x.Rows), kernel.NewMatrix(k, x.Cols)
	states, nearest := make([]int, x.Cols), slices.Repeat([]float64{kernel.Lowest / float64(x.Cols)}, x.Cols)
	for state := range k {
		tries := 1
		if rounds > 2 && state > 0 {
			tries = 8
		}
		pickCenter(closeness.Row(state), x, nearest, tries, rng)
		for row, value := range closeness.Row(state) {
			if value > nearest[row] {
				states[row], nearest[row] = state, value
			}
		}
	}
	for range rounds {
		sizes := make([]float64, k)
		centers.Fill(0)
		for _, state := range states {
			sizes[state]++
		}
		for d := range x.Rows {
			for row, value := range x.Row(d) {
				centers.Data[states[row]*centers.Stride+d] += value
			}
		}
		for state, size := range sizes {
			kernel.Affine(centers.Row(state), 1/max(size, 1), centers.Row(state), 0)
			closenessTo(closeness.Row(state), x, centers.Row(state))
		}
		kernel.ArgMax(states, nearest, closeness)
	}
	return states
}

// pickCenter sets dst to each row's closeness to a new centre: the best of some rows that are
// drawn by their distance from the centres so far.
func pickCenter(dst []float64, x kernel.Matrix, nearest []float64, tries int, rng *rand.Rand) {
	closeness, top := make([]float64, x.Cols), math.Inf(-1)
	for range tries {
		closenessTo(closeness, x, coordinatesOf(x, drawIndex(nearest, rng)))
		gain := 0.0
		for row, value := range closeness {
			gain += max(value-nearest[row], 0)
		}
		if gain > top {
			top = gain
			copy(dst, closeness)
		}
	}
}

// byStretches gives each state one short stretch of rows at random.
func (s *seeder) byStretches(k int, rng *rand.Rand) []int {
	n := s.data.Rows()
	states := slices.Repeat([]int{-1}, n)
	length := 1 + int(float64(min(n/(2*k), 50))*(0.2+0.8*rng.Float64()))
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
	for row, progress := range s.progress() {
		states[row], _ = slices.BinarySearch(ends, ends[k-1]*progress)
	}
	return states
}

// progress returns how far each row is through its sequence, from 0 to 1.
func (s *seeder) progress() []float64 {
	shares := make([]float64, s.data.Rows())
	for i := range s.data.Sequences() {
		rows := s.data.Sequence(i)
		for row := rows.From; row < rows.To; row++ {
			shares[row] = (float64(row-rows.From) + 0.5) / float64(rows.Len())
		}
	}
	return shares
}
