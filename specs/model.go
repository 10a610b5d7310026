package specs

import (
	"maps"
	"math"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

var (
	modelSchema = schema{[]string{"for_each"}, []hcl.BlockHeaderSchema{
		{Type: "fit"}, {Type: "result"},
		{Type: "latent", LabelNames: []string{"kind", "name"}},
		{Type: "observed", LabelNames: []string{"name"}},
	}}
	latentSchema   = schema{blocks: []hcl.BlockHeaderSchema{{Type: "duration", LabelNames: []string{"family"}}}}
	observedSchema = schema{blocks: []hcl.BlockHeaderSchema{{Type: "emission", LabelNames: []string{"family"}}}}
	latentKinds    = []string{"chain", "mixture", "linear"}
)

func (d *decoder) decodeModel(block *hcl.Block, name string, fit Fit) *Model {
	c := d.content(block.Body, modelSchema)
	model := &Model{
		Name:   name,
		Fit:    d.decodeFit(d.single(c, "fit"), fit),
		Result: d.decodeResult(d.single(c, "result")),
		Range:  block.DefRange,
	}
	if !hasBlock(block, "latent") {
		d.fail(block.DefRange, "No latent", `A model needs at least one block such as latent "chain" "state" { ... }.`)
	}
	names := map[string]hcl.Range{}
	latents := map[string]string{} // by the normal form that references have
	for _, latent := range c.blocks["latent"] {
		d.declare(names, latent.Labels[1], latent.LabelRanges[1])
		latents[cty.NormalizeString(latent.Labels[1])] = latent.Labels[1]
	}
	for _, latent := range c.blocks["latent"] {
		model.Latents = append(model.Latents, d.decodeLatent(latent, latents))
	}
	for _, observed := range c.blocks["observed"] {
		d.declare(names, observed.Labels[0], observed.LabelRanges[0])
		model.Observed = append(model.Observed, d.decodeObserved(observed, latents))
	}
	return model
}

// hasBlock also counts a block with the wrong labels, which has an error of its own.
func hasBlock(parent *hcl.Block, blockType string) bool {
	return slices.ContainsFunc(parent.Body.(*hclsyntax.Body).Blocks, func(b *hclsyntax.Block) bool { return b.Type == blockType })
}

func (d *decoder) decodeLatent(block *hcl.Block, latents map[string]string) *Latent {
	kind := block.Labels[0]
	if !slices.Contains(latentKinds, kind) {
		d.fail(block.LabelRanges[0], "Unknown kind of latent", `A latent is a "chain", a "mixture" or "linear", not %q.%s`, kind, Suggest(kind, latentKinds))
	}
	c := d.content(block.Body, latentSchema)
	return &Latent{
		Kind: kind, Name: block.Labels[1],
		Given:    d.decodeGiven(c.attributes["given"], latents),
		Body:     d.decodeBody(block, c),
		Duration: d.decodeEmission(d.single(c, "duration")),
	}
}

func (d *decoder) decodeObserved(block *hcl.Block, latents map[string]string) *Observed {
	c := d.content(block.Body, observedSchema)
	if !hasBlock(block, "emission") {
		d.fail(block.DefRange, "No emission", `An observed block needs one block such as emission "gaussian" {}.`)
	}
	return &Observed{
		Name:     block.Labels[0],
		Given:    d.decodeGiven(c.attributes["given"], latents),
		Body:     d.decodeBody(block, c),
		Emission: d.decodeEmission(d.single(c, "emission")),
	}
}

func (d *decoder) decodeEmission(block *hcl.Block) *Emission {
	if block == nil {
		return nil
	}
	c := d.content(block.Body, schema{})
	if given := c.attributes["given"]; given != nil {
		d.fail(given.NameRange, "Unsupported argument", "given belongs in the block around this one.")
	}
	return &Emission{Family: block.Labels[0], Body: d.decodeBody(block, c)}
}

func (d *decoder) decodeBody(block *hcl.Block, c *content) Body {
	body := Body{Range: block.DefRange}
	if !d.spend(block.DefRange, declarationWork*(1+len(c.ordered))) {
		return body
	}
	for _, a := range c.ordered {
		switch a.Name {
		case "given":
		case "fixed":
			body.Fixed = d.decodeFixed(a)
		default:
			if value := d.value(a); value != nil {
				body.Attributes = append(body.Attributes, &Attribute{Name: a.Name, Value: value, NameRange: a.NameRange, Range: a.Expr.Range()})
			}
		}
	}
	return body
}

// references calls read on each reference in a list, or on one written without brackets.
func (d *decoder) references(a *hcl.Attribute, wanted string, read func(hcl.Traversal) bool) {
	if a == nil {
		return
	}
	elements, diags := hcl.ExprList(a.Expr)
	if diags.HasErrors() {
		elements = []hcl.Expression{a.Expr}
	}
	for _, element := range elements {
		if !d.spend(element.Range(), declarationWork+element.Range().End.Byte-element.Range().Start.Byte) {
			return
		}
		if traversal, diags := hcl.AbsTraversalForExpr(element); diags.HasErrors() || !read(traversal) {
			d.fail(element.Range(), "Invalid "+a.Name, "%s must list %s, without quotes.", a.Name, wanted)
		}
	}
}

func (d *decoder) decodeGiven(a *hcl.Attribute, latents map[string]string) (given []Parent) {
	seen := map[Parent]bool{}
	d.references(a, "references such as latent.NAME or latent.NAME.previous", func(t hcl.Traversal) bool {
		if t.RootName() != "latent" || len(t) < 2 || len(t) > 3 || len(t) == 3 && stepName(t[2]) != "previous" {
			return false
		}
		name := cty.NormalizeString(stepName(t[1]))
		parent := Parent{Latent: latents[name], Previous: len(t) == 3}
		if parent.Latent == "" {
			d.fail(t.SourceRange(), "Unknown latent", "This model has no latent named %q.%s",
				name, Suggest(name, slices.Sorted(maps.Keys(latents))))
		} else if seen[parent] {
			d.fail(t.SourceRange(), "Invalid given", "given lists this latent twice.")
		}
		seen[parent] = true
		parent.Range = t.SourceRange()
		given = append(given, parent)
		return true
	})
	return given
}

// stepName returns the name in .name or ["name"], or else "".
func stepName(step hcl.Traverser) string {
	switch step := step.(type) {
	case hcl.TraverseAttr:
		return step.Name
	case hcl.TraverseIndex:
		if step.Key.Type() == cty.String {
			return step.Key.AsString()
		}
	}
	return ""
}

func (d *decoder) decodeFixed(a *hcl.Attribute) (list []Fixed) {
	d.references(a, "parameters or their parts, such as transition or means[0]", func(t hcl.Traversal) bool {
		fixed := Fixed{Name: t.RootName(), Range: t.SourceRange()}
		for _, step := range t[1:] {
			index, ok := step.(hcl.TraverseIndex)
			if !ok || index.Key.Type() != cty.Number || !index.Key.AsBigFloat().IsInt() {
				return false
			}
			i, _ := index.Key.AsBigFloat().Int64()
			fixed.Index = append(fixed.Index, int(min(i, math.MaxInt32)))
		}
		list = append(list, fixed)
		return true
	})
	return list
}
