package graph

import (
	"fmt"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/hmmrun/hmmrun/emissions"
	"github.com/hmmrun/hmmrun/specs"
)

// Limits on one model.
const (
	MaxStates     = 4096    // of one latent
	MaxJoint      = 1 << 16 // states of all latents together
	MaxEdges      = 1 << 24 // moves between joint states in one step
	MaxParameters = 1 << 25
	MaxLags       = 1000
	MaxDepth      = 1 << 13 // rows in one stay that has a duration
)

// Families finds an emission family by name.
type Families interface {
	Family(name string) (emissions.Family, error)
}

type compiler struct {
	graph    *Graph
	families Families
	schema   Schema
	diags    hcl.Diagnostics
}

// Compile lowers one model of a spec. With a nil schema it checks all that can be checked with
// no data, and the graph's Wants say what to read; the graph is then fit for use only if
// nothing is Unwritten.
func Compile(spec *specs.Spec, model *specs.Model, families Families, schema Schema) (*Graph, error) {
	g := &Graph{Name: model.Name, spec: spec, model: model, weight: -1, trellises: map[int]*Trellis{}}
	c := &compiler{graph: g, families: families, schema: schema}
	stages := []func(){c.discreteNodes, c.plan, c.checkLatents}
	if slices.ContainsFunc(model.Latents, func(l *specs.Latent) bool { return l.Kind == "linear" }) {
		stages = []func(){c.linearNodes}
	}
	for _, stage := range append(stages, c.checkColumns, c.weights) {
		if stage(); c.diags.HasErrors() {
			return nil, spec.Error(c.diags)
		}
	}
	return g, nil
}

func (c *compiler) fail(at hcl.Range, summary, format string, args ...any) {
	c.diags = append(c.diags, &hcl.Diagnostic{
		Severity: hcl.DiagError, Summary: summary, Detail: fmt.Sprintf(format, args...), Subject: &at,
	})
}

// discreteNodes declares every latent's states before any table, whose shape may depend on them all.
func (c *compiler) discreteNodes() {
	g := c.graph
	var blocks []*block
	for _, declared := range g.model.Latents {
		b := c.block(declared.Name, &declared.Body)
		blocks = append(blocks, b)
		g.Latents = append(g.Latents, b.latent(declared))
	}
	if c.diags.HasErrors() {
		return
	}
	for i, b := range blocks {
		b.law(i, g.model.Latents[i])
	}
	for _, declared := range g.model.Observed {
		c.observed(declared)
	}
	if !slices.ContainsFunc(g.Factors, func(f *Factor) bool { return f.Observed > 0 }) && !c.diags.HasErrors() {
		c.fail(g.model.Range, "Nothing is observed", "A model needs an observed block, or a latent with labels.")
	}
}

func (c *compiler) weights() {
	if data := c.graph.spec.Data; data != nil && data.Weight != "" {
		c.graph.weight = c.column(Column{Name: data.Weight})
	}
}

func (c *compiler) parents(declared []specs.Parent) []Parent {
	var parents []Parent
	for _, parent := range declared {
		index := slices.IndexFunc(c.graph.Latents, func(l *Latent) bool { return l.Name == parent.Latent })
		next := Parent{Latent: index, Previous: parent.Previous}
		if slices.Contains(parents, next) {
			c.fail(parent.Range, "Repeated parent", "given lists this parent twice.")
		}
		parents = append(parents, next)
	}
	return parents
}

// axes returns the latent and the number of states of each parent.
func (g *Graph) axes(parents []Parent) (axes, shape []int) {
	for _, parent := range parents {
		axes = append(axes, parent.Latent)
		shape = append(shape, len(g.Latents[parent.Latent].States))
	}
	return axes, shape
}

// plan picks the engine, lays out the statistics, and checks that the trellis can be built.
func (c *compiler) plan() {
	g := c.graph
	g.tables = 1 // weight 0 is the constant one
	for _, l := range g.Latents {
		l.placeTables(&g.tables)
		if l.Chain {
			g.Engine = DiscreteChain
		}
	}
	g.Statistics = g.tables
	for _, f := range g.maximized() {
		f.Statistics = Span{g.Statistics, g.Statistics + f.Layout.Statistics}
		g.Statistics = f.Statistics.To
	}
	if c.planMoves(); c.diags.HasErrors() {
		return
	}
	if _, err := g.Trellis(1); err != nil {
		c.fail(g.model.Latents[len(g.Latents)-1].Range, "Model too large", "%v.", err)
	}
}

// planMoves orders the latents within a step. A latent moves after those whose current state it
// is given, and where possible before those whose previous state it is given, which then need
// not be remembered.
func (c *compiler) planMoves() {
	g := c.graph
	moved := make([]bool, len(g.Latents))
	for turn := range g.Latents {
		next := -1
		for i, l := range g.Latents {
			waits := slices.ContainsFunc(l.Given, func(p Parent) bool { return !p.Previous && !moved[p.Latent] })
			if !moved[i] && !waits && (next < 0 || g.awaited(next, moved)) {
				next = i
			}
		}
		if next < 0 {
			c.fail(g.model.Latents[slices.Index(moved, false)].Range, "No exact plan",
				"These chains are given each other's current state, in a circle. Give one of them latent.NAME.previous instead.")
			return
		}
		moved[next], g.Latents[next].turn = true, turn
	}
	for i, l := range g.Latents {
		if l.Mealy && (len(l.Given) > 0 || l.Duration != nil) {
			c.fail(g.model.Latents[i].Range, "No exact plan",
				"An observed node is given the previous state of %q, so that chain makes a move before the first row. "+
					"That move is undefined for a chain with given or a duration.", l.Name)
		}
	}
}

// awaited reports whether a latent that has yet to move is given this one's previous state.
func (g *Graph) awaited(latent int, moved []bool) bool {
	for i, l := range g.Latents {
		if !moved[i] && slices.Contains(l.Given, Parent{latent, true}) {
			return true
		}
	}
	return false
}
