package inference

import (
	"fmt"
	"strings"

	"github.com/hmmrun/hmmrun/graph"
)

// notesOn says in words what is unusual about an optimum.
func notesOn(g *graph.Graph, c *Candidate) (notes []string) {
	for i, f := range g.Factors {
		var names [2][]string // of the genuine spikes, and of the others
		for _, spike := range c.Spikes {
			if spike.Factor == i && spike.Genuine {
				names[0] = append(names[0], stateName(g, f, spike.State))
			} else if spike.Factor == i {
				names[1] = append(names[1], stateName(g, f, spike.State))
			}
		}
		if names[0] != nil {
			notes = append(notes, fmt.Sprintf("%s is constant where %s, so its spread is at the floor that the data's resolution sets.",
				constantSubject(g, f), strings.Join(names[0], " and where ")))
		}
		if names[1] != nil {
			notes = append(notes, fmt.Sprintf("%q has collapsed on a few rows or one repeated value where %s, so the log-likelihood means little. "+
				"Look for an outlier, or try fewer states or another family.", f.Name, strings.Join(names[1], " and where ")))
		}
	}
	for _, idle := range idleStates(g, c) {
		switch l := g.Latents[idle.latent]; {
		case g.FreeParameters() == 0:
		case isEmpty(c.Visits[idle.latent], idle.state):
			notes = append(notes, fmt.Sprintf("No row has %s = %s.", l.Name, l.States[idle.state]))
		case idle.twin >= 0 && !l.Labelled:
			notes = append(notes, fmt.Sprintf("The states %s and %s of %q emit alike; fewer states may do.", l.States[idle.twin], l.States[idle.state], l.Name))
		}
	}
	return notes
}

func constantSubject(g *graph.Graph, f *graph.Factor) string {
	var names []string
	for _, column := range f.Columns {
		names = append(names, fmt.Sprintf("%q", g.Columns[column].Title()))
	}
	if len(names) == 1 {
		return names[0]
	}
	if len(names) > 6 {
		names = []string{fmt.Sprintf("the columns of %q", f.Name)}
	}
	return "One of " + strings.Join(names, ", ") + ", or a combination of them,"
}

func stateName(g *graph.Graph, f *graph.Factor, joint int) string {
	var parts []string
	for i, state := range parentStates(g, f, joint) {
		l := g.Latents[f.Parents[i].Latent]
		name := l.Name
		if f.Parents[i].Previous {
			name += ".previous"
		}
		parts = append(parts, name+" = "+l.States[state])
	}
	return strings.Join(parts, ", ")
}
