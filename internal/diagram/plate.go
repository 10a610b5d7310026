package diagram

import (
	"fmt"
	"slices"

	"github.com/hmmrun/hmmrun/graph"
)

const shadingNote = "Shaded nodes are in the data, and white ones are hidden."

// plate draws one row's variables in a plate, with their parameters outside it.
func plate(g *graph.Graph, most limits) *Diagram {
	d, p := &Diagram{title: g.Name + ": plate notation"}, &panel{}
	d.panels = []*panel{p}
	d.note(shadingNote + " What is in a box repeats.")
	variables := d.network(g, most)
	nodes, width := p.slice(variables, (*variable).lines)
	p.plates = []frame{{"rows t = 1 … T", slices.Clone(p.nodes)}}
	if g.Engine != graph.IndependentRows {
		p.plates = append(p.plates, frame{label: "sequences"})
	}
	var below []*node
	for _, v := range variables {
		p.linkAcrossRows(v, nodes)
		names := parameterNames(g, v)
		if names == nil {
			continue
		}
		parameters := p.add(bare, "", append([]string{"parameters"}, names...)...)
		p.join(parameters, nodes[v]).color = muted
		if v.kind == observed {
			below = append(below, parameters)
			parameters.at = nodes[v].at + complex(0, 140+imag(parameters.size)/2)
		} else {
			parameters.at = complex(-width/2-70-real(parameters.size)/2, imag(nodes[v].at))
		}
	}
	for i := 1; i < len(below); i++ { // push apart those that are wider than their nodes
		below[i].at += complex(max(real(below[i-1].box().to)-real(below[i].box().from), 0), 0)
	}
	return d
}

// linkAcrossRows draws a variable's parents within one slice, with a dashed edge for earlier rows.
func (p *panel) linkAcrossRows(v *variable, nodes map[*variable]*node) {
	var loop *edge
	for _, parent := range v.parents {
		if parent.variable == v && loop != nil {
			loop.label = fmt.Sprintf("t−1 … t−%d", parent.lag)
			continue
		}
		e := p.join(nodes[parent.variable], nodes[v])
		if parent.lag > 0 {
			e.dashed, e.label, e.side = true, "t−1", unit(1-0.8i)
		}
		if parent.variable == v {
			if loop = e; v.kind == observed { // arrows arrive from above
				e.side = unit(1 + 1i)
			}
		} else if parent.lag > 0 && (slices.Contains(v.parents, link{parent.variable, 0}) || parent.dependsOn(v)) {
			e.bend = 22 // another edge joins these two
		}
	}
}

func parameterNames(g *graph.Graph, v *variable) (names []string) {
	for _, p := range g.Parameters {
		own := v.latent != nil && p.Node == v.name
		if v.factor != nil {
			own = p.From >= v.factor.Parameters.From && p.From < v.factor.Parameters.To
		}
		if own {
			names = append(names, p.Title())
		}
	}
	return names
}

// unfolded draws the variables of three rows in a line.
func unfolded(g *graph.Graph, most limits) *Diagram {
	d, p := &Diagram{title: g.Name + ": unfolded in time"}, &panel{level: true}
	d.panels = []*panel{p}
	d.note(shadingNote)
	most.nodes /= 2
	variables := d.network(g, most)
	var rows []map[*variable]*node
	for t, when := range []string{"t−1", "t", "t+1"} {
		nodes, width := p.slice(variables, func(v *variable) []string { return []string{v.name, when} })
		for _, n := range nodes {
			n.at += complex(float64(t)*(width+70), 0)
		}
		rows = append(rows, nodes)
		for _, v := range variables {
			for _, parent := range v.parents {
				if parent.lag <= t {
					p.join(rows[t-parent.lag][parent.variable], nodes[v])
				}
			}
		}
	}
	p.continueChains(variables, rows[0], rows[2])
	if g.Conditioned > 2 {
		d.note("Lags reach %d rows back; the first two are drawn.", g.Conditioned)
	}
	if g.Engine == graph.IndependentRows && g.Conditioned == 0 {
		d.note("No arrow joins one row to the next: the rows are independent.")
	}
	for _, l := range g.Latents {
		if l.Duration != nil {
			d.note("%s also remembers how long its stay has lasted.", l.Name)
		}
	}
	return d
}

// continueChains shows that each chain comes from earlier rows and goes on to later ones.
func (p *panel) continueChains(variables network, first, last map[*variable]*node) {
	for _, v := range variables.of(hidden) {
		if slices.Contains(v.parents, link{v, 1}) {
			before, after := p.add(bare, "", "…"), p.add(bare, "", "…")
			reach := complex(real(first[v].size)/2+60, 0)
			before.at, after.at = first[v].at-reach, last[v].at+reach
			p.join(before, first[v])
			p.join(last[v], after)
		}
	}
}
