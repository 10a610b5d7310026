package inference

import (
	"math"
	"slices"
	"sync"

	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/internal/kernel"
)

// chain is a trellis with a model's weights on it.
type chain struct {
	*Model
	*graph.Trellis
	weights []float64
	// least is a lower bound on the chance that one given state follows another.
	least float64
	// direct says, for each factor, that its states are the trellis's own.
	direct []bool
	remote bool // whether any factor is in another process

	chances    arithmetic
	logsOnce   sync.Once
	logarithms arithmetic

	// A tally's vector holds the graph's statistics, and then these.
	starts, stops, visits graph.Span
	stages                []graph.Span
	size                  int
}

// arithmetic holds a chain's weights, as chances or as their logarithms.
type arithmetic struct {
	weights     []float64 // that the trellis indexes
	start, stop []float64 // for each state; stop is nil if stopping is free
	stages      []stage
}

// stage is a graph.Stage as a matrix and its transpose, either dense or sparse.
type stage struct {
	dense              bool
	onward, back       kernel.Matrix // [to][from] and [from][to]
	sparse, sparseBack kernel.Sparse
}

func (m *Model) chain(depth int) (*chain, error) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if c := m.chains[depth]; c != nil {
		return c, nil
	}
	t, err := m.Graph.Trellis(depth)
	if err != nil {
		return nil, err
	}
	c := &chain{Model: m, Trellis: t, size: m.Graph.Statistics}
	if c.weights, err = m.Graph.Weights(t, m.Params); err != nil {
		return nil, err
	}
	c.chances = c.weigh(c.weights, 0, func(a, b float64) float64 { return a * b })
	c.layOut()
	m.chains[depth] = c
	return c, nil
}

func (c *chain) layOut() {
	place := func(n int) graph.Span {
		c.size += n
		return graph.Span{From: c.size - n, To: c.size}
	}
	c.starts, c.stops, c.visits = place(c.States), place(c.States), place(c.States)
	if c.Graph.Engine == graph.IndependentRows {
		c.starts = c.visits // every row is a first row
	}
	if c.Complete {
		c.least = 1
	}
	for i, s := range c.Stages {
		least := 1.0
		for _, edge := range s.Edges {
			if w := c.weights[edge.Weight]; w < least {
				least = w
			}
		}
		if c.least *= least; c.chances.stages[i].dense {
			c.stages = append(c.stages, place(s.From*s.To))
		} else {
			c.stages = append(c.stages, place(len(s.Edges)))
		}
	}
	for i, f := range c.Graph.Factors {
		direct := f.States == c.Classes
		for class, state := range c.Views[i] {
			direct = direct && int(state) == class
		}
		c.direct = append(c.direct, direct)
		c.remote = c.remote || f.Layout.Remote
	}
}

// logs returns the weights as logarithms.
func (c *chain) logs() *arithmetic {
	c.logsOnce.Do(func() {
		logs := make([]float64, len(c.weights))
		kernel.Log(logs, c.weights)
		c.logarithms = c.weigh(logs, math.Inf(-1), func(a, b float64) float64 { return a + b })
	})
	return &c.logarithms
}

func (c *chain) weigh(weights []float64, zero float64, times func(a, b float64) float64) (a arithmetic) {
	products := func(lists [][]int32) (values []float64) {
		for _, list := range lists {
			value := zero
			if list != nil {
				value = weights[0]
			}
			for _, i := range list {
				value = times(value, weights[i])
			}
			values = append(values, value)
		}
		return values
	}
	a.weights, a.start, a.stop = weights, products(c.Starts), products(c.Stops)
	for _, s := range c.Stages {
		a.stages = append(a.stages, newStage(s, weights, zero))
	}
	return a
}

func newStage(s graph.Stage, weights []float64, zero float64) stage {
	// The dense kernels are about three times as fast for each element.
	if 3*len(s.Edges) < s.From*s.To {
		return stage{
			sparse:     compress(s.Edges, s.To, weights, func(e graph.Edge) (int32, int32) { return e.To, e.From }),
			sparseBack: compress(s.Edges, s.From, weights, func(e graph.Edge) (int32, int32) { return e.From, e.To }),
		}
	}
	d := stage{dense: true, onward: kernel.NewMatrix(s.To, s.From), back: kernel.NewMatrix(s.From, s.To)}
	if zero != 0 && len(s.Edges) < s.From*s.To {
		d.onward.Fill(zero)
		d.back.Fill(zero)
	}
	for _, edge := range s.Edges {
		d.onward.Set(int(edge.To), int(edge.From), weights[edge.Weight])
		d.back.Set(int(edge.From), int(edge.To), weights[edge.Weight])
	}
	return d
}

func compress(edges []graph.Edge, rows int, weights []float64, place func(graph.Edge) (row, column int32)) kernel.Sparse {
	m := kernel.Sparse{Starts: make([]int32, rows+1), Index: make([]int32, len(edges)), Values: make([]float64, len(edges))}
	for _, edge := range edges {
		row, _ := place(edge)
		m.Starts[row+1]++
	}
	for row := range rows {
		m.Starts[row+1] += m.Starts[row]
	}
	next := slices.Clone(m.Starts)
	for _, edge := range edges {
		row, column := place(edge)
		m.Index[next[row]], m.Values[next[row]] = column, weights[edge.Weight]
		next[row]++
	}
	return m
}

// sum returns where a tally holds Σ forward·backward for the e-th edge of stage s.
// Times the edge's weight, that is the expected number of its uses.
func (c *chain) sum(s, e int) int {
	if !c.chances.stages[s].dense {
		return c.stages[s].From + e
	}
	edge := c.Stages[s].Edges[e]
	return c.stages[s].From + int(edge.From)*c.Stages[s].To + int(edge.To)
}

// statistics adds to stats what a whole pass's tally comes to.
func (c *chain) statistics(stats, tally []float64) error {
	counts := make([]float64, len(c.weights))
	for s, stage := range c.Stages {
		for e, edge := range stage.Edges {
			if w := c.weights[edge.Weight]; w > 0 {
				counts[edge.Weight] += w * tally[c.sum(s, e)]
			}
		}
	}
	for state, list := range c.Starts {
		for _, i := range list {
			counts[i] += tally[c.starts.From+state]
		}
	}
	for state, list := range c.Stops {
		for _, i := range list {
			counts[i] += tally[c.stops.From+state]
		}
	}
	for i, l := range c.Graph.Latents {
		for state, value := range c.Values[i] {
			stats[l.Visits.From+int(value)] += tally[c.visits.From+state]
		}
	}
	kernel.AddScaled(stats, 1, tally[:len(stats)])
	return c.Graph.Tally(stats, c.Trellis, counts, c.Params)
}
