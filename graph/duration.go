package graph

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/hmmrun/hmmrun/emissions"
	"github.com/hmmrun/hmmrun/internal/kernel"
	"github.com/hmmrun/hmmrun/specs"
)

// A chain with a duration has a trellis state for each age of a stay, up to the trellis's depth.
// At each age the stay goes on or ends, by the family's hazard. The last age repeats, and a
// trellis whose last age is ever likely must be deepened.

// ErrLongStay says that a duration is past MaxDepth.
var ErrLongStay = fmt.Errorf("a stay may last longer than the limit of %d rows", MaxDepth)

// The weights of one age.
const (
	goesOn = iota
	ends
	cutShort // by the end of the sequence; the weight is 1
	perAge
)

func (b *block) duration(index int, declared *specs.Emission) {
	l, d := b.graph.Latents[index], b.block(b.node, &declared.Body)
	family := d.family(declared.Family)
	if family == nil {
		return
	}
	f := &Factor{Name: l.Name, Family: declared.Family, Parents: []Parent{{Latent: index}}}
	setup := emissions.Setup{Columns: []emissions.Column{{Name: "duration", Center: 5, Scale: 5, Resolution: 1}}}
	if !family.Describe().Symbolic {
		d.configure(f, family, setup, b)
	}
	if !b.diags.HasErrors() && (!f.Layout.Discrete || len(f.Columns) > 0) {
		b.fail(declared.Range, "Invalid duration", "A duration needs a family of counts that reads no column, such as poisson or negative_binomial.")
	}
	for _, p := range d.parameters {
		if p.Of = "duration"; l.endless && p.Axes != nil {
			p.idle = p.Len() / len(l.States)
		}
	}
	l.Duration = f
}

// Stays is the distribution of a stay's length less one, as [state][count].
type Stays struct {
	LogChance   kernel.Matrix
	LogSurvival kernel.Matrix // of at least that count
	density     emissions.Density
	counts      emissions.Block
}

func countBlock(n int) emissions.Block {
	counts := emissions.Block{Matrix: kernel.NewMatrix(1, n)}
	floats.Span(counts.Row(0), 0, float64(n-1))
	return counts
}

// Stays tabulates a latent's duration until its tail is negligible, and well beyond depth.
func (l *Latent) Stays(params []float64, depth int) (*Stays, error) {
	density, err := l.Duration.At(params)
	if err != nil {
		return nil, err
	}
	for n := 2*depth + 64; ; n *= 2 {
		s := &Stays{density: density, counts: countBlock(n)}
		s.LogChance, s.LogSurvival = kernel.NewMatrix(len(l.States), n), kernel.NewMatrix(len(l.States), n)
		if err := density.LogLikelihood(s.LogChance, s.counts); err != nil {
			return nil, err
		}
		switch beyond := s.sumTails(); {
		case beyond > 0.5 && n > 2*MaxDepth:
			return nil, ErrLongStay
		case beyond == 0 || n > 8*MaxDepth:
			return s, nil
		}
	}
}

// sumTails fills LogSurvival. It returns the most that any state has beyond the table, or 0 for a trace.
func (s *Stays) sumTails() (most float64) {
	for state := range s.LogChance.Rows {
		logs, tail := s.LogChance.Row(state), math.Inf(-1)
		if beyond := -math.Expm1(floats.LogSumExp(logs)); beyond > 1e-10 {
			most, tail = max(most, beyond), math.Log(beyond)
		}
		for count := len(logs) - 1; count >= 0; count-- {
			if high, low := max(tail, logs[count]), min(tail, logs[count]); !math.IsInf(high, -1) {
				tail = high + math.Log1p(math.Exp(low-high))
			}
			s.LogSurvival.Set(state, count, tail)
		}
	}
	return most
}

// given returns e^log over the chance of reaching an age, or 0 if that age is never reached.
func (s *Stays) given(log float64, state, age int) float64 {
	if math.IsInf(log, -1) {
		return 0
	}
	return math.Exp(log - s.LogSurvival.At(state, age))
}

// Depth returns a trellis depth that all but a trace of the stays fit in. It is 1 with no durations.
func (g *Graph) Depth(params []float64) (int, error) {
	depth := 1
	for _, l := range g.Latents {
		if l.Duration == nil {
			continue
		}
		stays, err := l.Stays(params, 0)
		if err != nil {
			return 0, err
		}
		for state := range l.States {
			tail := stays.LogSurvival.Row(state)
			for depth < min(len(tail), MaxDepth) && tail[depth-1] > math.Log(1e-14) {
				depth = Deeper(depth)
			}
		}
	}
	return depth, nil
}

// Deeper returns the next depth worth building a trellis for.
func Deeper(depth int) int { return min(depth+max(depth/4, 4), MaxDepth) }

func (l *Latent) weighAges(weights, params []float64, depth int) error {
	stays, err := l.Stays(params, depth)
	if err != nil {
		return err
	}
	for state := range l.States {
		for age := range depth {
			w := weights[(state*depth+age)*perAge:]
			w[goesOn] = stays.given(stays.LogSurvival.At(state, age+1), state, age)
			w[ends] = stays.given(stays.LogChance.At(state, age), state, age)
			w[cutShort] = 1
		}
	}
	return nil
}

// tallyAges adds the statistics of the stays. One that was cut short counts for each length that
// it could have reached, by that length's chance.
func (l *Latent) tallyAges(stats, counts, params []float64, depth int) error {
	stays, err := l.Stays(params, depth)
	if err != nil {
		return err
	}
	weights := kernel.NewMatrix(len(l.States), stays.counts.Cols)
	for state := range l.States {
		open := 0.0
		for age := range weights.Cols - 1 {
			ended := 0.0
			if age < depth {
				own := counts[(state*depth+age)*perAge:]
				open, ended = open+own[cutShort], own[ends]
			}
			weights.Set(state, age, ended+open*stays.given(stays.LogChance.At(state, age), state, age))
			open *= stays.given(stays.LogSurvival.At(state, age+1), state, age)
		}
	}
	return stays.density.Accumulate(In(stats, l.Duration.Statistics), stays.counts, weights)
}

// seedDuration fits the family to the geometric stays that counts of moves imply.
func (l *Latent) seedDuration(params []float64, held []bool, moves []float64) error {
	const longest = 256
	k := len(l.States)
	counts, weights := countBlock(longest), kernel.NewMatrix(k, longest)
	for state := range k {
		row := moves[state*k:][:k]
		stay := min(max(row[state]/floats.Sum(row), 0.3), 0.98)
		for count := range longest {
			weights.Set(state, count, 100*(1-stay)*math.Pow(stay, float64(count)))
		}
	}
	// A family of bounded counts takes only the first few.
	for counts.Cols > 1 && l.Duration.Emission.Check(counts) != nil {
		counts.Matrix, weights = counts.ColRange(0, counts.Cols/2), weights.ColRange(0, counts.Cols/2)
	}
	span := l.Duration.Parameters
	return l.Duration.Emission.Start(In(params, span), In(held, span), counts, weights, 0)
}
