package inference

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/hmmrun/hmmrun/emissions"
	"github.com/hmmrun/hmmrun/graph"
)

// Part returns the rows to search on: data itself if it is small. Otherwise it takes stretches from
// all over the data, and adds those that hold a column's extremes or a symbol that would be absent,
// because a rare state is likeliest to be there.
func Part(g *graph.Graph, data *graph.Data, seed uint64) *graph.Data {
	if IsSmall(g, data) {
		return data
	}
	return data.Select(PartSpans(g, data, seed, func(chosen []graph.Span) []int { return RareRows(g, data, chosen) }))
}

// PartSpans chooses Part's rows in large data, as the arguments of Select. It reads only the data's
// Starts, and asks rare for its RareRows, so the rows may lie elsewhere.
func PartSpans(g *graph.Graph, data *graph.Data, seed uint64, rare func(chosen []graph.Span) []int) (spans []graph.Span, step int) {
	wanted, stretches := partRows(g), newStretches(g, data)
	rng, chosen := rand.New(rand.NewPCG(seed, 0)), map[int]graph.Span{}
	rows := 0
	choose := func(row int) {
		span := stretches.around(row)
		if _, has := chosen[span.From]; !has {
			chosen[span.From], rows = span, rows+span.Len()
		}
	}
	// Steps of the golden ratio spread evenly however many are taken, and match no period in the data.
	for at := rng.Float64(); rows < wanted; at = math.Mod(at+math.Phi, 1) {
		choose(int(at * float64(data.Rows())))
	}
	step = rows / wanted // sequences that cannot be cut are thinned
	if step == 1 {
		for _, row := range rare(slices.Collect(maps.Values(chosen))) {
			if rows < wanted+wanted/2 {
				choose(row)
			}
		}
	}
	for _, from := range slices.Sorted(maps.Keys(chosen)) {
		spans = append(spans, chosen[from])
	}
	return spans, step
}

func partRows(g *graph.Graph) int {
	const mostShares = 1 << 22 // a start holds a few arrays of rows by states
	k := clusters(g)
	return max(16_000, min(max(500*k, 4*len(g.Values)), mostShares/max(k, len(g.Columns))))
}

// IsSmall reports whether a search takes all the rows.
func IsSmall(g *graph.Graph, data *graph.Data) bool { return data.Rows() <= 2*partRows(g) }

// stretches cuts the data into runs of rows that can each pass for a sequence.
type stretches struct {
	data   *graph.Data
	length int
	heads  bool // only the start of a sequence will do
}

func newStretches(g *graph.Graph, data *graph.Data) stretches {
	switch {
	case g.Engine == graph.IndependentRows:
		return stretches{data: data, length: 16}
	case !g.Ergodic():
		return stretches{data: data, length: data.Rows()}
	case g.Engine == graph.LinearGaussian: // its state may wander far from where sequences begin
		return stretches{data: data, length: partRows(g), heads: true}
	case slices.ContainsFunc(g.Latents, func(l *graph.Latent) bool { return l.Duration != nil }):
		return stretches{data: data, length: 2000}
	}
	return stretches{data: data, length: 250}
}

func (s stretches) around(row int) graph.Span {
	sequence := s.data.Sequence(s.data.SequenceOf(row))
	from := row - (row-sequence.From)%s.length
	if s.heads {
		from = sequence.From
	}
	return graph.Span{From: from, To: min(from+s.length, sequence.To)}
}

// RareRows returns the rows of each observed column's extremes, and one of each symbol that the chosen rows lack.
func RareRows(g *graph.Graph, data *graph.Data, chosen []graph.Span) (rare []int) {
	for _, f := range g.Factors {
		for _, c := range f.Columns[:f.Observed] {
			values, seen := data.Columns[c], make([]bool, g.Columns[c].Levels())
			for _, span := range chosen {
				for _, value := range graph.In(values, span) {
					if len(seen) > 0 && value >= 0 {
						seen[int(value)] = true
					}
				}
			}
			low, high, lowest, highest := 0, 0, math.Inf(1), math.Inf(-1)
			for row, value := range values {
				if value < lowest {
					low, lowest = row, value
				}
				if value > highest {
					high, highest = row, value
				}
				if len(seen) > 0 && value >= 0 && !seen[int(value)] {
					seen[int(value)], rare = true, append(rare, row)
				}
				if row%(1<<16) == 0 {
					data.Evict()
				}
			}
			rare = append(rare, low, high)
		}
	}
	return rare
}

// loosen lifts the free probabilities that a part of the data left at nothing. The whole may need
// them, and EM regrows a probability only by a factor at each step.
func loosen(g *graph.Graph, params []float64) []float64 {
	point := g.Unconstrain(params)
	for _, p := range g.Parameters {
		for i := p.From; i < p.To && p.Constraint == emissions.Simplex; i++ {
			point[i] = max(point[i], math.Sqrt(0.02/float64(p.Width())))
		}
	}
	if loose := g.Constrain(point, params); loose != nil {
		return loose
	}
	return params
}
