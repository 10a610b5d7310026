package specs

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"path/filepath"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

var (
	specSchema = schema{[]string{"format"}, []hcl.BlockHeaderSchema{
		{Type: "data"}, {Type: "fit"},
		{Type: "variable", LabelNames: []string{"name"}},
		{Type: "model", LabelNames: []string{"name"}},
	}}
	dataSchema   = schema{attributes: []string{"path", "sequence", "time", "time_format", "step", "weight", "encoding", "decimal", "missing"}}
	fitSchema    = schema{attributes: []string{"restarts", "max_iterations", "tolerance", "accelerate", "seed"}}
	resultSchema = schema{attributes: []string{"log_likelihood", "observations", "iterations", "converged", "trace"}}
)

// largestCount is the largest int that a spec's numbers hold exactly.
const largestCount = min(1<<53, math.MaxInt)

func (d *decoder) decodeSpec(body *hclsyntax.Body, vars map[string]string) {
	if format := body.Attributes["format"]; format != nil {
		d.checkFormat(format.AsHCLAttribute())
	}
	c := d.content(body, specSchema)
	d.decodeVariables(c.blocks["variable"], vars)
	if block := d.single(c, "data"); block != nil {
		d.spec.Data = d.decodeData(block)
	}
	fit := d.decodeFit(d.single(c, "fit"), Fit{})
	names := map[string]hcl.Range{}
	for _, block := range c.blocks["model"] {
		d.decodeVariants(block, fit, names)
	}
	if len(body.Blocks) == 0 || len(d.spec.Models) == 0 && len(d.diags) == 0 {
		d.fail(startOf(d.spec.Path), "No model", `A spec needs at least one block such as model "name" { ... }.`)
	}
}

// checkFormat comes first, because what a newer format holds would only give misleading errors.
func (d *decoder) checkFormat(a *hcl.Attribute) {
	if format := orZero(typed(d, a, "a whole number from 1 up", asCount(1, largestCount))); format > Format {
		d.refuse(a.Range, "Unsupported format",
			"This file has format %d, and this release of hmmrun reads up to format %d. Install a newer release.", format, Format)
	}
}

type textField struct {
	name string
	text *string
}

func (data *Data) textFields() []textField {
	return []textField{
		{"sequence", &data.Sequence}, {"time", &data.Time}, {"time_format", &data.TimeFormat}, {"step", &data.Step},
		{"weight", &data.Weight}, {"encoding", &data.Encoding}, {"decimal", &data.Decimal},
	}
}

func (d *decoder) decodeData(block *hcl.Block) *Data {
	attributes := d.content(block.Body, dataSchema).attributes
	data := &Data{Range: block.DefRange}
	for _, field := range data.textFields() {
		*field.text = orZero(typed(d, attributes[field.name], "text in quotes", asText))
	}
	if !slices.Contains([]string{"", ".", ","}, data.Decimal) {
		d.invalid(attributes["decimal"], `"." or ","`)
	}
	data.Missing = orZero(typed(d, attributes["missing"], `a list of spellings, such as ["NA", "-999"]`, asTexts))
	paths := typed(d, attributes["path"], "a file's name, a glob, or a list of them", func(value any) ([]string, bool) {
		paths, ok := asTexts(value)
		return paths, ok && len(paths) > 0 && !slices.Contains(paths, "")
	})
	for _, path := range orZero(paths) {
		if d.spend(attributes["path"].Range, pathWork) {
			data.Paths = append(data.Paths, joinPattern(filepath.Dir(d.spec.Path), path))
		}
	}
	return data
}

// decodeFit returns a fit block's settings over those of outer.
func (d *decoder) decodeFit(block *hcl.Block, outer Fit) Fit {
	if block == nil {
		return outer
	}
	attributes := d.content(block.Body, fitSchema).attributes
	count := func(name string, least, most int) *int {
		return typed(d, attributes[name], fmt.Sprintf("a whole number from %d to %d", least, most), asCount(least, most))
	}
	tolerance := typed(d, attributes["tolerance"], "a number, zero or more", func(value any) (float64, bool) {
		x, ok := asNumber(value)
		return x, ok && x >= 0
	})
	return Fit{
		Restarts:      cmp.Or(count("restarts", 1, 1_000_000), outer.Restarts),
		MaxIterations: cmp.Or(count("max_iterations", 0, 1_000_000_000), outer.MaxIterations),
		Tolerance:     cmp.Or(tolerance, outer.Tolerance),
		Accelerate:    cmp.Or(typed(d, attributes["accelerate"], "true or false", as[bool]), outer.Accelerate),
		Seed:          cmp.Or(d.decodeSeed(attributes["seed"]), outer.Seed),
	}
}

// decodeSeed avoids float64, which would round a seed of more than 53 bits.
func (d *decoder) decodeSeed(a *hcl.Attribute) *uint64 {
	if a == nil {
		return nil
	}
	value := d.evaluate(a.Expr)
	if !value.IsKnown() || value.IsNull() {
		return nil
	}
	if value.Type() == cty.Number {
		if seed, accuracy := value.AsBigFloat().Uint64(); accuracy == big.Exact && value.AsBigFloat().IsInt() {
			return &seed
		}
	}
	d.invalid(a, "a whole number from 0 to 2^64 - 1")
	return nil
}

func (d *decoder) decodeResult(block *hcl.Block) *Result {
	if block == nil {
		return nil
	}
	attributes := d.content(block.Body, resultSchema).attributes
	if attributes["log_likelihood"] == nil {
		d.fail(block.DefRange, "Missing log_likelihood", "A result block needs a log_likelihood. The whole block may be deleted.")
	}
	const count = "a whole number, zero or more"
	return &Result{
		LogLikelihood: orZero(typed(d, attributes["log_likelihood"], "a number", asNumber)),
		Observations:  orZero(typed(d, attributes["observations"], count, asCount(0, largestCount))),
		Iterations:    orZero(typed(d, attributes["iterations"], count, asCount(0, largestCount))),
		Converged:     orZero(typed(d, attributes["converged"], "true or false", as[bool])),
		Trace: orZero(typed(d, attributes["trace"], "a list of numbers", func(value any) ([]float64, bool) {
			array, ok := value.(Array)
			return array.Values, ok && len(array.Shape) == 1
		})),
	}
}
