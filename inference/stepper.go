package inference

import (
	"fmt"

	"github.com/hmmrun/hmmrun/emissions"
	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/internal/kernel"
)

// Stepper follows the discrete latents one row at a time, for any number of sequences. The factors
// score rows in blocks, with Load, and the other methods take a loaded row. It serves one goroutine.
type Stepper struct {
	*Model
	scores []kernel.Matrix // for each factor, [state][loaded row]; empty if it was not asked for
	from   int             // the first loaded row
	block  emissions.Block

	shallowest *level
	buffers    [4][]float64
	reached    [2][]weighted
}

// level is a chain at one depth. Stays are followed only as far as they have proved to need.
type level struct {
	*chain
	views [][]int32 // [factor][state]
	shown []int32   // one number for each combination of the latents' own states
	kinds int       // how many such numbers there are
	brim  []bool

	next  *level
	embed []int32 // each state in next
	limit error   // why there can be no next
}

// weighted is a state of a trellis, or of one of its stages, with a chance or its logarithm.
type weighted struct {
	state   int32
	brimmed bool
	weight  float64
}

// NewStepper returns a Stepper for a model whose latents are discrete.
func (m *Model) NewStepper() (*Stepper, error) {
	const firstDepth = 16
	shallowest, err := m.level(min(m.depth, firstDepth))
	return &Stepper{Model: m, scores: make([]kernel.Matrix, len(m.densities)), shallowest: shallowest}, err
}

func (m *Model) level(depth int) (*level, error) {
	c, err := m.chain(depth)
	if err != nil {
		return nil, err
	}
	l := &level{chain: c, views: make([][]int32, len(c.Views)), shown: make([]int32, c.States), kinds: 1, brim: make([]bool, c.States)}
	for i, view := range c.Views {
		for _, class := range c.Class {
			l.views[i] = append(l.views[i], view[class])
		}
	}
	for i, values := range c.Values {
		count := len(m.Graph.Latents[i].States)
		for state, value := range values {
			l.shown[state] = l.shown[state]*int32(count) + value
		}
		l.kinds *= count
	}
	for _, state := range c.Brim {
		l.brim[state] = true
	}
	return l, nil
}

// deepen sets l.next, or says why it cannot.
func (l *level) deepen() error {
	switch {
	case l.next != nil || l.limit != nil:
	case l.Depth >= graph.MaxDepth:
		l.limit = fmt.Errorf("a stay may last longer than the limit of %d rows", graph.MaxDepth)
	default:
		if l.next, l.limit = l.level(graph.Deeper(graph.Deeper(l.Depth))); l.limit == nil {
			l.embed = l.Graph.Embed(l.Trellis, l.next.Trellis)
		}
	}
	return l.limit
}

// BlockRows returns how many rows the factors should score at once.
func (m *Model) BlockRows() int {
	values, most := len(m.Graph.Columns), 1<<12
	for _, f := range m.Graph.Factors {
		if values += f.States * max(f.Observed, 1); f.Layout.Remote {
			most = 1 << 14
		}
	}
	return min(max(1<<20/values, 16), most)
}

// Load scores some rows, in place of those loaded before.
func (s *Stepper) Load(data *graph.Data, rows graph.Span) error { return s.load(data, rows, true) }

// LoadInputs is Load for rows of which only the inputs are known.
func (s *Stepper) LoadInputs(data *graph.Data, rows graph.Span) error {
	return s.load(data, rows, false)
}

func (s *Stepper) load(data *graph.Data, rows graph.Span, observed bool) error {
	s.from = rows.From
	length := s.BlockRows()
	for i, f := range s.Graph.Factors {
		if f.Role != graph.Switch && !observed {
			continue
		}
		s.scores[i].Resize(f.States, rows.Len())
		for from := 0; from < rows.Len(); from += length {
			to := min(from+length, rows.Len())
			data.Fill(&s.block, f, graph.Span{From: rows.From + from, To: rows.From + to})
			if err := s.densities[i].LogLikelihood(s.scores[i].ColRange(from, to), s.block); err != nil {
				return err
			}
		}
	}
	return nil
}

// score returns what one factor makes of a state at a loaded row.
func (s *Stepper) score(l *level, factor int, state int32, row int) float64 {
	if own := l.views[factor][state]; own >= 0 {
		return s.scores[factor].At(int(own), row-s.from)
	}
	return 0
}

// addScores adds one factor's scores of a loaded row to logs, less a shift that it returns. The
// shift keeps a wild value's huge score from rounding away what logs already holds.
func (s *Stepper) addScores(logs []float64, l *level, factor, row int) float64 {
	scores, shift := &s.scores[factor], kernel.Lowest
	column := scores.Data[row-s.from:]
	for own := range scores.Rows {
		if score := column[own*scores.Stride]; score > shift {
			shift = score
		}
	}
	for state, own := range l.views[factor] {
		if own >= 0 {
			logs[state] += column[int(own)*scores.Stride] - shift
		} else {
			logs[state] -= shift
		}
	}
	return shift
}

func (s *Stepper) buffer(i, n int) []float64 {
	s.buffers[i] = grow(s.buffers[i], n)
	return s.buffers[i]
}

// edges returns the weights of a stage's edges into a state, or out of it, and the states at their
// other ends. Those are nil for a dense stage, which has an edge for every state.
func (s *stage) edges(state int32, out bool) (others []int32, weights []float64) {
	dense, sparse := &s.onward, &s.sparse
	if out {
		dense, sparse = &s.back, &s.sparseBack
	}
	if s.dense {
		return nil, dense.Row(int(state))
	}
	from, to := sparse.Starts[state], sparse.Starts[state+1]
	return sparse.Index[from:to], sparse.Values[from:to]
}

// otherEnd returns the state at the far end of the e-th of some edges.
func otherEnd(others []int32, e int) int32 {
	if others == nil {
		return int32(e)
	}
	return others[e]
}

func asRow(values []float64) kernel.Matrix    { return kernel.Dense(values, 1, len(values)) }
func asColumn(values []float64) kernel.Matrix { return kernel.Dense(values, len(values), 1) }
