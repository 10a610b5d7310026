package uncertainty

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hmmrun/hmmrun/emissions"
	"github.com/hmmrun/hmmrun/graph"
)

// Each calls visit on every entry that is not Fixed, once for each pair in a covariance matrix.
func (e *Errors) Each(g *graph.Graph, visit func(name string, p *graph.Parameter, entry int)) {
	for _, p := range g.Parameters {
		if !slices.ContainsFunc(graph.In(e.Status, p.Span), func(s Status) bool { return s != Fixed }) {
			continue
		}
		for i, name := range entryNames(g, p) {
			if name != "" && e.Status[p.From+i] != Fixed {
				visit(name, p, p.From+i)
			}
		}
	}
}

// entryNames returns a name for each entry of a parameter, such as "sky.transition[hot][cold]".
// The mirrored half of a covariance matrix gets empty names.
func entryNames(g *graph.Graph, p *graph.Parameter) []string {
	names := []string{p.Node + "." + p.Title()}
	if p.Name == "covariances" && p.Width() == 1 {
		names[0] = p.Node + ".variances"
	}
	for axis, labels := range g.AxisNames(p) {
		input := p.Name == "coefficients" && axis == len(p.Shape)-1
		if len(labels) == 1 && axis >= len(p.Axes) && !input {
			continue
		}
		var longer []string
		for _, name := range names {
			for _, label := range labels {
				longer = append(longer, name+"["+label+"]")
			}
		}
		names = longer
	}
	for i := 0; i < len(names) && p.Constraint == emissions.Covariance; i++ {
		if row, column := place(p, p.From+i); column < row {
			names[i] = ""
		}
	}
	return names
}

// listNames names some entries, for a sentence.
func (e *Errors) listNames(g *graph.Graph, entries []int) string {
	const most = 8
	var names []string
	e.Each(g, func(name string, _ *graph.Parameter, entry int) {
		if slices.Contains(entries, entry) {
			names = append(names, name)
		}
	})
	if len(names) > most+1 {
		names = append(names[:most], fmt.Sprintf("%d more", len(names)-most))
	}
	if last := len(names) - 1; last > 0 {
		return strings.Join(names[:last], ", ") + " and " + names[last]
	}
	return names[0]
}
