package diagram

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/internal/words"
)

// variable is one of a model's variables at one row: a latent, an observed node or some inputs.
type variable struct {
	name    string
	details []string
	kind    kind
	parents []link
	factor  *graph.Factor // of an observed node
	latent  *graph.Latent
}

type kind int

const (
	input kind = iota
	hidden
	observed
)

// link is a parent, some rows back.
type link struct {
	*variable
	lag int
}

// network is the Bayesian network of one row, which the plate, unfolded and plan views all draw.
type network []*variable

func (d *Diagram) network(g *graph.Graph, most limits) (variables network) {
	for _, l := range g.Latents {
		variables = append(variables, &variable{name: l.Name, details: describe(l), kind: hidden, latent: l})
	}
	linksTo := func(parents []graph.Parent) (links []link) {
		for _, parent := range parents {
			if links = append(links, link{variables[parent.Latent], 0}); parent.Previous {
				links[len(links)-1].lag = 1
			}
		}
		return links
	}
	for i, l := range g.Latents {
		v := variables[i]
		if v.parents = linksTo(l.Given); l.Chain {
			v.parents = append(v.parents, link{v, 1})
		}
		if l.Switch != nil {
			variables.regress(g, v, l.Switch.Columns)
		}
	}
	for _, f := range g.Factors {
		if f.Role != graph.Observation {
			continue
		}
		v := &variable{name: f.Name, details: []string{f.Family}, kind: observed, parents: linksTo(f.Parents), factor: f}
		if columns := columnNames(g, f.Columns[:f.Observed]); !slices.Equal(columns, []string{f.Name}) {
			v.details = append(v.details, listed(columns))
		}
		variables = append(variables, v)
		variables.regress(g, v, f.Columns[f.Observed:])
	}
	return d.trim(variables, most.nodes)
}

// regress gives a variable its inputs and its own earlier values as parents.
func (n *network) regress(g *graph.Graph, v *variable, columns []int) {
	var inputs []int
	for _, column := range columns {
		if lag := g.Columns[column].Lag; lag == 0 {
			inputs = append(inputs, column)
		} else if !slices.Contains(v.parents, link{v, lag}) {
			v.parents = append(v.parents, link{v, lag})
		}
	}
	if inputs == nil {
		return
	}
	name := listed(columnNames(g, inputs))
	i := slices.IndexFunc(*n, func(other *variable) bool { return other.kind == input && other.name == name })
	if i < 0 {
		i, *n = len(*n), append(*n, &variable{name: name, details: []string{"input"}, kind: input})
	}
	v.parents = append(v.parents, link{(*n)[i], 0})
}

// trim keeps the first few variables of each kind.
func (d *Diagram) trim(all network, most int) (kept network) {
	for k, noun := range []string{"sets of inputs", "latents", "observed nodes"} {
		own := all.of(kind(k))
		if len(own) > most {
			d.note("Only the first %d of %d %s are drawn; the DOT format has them all.", most, len(own), noun)
		}
		kept = append(kept, own[:min(len(own), most)]...)
	}
	for _, v := range kept {
		v.parents = slices.DeleteFunc(v.parents, func(parent link) bool { return !slices.Contains(kept, parent.variable) })
	}
	return kept
}

func (n network) of(k kind) network {
	return slices.DeleteFunc(slices.Clone(n), func(v *variable) bool { return v.kind != k })
}

func describe(l *graph.Latent) []string {
	details := []string{words.Count(len(l.States), "state")}
	switch {
	case l.States == nil:
		details[0] = "linear, " + words.Count(l.Dimension, "dimension")
	case l.StatesFromData():
		details[0] = "a state for each label"
	case l.Labelled:
		details[0] += ", labelled"
	}
	if l.Duration != nil {
		details = append(details, l.Duration.Family+" stays")
	}
	return details
}

func columnNames(g *graph.Graph, columns []int) (names []string) {
	for _, column := range columns {
		names = append(names, g.Columns[column].Name)
	}
	return slices.Compact(names)
}

func listed(names []string) string {
	if len(names) > 3 {
		return fmt.Sprintf("%s and %d more", names[0], len(names)-1)
	}
	return strings.Join(names, ", ")
}

// draw adds a variable's node, shaded if the data gives its value.
func (p *panel) draw(v *variable, lines ...string) *node {
	switch {
	case v.kind == input:
		return p.add(square, shaded, lines...)
	case v.kind == observed || v.latent.Labelled:
		return p.add(round, shaded, lines...)
	}
	return p.add(round, paper, lines...)
}

const rowHeight = 120

// slice draws the variables of one row of data around x = 0: inputs on top, then a line for each
// latent, so that time edges run clear, and then the observed nodes. It returns the width.
func (p *panel) slice(n network, lines func(*variable) []string) (nodes map[*variable]*node, width float64) {
	nodes = map[*variable]*node{}
	latents := len(n.of(hidden))
	for k, line := range []int{-1, 0, latents} {
		var own []*node
		for _, v := range n.of(kind(k)) {
			nodes[v] = p.draw(v, lines(v)...)
			own = append(own, nodes[v])
		}
		width = max(width, spread(own, complex(0, float64(line*rowHeight)), 24))
		for i := 0; kind(k) == hidden && i < latents; i++ {
			own[i].at += complex(0, float64(i*rowHeight))
		}
	}
	return nodes, width
}

func (v *variable) dependsOn(parent *variable) bool {
	return slices.ContainsFunc(v.parents, func(l link) bool { return l.variable == parent })
}

func (v *variable) lines() []string { return append([]string{v.name}, v.details...) }
