package inference

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/internal/kalman"
)

// linearGuess fills in the parameters that are not written.
type linearGuess struct {
	*graph.Graph
	params []float64
	rng    *rand.Rand
	vary   bool
}

// linearStart returns the attempt-th starting point of a graph with a linear latent.
func linearStart(g *graph.Graph, data *graph.Data, attempt int, rng *rand.Rand) ([]float64, error) {
	s := &linearGuess{Graph: g, params: slices.Clone(g.Values), rng: rng, vary: attempt > 0}
	// roughness is the least ratio of a column's change in one row to its scale, and level the
	// greatest number of scales by which the state must lift a column.
	roughness, level := 1.0, 0.0
	for i, law := range g.Laws[graph.NodeLaws:] {
		var sizes []float64
		for j, outcome := range law.Outcomes {
			if law.Offset != nil {
				s.set(law.Entry(j, -1), outcome.Center)
			}
			level = max(level, math.Abs(s.lift(law, j))/outcome.Scale)
			sizes = append(sizes, typicalChange(data.Columns[g.Factors[i].Columns[j]], outcome.Scale))
			if roughness = min(roughness, sizes[j]/outcome.Scale); law.Offset != nil {
				// Wide noise leaves it to a free offset, and not to the state, to make up for a poor start.
				sizes[j] = max(sizes[j], 10*math.Abs(outcome.Center-s.params[law.Entry(j, -1)]-s.lift(law, j)))
			}
		}
		s.noise(law, sizes)
	}
	for _, law := range g.Laws[graph.NodeLaws:] {
		s.loadings(law, level)
	}
	s.move(roughness, level)
	err := s.initial(data, level)
	g.Tie(s.params)
	return s.params, err
}

func (s *linearGuess) set(at int, value float64) {
	if !s.Known[at] {
		s.params[at] = value
	}
}

// lift returns how far the state must carry an outcome from its offset.
func (s *linearGuess) lift(law *graph.Law, outcome int) float64 {
	if law.Offset == nil {
		return law.Outcomes[outcome].Center
	}
	if at := law.Entry(outcome, -1); s.Held[at] {
		return law.Outcomes[outcome].Center - s.params[at]
	}
	return 0
}

// typicalChange returns the median distance between successive values among the first few thousand.
func typicalChange(values []float64, otherwise float64) float64 {
	var changes []float64
	last := math.NaN()
	for _, value := range values[:min(len(values), 4096)] {
		if change := math.Abs(value - last); change > 0 {
			changes = append(changes, change)
		}
		if !math.IsNaN(value) {
			last = value
		}
	}
	if len(changes) == 0 {
		return otherwise
	}
	slices.Sort(changes)
	return max(stat.Quantile(0.5, stat.Empirical, changes, nil), 1e-7*otherwise)
}

// noise gives a law independent noise of about the given sizes.
func (s *linearGuess) noise(law *graph.Law, sizes []float64) {
	for i, size := range sizes {
		share := 0.5
		if s.vary {
			share = math.Pow(10, 0.3-2.3*s.rng.Float64())
		}
		s.set(law.Noise.From+i*(len(sizes)+1), share*size*size)
	}
}

// loadings are random, but where columns lie far from zero the first dimension carries them there.
func (s *linearGuess) loadings(law *graph.Law, level float64) {
	d := law.Slopes.Width()
	for i, outcome := range law.Outcomes {
		for j, term := range law.Terms[:d] {
			loading := outcome.Scale * s.rng.NormFloat64() / math.Sqrt(float64(d))
			if j == 0 && level > 1 {
				loading = s.lift(law, i) / level
			}
			s.set(law.Entry(i, j), loading/term.Scale)
		}
	}
}

// lifts reports whether a dimension may be what holds the columns far from zero, and so must not fade.
func (s *linearGuess) lifts(dimension int, level float64) bool {
	return level > 1 && (dimension == 0 || s.Known[s.Laws[graph.NodeLaws].Slopes.From])
}

// move lets each dimension fade at its own rate and, in later attempts, turn into the next.
func (s *linearGuess) move(roughness, level float64) {
	law := s.Laws[graph.MoveLaw]
	d := len(law.Outcomes)
	var sizes []float64
	for i, outcome := range law.Outcomes {
		sizes = append(sizes, roughness*outcome.Scale)
		memory := (1 - roughness*roughness/3) * (1 - float64(i)/float64(d+1))
		if s.lifts(i, level) {
			memory = 1
		} else if s.vary {
			memory = 1 - 1.8*math.Pow(s.rng.Float64(), 2.5)
		}
		s.set(law.Entry(i, i), memory)
	}
	for i := d - 1; s.vary && i > 0 && !s.lifts(i-1, level); i -= 2 {
		if s.rng.IntN(2) == 0 {
			sin, cos := math.Sincos(math.Pi * s.rng.Float64() * s.rng.Float64())
			ratio := law.Outcomes[i].Scale / law.Outcomes[i-1].Scale
			s.set(law.Entry(i, i), 0.9*cos)
			s.set(law.Entry(i-1, i-1), 0.9*cos)
			s.set(law.Entry(i, i-1), 0.9*sin*ratio)
			s.set(law.Entry(i-1, i), -0.9*sin/ratio)
		}
	}
	s.noise(law, sizes)
}

// initial puts the first state where the first observed row suggests.
func (s *linearGuess) initial(data *graph.Data, level float64) error {
	law := s.Laws[graph.InitialLaw]
	for i, outcome := range law.Outcomes {
		s.set(law.Noise.From+i*(len(law.Outcomes)+1), outcome.Scale*outcome.Scale)
	}
	system, err := s.System(s.params)
	if err != nil {
		return err
	}
	for i, outcome := range law.Outcomes {
		if system.InitialRoot.Set(i, i, outcome.Scale); s.lifts(i, level) {
			system.InitialRoot.Set(i, i, 1e3*level*outcome.Scale)
		}
	}
	filter, row := kalman.NewFilter(system), make([]float64, len(data.Columns))
	for _, f := range s.Factors {
		for _, column := range f.Columns {
			row[column] = math.NaN()
			if first := slices.IndexFunc(data.Columns[column], func(x float64) bool { return !math.IsNaN(x) }); first >= 0 {
				row[column] = data.Columns[column][first]
			}
		}
	}
	filter.Observe(row)
	means, _ := filter.State()
	for i, mean := range means {
		s.set(law.Entry(i, -1), mean)
	}
	return nil
}
