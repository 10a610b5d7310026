// Package inference runs a graph's plan: it scores, smooths, decodes and fits.
//
// It knows no spec, no family and no kind of model: only factors, and the engine that the plan
// names. Work is cut into tasks by the data alone and merged in their order, so a result does not
// depend on the number of threads.
package inference

import (
	"context"
	"fmt"
	"math"
	"sync"

	"github.com/hmmrun/hmmrun/emissions"
	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/internal/kalman"
	"github.com/hmmrun/hmmrun/internal/kernel"
)

// Model is a graph at given parameters. It is safe for concurrent use.
type Model struct {
	Graph  *graph.Graph
	Params []float64

	densities []emissions.Density // of each factor
	depth     int                 // of the shallowest trellis that should do
	system    *kalman.System      // of a linear graph

	mutex  sync.Mutex
	chains map[int]*chain // by depth
}

// NewModel prepares a graph for inference at params, which must not change afterwards.
func NewModel(g *graph.Graph, params []float64) (*Model, error) {
	m := &Model{Graph: g, Params: params, chains: map[int]*chain{}}
	for _, f := range g.Factors {
		density, err := f.At(params)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", f.Name, err)
		}
		m.densities = append(m.densities, density)
	}
	var err error
	if g.Engine == graph.LinearGaussian {
		m.system, err = g.System(params)
		return m, err
	}
	m.depth, err = g.Depth(params)
	return m, err
}

// Density returns the density of the graph's i-th factor.
func (m *Model) Density(i int) emissions.Density { return m.densities[i] }

// Query says what a pass over the data should produce, besides its score.
// The caller provides the outputs.
type Query struct {
	// Statistics receives the expected statistics; it has the graph's length.
	Statistics []float64
	// RowScores receives each row's log-likelihood, given the rows before it and unweighted.
	RowScores []float64
	// Marginals receives, for each latent, the chance of [state][row] given all rows. For a linear
	// latent it receives the mean of each dimension, and then the standard deviation of each.
	Marginals []kernel.Matrix
	// Path receives each latent's state at each row of the most probable path. It excludes the
	// other outputs, and makes the score that of the path and the data together.
	Path [][]uint16
}

// Score is the outcome of a pass.
type Score struct {
	LogLikelihood float64
	// Impossible is the first row that the model cannot produce, if LogLikelihood is -Inf.
	Impossible int
	mustStop   bool // some states cannot end a sequence
}

// ImpossibleError says where data becomes impossible under a model.
type ImpossibleError struct {
	Where string
	// Last says that the row ends a sequence, which not every state can do.
	Last bool
}

func (e *ImpossibleError) Error() string {
	if e.Last {
		return e.Where + ": the model gives the sequence no chance of ending with this row; it may be too short to reach a state that can stop"
	}
	return e.Where + ": the model gives this row no chance, given the rows before it; a probability that it needs is zero"
}

// Err returns an *ImpossibleError if the data has no chance.
func (s Score) Err(data *graph.Data) error {
	if math.IsInf(s.LogLikelihood, -1) {
		last := data.Sequence(data.SequenceOf(s.Impossible)).To-1 == s.Impossible
		return &ImpossibleError{Where: data.Locate(s.Impossible), Last: s.mustStop && last}
	}
	return nil
}

// Evaluator makes passes over one data set. It remembers how the last pass was best cut up, so
// it serves one series of similar models, and one goroutine.
type Evaluator struct {
	Data    *graph.Data
	Threads int

	depth int // that the data has proved to need
	cuts  *cuts
}

// Run makes one pass.
func (e *Evaluator) Run(ctx context.Context, m *Model, q Query) (Score, error) {
	if m.Graph.Engine == graph.LinearGaussian {
		return e.runLinear(ctx, m, q)
	}
	longest := e.Data.Longest()
	for {
		depth := 1
		if m.depth > 1 {
			depth = min(max(m.depth, e.depth), longest)
		}
		c, err := m.chain(depth)
		if err != nil {
			return Score{}, err
		}
		score, brimming, err := e.runDiscrete(ctx, c, q, longest)
		if err != nil || !brimming {
			return score, err
		}
		if depth >= graph.MaxDepth {
			return score, graph.ErrLongStay
		}
		e.depth = graph.Deeper(graph.Deeper(depth))
	}
}

// Expect is the E-step: it returns the log-likelihood at params and adds their expected
// statistics to stats, unless that is nil.
func (e *Evaluator) Expect(ctx context.Context, g *graph.Graph, params, stats []float64) (float64, error) {
	m, err := NewModel(g, params)
	if err != nil {
		return 0, err
	}
	score, err := e.Run(ctx, m, Query{Statistics: stats})
	if err != nil {
		return 0, err
	}
	return score.LogLikelihood, score.Err(e.Data)
}

// Marginals returns, for each latent, the chance of [state][row] given all rows.
func (e *Evaluator) Marginals(ctx context.Context, m *Model) ([]kernel.Matrix, Score, error) {
	var q Query
	for _, l := range m.Graph.Latents {
		q.Marginals = append(q.Marginals, kernel.NewMatrix(len(l.States)+2*l.Dimension, e.Data.Rows()))
	}
	score, err := e.Run(ctx, m, q)
	if err == nil {
		err = score.Err(e.Data)
	}
	return q.Marginals, score, err
}
