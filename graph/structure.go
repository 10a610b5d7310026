package graph

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
)

// where returns the header of the latent or observed block with that name.
func (c *compiler) where(node string) hcl.Range {
	for _, l := range c.graph.model.Latents {
		if l.Name == node {
			return l.Range
		}
	}
	for _, o := range c.graph.model.Observed {
		if o.Name == node {
			return o.Range
		}
	}
	return c.graph.model.Range
}

// checkColumns reports a column that is modelled twice, or that is an input to its own cause.
// Either would make the product of the factors no likelihood.
func (c *compiler) checkColumns() {
	g := c.graph
	makers := map[string]string{} // from a column to the node that models it
	for _, f := range g.Factors {
		for _, column := range f.Columns[:f.Observed] {
			name := g.Columns[column].Name
			if other, found := makers[name]; found {
				c.fail(c.where(f.Name), "Column modelled twice", "%q and %q both model the column %q, which would count it twice.", other, f.Name, name)
			}
			makers[name] = f.Name
		}
	}
	causes := g.causes(makers)
	for _, f := range g.Factors {
		for _, index := range f.Columns {
			column := g.Columns[index]
			if maker, found := makers[column.Name]; found && column.Input && dependsOn(maker, f.Name, causes, map[string]bool{}) {
				c.fail(c.where(f.Name), "Circular input", "The column %q is an input of %q, but the model explains it by %q in the same row. "+
					"Use a column that holds the row before's value.", column.Name, f.Name, f.Name)
			}
		}
	}
}

// causes maps each node to those that it depends on within one row.
func (g *Graph) causes(makers map[string]string) map[string][]string {
	causes := map[string][]string{}
	add := func(node string, parents []Parent) {
		for _, parent := range parents {
			if !parent.Previous {
				causes[node] = append(causes[node], g.Latents[parent.Latent].Name)
			}
		}
	}
	for _, l := range g.Latents {
		add(l.Name, l.Given)
	}
	for _, f := range g.Factors {
		add(f.Name, f.Parents)
		for _, index := range f.Columns {
			if maker, found := makers[g.Columns[index].Name]; found && g.Columns[index].Input {
				causes[f.Name] = append(causes[f.Name], maker)
			}
		}
	}
	return causes
}

func dependsOn(node, cause string, causes map[string][]string, seen map[string]bool) bool {
	if node == cause || seen[node] {
		return node == cause
	}
	seen[node] = true
	return slices.ContainsFunc(causes[node], func(next string) bool { return dependsOn(next, cause, causes, seen) })
}

// checkLatents reports a latent with parameters to learn that no data bears on, as where given was left out.
func (c *compiler) checkLatents() {
	g := c.graph
	used := make([]bool, len(g.Latents))
	use := func(parents []Parent) {
		for _, parent := range parents {
			used[parent.Latent] = true
		}
	}
	for _, l := range g.Latents {
		use(l.Given)
	}
	for _, f := range g.Factors {
		if f.Role != Switch {
			use(f.Parents)
		}
	}
	for i, l := range g.Latents {
		if !used[i] && l.Terminal == nil && slices.Contains(In(g.Known, l.table().Span), false) {
			c.fail(c.where(l.Name), "Unused latent", "Nothing depends on %q, so it cannot be learned. Add given = [latent.%s] to an observed block.", l.Name, l.Name)
		}
	}
}
