package graph

import (
	"slices"

	"github.com/hmmrun/hmmrun/specs"
)

// setting is an attribute that a fitted spec must state, so that other data cannot change it.
type setting struct {
	body  *specs.Body
	name  string
	value any
}

func (b *block) settle(name string, value any) {
	b.graph.found = append(b.graph.found, setting{b.body, name, value})
}

// Export returns the graph's model with every parameter written.
func (g *Graph) Export(params []float64) *specs.Model {
	settings := slices.Clone(g.found)
	for _, p := range g.Parameters {
		settings = append(settings, setting{p.body, p.Name, specs.Array{Shape: p.Shape, Values: In(params, p.Span)}})
	}
	fill := func(body *specs.Body) specs.Body {
		filled := *body
		filled.Attributes = slices.Clone(body.Attributes)
		for _, s := range settings {
			if s.body != body {
				continue
			}
			attribute := &specs.Attribute{Name: s.name, Value: s.value, NameRange: body.Range, Range: body.Range}
			if i := slices.Index(filled.Attributes, body.Get(s.name)); i >= 0 {
				filled.Attributes[i] = attribute
			} else {
				filled.Attributes = append(filled.Attributes, attribute)
			}
		}
		return filled
	}
	emission := func(e *specs.Emission) *specs.Emission {
		if e == nil {
			return nil
		}
		return &specs.Emission{Family: e.Family, Body: fill(&e.Body)}
	}
	model := &specs.Model{Name: g.model.Name, Fit: g.model.Fit, Range: g.model.Range}
	for _, l := range g.model.Latents {
		model.Latents = append(model.Latents, &specs.Latent{
			Kind: l.Kind, Name: l.Name, Given: l.Given, Duration: emission(l.Duration), Body: fill(&l.Body),
		})
	}
	for _, o := range g.model.Observed {
		model.Observed = append(model.Observed, &specs.Observed{Name: o.Name, Given: o.Given, Emission: emission(o.Emission), Body: fill(&o.Body)})
	}
	return model
}
