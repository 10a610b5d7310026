// Package graph holds the inference graph and the compiler that lowers a spec to it.
//
// A graph has latent variables, factors that score a row given some latents, and one flat vector
// of parameters. Its plan names the engine that passes messages and, for discrete latents, a
// Trellis of their joint states. Labels, inputs, durations and products of chains all become
// factors and trellis edges, so inference needs no word for any of them.
//
// Row t's inputs drive the transition into row t. A table's first index is the state, with one
// index for each parent, in the order of given.
package graph

import (
	"sync"

	"github.com/hmmrun/hmmrun/emissions"
	"github.com/hmmrun/hmmrun/specs"
)

// Graph is one compiled model. It is safe for concurrent use.
type Graph struct {
	Name       string
	Engine     Engine
	Latents    []*Latent
	Factors    []*Factor
	Columns    []Column
	Parameters []*Parameter
	// Laws holds the distributions of a LinearGaussian graph.
	Laws []*Law

	// Values holds the written parameters: Known marks them, and Held those that no fit may change.
	Values      []float64
	Known, Held []bool
	// Statistics is the length of the vector of sufficient statistics.
	Statistics int
	// Conditioned is how many rows at the start of each sequence are given, and not scored.
	Conditioned int
	Warnings    []string

	spec   *specs.Spec
	model  *specs.Model
	weight int       // the column of counts, or -1
	found  []setting // what the data settled, for the fitted spec
	tables int       // how many trellis weights, and leading statistics, the latents' tables take

	mutex     sync.Mutex
	trellises map[int]*Trellis // by depth
}

// Engine is a way of passing messages.
type Engine int

// The engines.
const (
	IndependentRows Engine = iota
	DiscreteChain
	LinearGaussian
)

// Span is the range From ≤ i < To.
type Span struct{ From, To int }

// Len returns the number of indices in the span.
func (s Span) Len() int { return s.To - s.From }

// In returns the part of values that a span covers.
func In[T any](values []T, s Span) []T { return values[s.From:s.To] }

// Parent is a latent, at the current row or the one before.
type Parent struct {
	Latent   int
	Previous bool
}

// Role is what a factor stands for.
type Role int

// The roles.
const (
	Observation Role = iota // an observed node
	Labels                  // a column of known states
	Switch                  // the chance of a latent's move, given the row's inputs
)

// Factor scores each row, for each joint state of its parents.
type Factor struct {
	Name    string // of its observed node, or of its latent
	Role    Role
	Family  string
	Parents []Parent
	States  int
	// Columns index Graph.Columns, in the order of an emissions.Block. The first Observed are scored.
	Columns  []int
	Observed int

	Emission               emissions.Emission
	Layout                 emissions.Layout
	Parameters, Statistics Span

	lagged []int // those of Columns that hold earlier rows
}

// At prepares the factor's density from the graph's parameter vector.
func (f *Factor) At(params []float64) (emissions.Density, error) {
	return f.Emission.At(In(params, f.Parameters))
}

// Unwritten returns the first parameter that lacks a value, or nil if the model needs no fit.
func (g *Graph) Unwritten() *Parameter {
	for _, p := range g.Parameters {
		for _, known := range In(g.Known, p.Span) {
			if !known {
				return p
			}
		}
	}
	return nil
}

// Parameter returns a node's parameter by name, or nil.
func (g *Graph) Parameter(node, name string) *Parameter {
	for _, p := range g.Parameters {
		if p.Node == node && p.Name == name {
			return p
		}
	}
	return nil
}

// Ergodic reports whether any stretch of a long sequence could pass for a whole one.
func (g *Graph) Ergodic() bool {
	for _, l := range g.Latents {
		if l.Ordered || l.Terminal != nil {
			return false
		}
	}
	return true
}
