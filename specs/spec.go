// Package specs turns HCL into typed declarations, and declarations back into HCL.
//
// It knows the language's blocks, but no family and no parameter's shape: those belong to the
// compiler. Every declaration keeps its source range, so that the compiler can point at it.
package specs

import "github.com/hashicorp/hcl/v2"

// Format is the newest version of the fitted-model format that this release reads and writes.
const Format = 1

// Spec is one file, with its variables evaluated and its for_each expanded.
type Spec struct {
	Path   string
	Data   *Data // nil if there is no data block
	Models []*Model
	// Files holds the source, for excerpts in diagnostics.
	Files map[string]*hcl.File
	// Arrays lists the files that npy read.
	Arrays []string
}

// Data is a data block.
type Data struct {
	// Paths are files or globs, already joined to the spec's folder; "-" is standard input.
	Paths                            []string
	Sequence, Time, TimeFormat, Step string
	Weight, Encoding                 string
	// Decimal is the decimal mark, "." or ",", for files where it is ambiguous.
	Decimal string
	Missing []string // nil means the default spellings
	Range   hcl.Range
}

// Fit is a fit block. A nil field was not written.
type Fit struct {
	Restarts, MaxIterations *int
	Tolerance               *float64
	Accelerate              *bool
	Seed                    *uint64
}

// Model is a model block, or one variant of it.
type Model struct {
	Name     string // "hmm", or "hmm[2]" for a variant
	Fit      Fit    // its own fit block over the spec's
	Latents  []*Latent
	Observed []*Observed
	Result   *Result // nil unless a fit wrote this model
	Range    hcl.Range
}

// Result is a result block: what the fit that wrote a model reported.
type Result struct {
	LogLikelihood float64
	Observations  int
	Iterations    int
	Converged     bool
	// Trace is the log-likelihood by iteration, thinned to at most a hundred values.
	Trace []float64
}

// Latent is a latent block.
type Latent struct {
	Kind, Name string // Kind is "chain", "mixture" or "linear"
	Given      []Parent
	Duration   *Emission
	Body
}

// Observed is an observed block.
type Observed struct {
	Name     string
	Given    []Parent
	Emission *Emission
	Body
}

// Emission is an emission or a duration block.
type Emission struct {
	Family string
	Body
}

// Parent is latent.NAME or latent.NAME.previous, where NAME is a latent of the same model.
type Parent struct {
	Latent   string
	Previous bool
	Range    hcl.Range
}

// Body holds a block's attributes, other than given and fixed, in the order written.
type Body struct {
	Attributes []*Attribute
	Fixed      []Fixed
	Range      hcl.Range // of the block's header
}

// Fixed is one element of a fixed list, such as variances[1][0].
type Fixed struct {
	Name  string
	Index []int
	Range hcl.Range
}

// Attribute is a name and its evaluated value.
type Attribute struct {
	Name string
	// Value is an Array, a string, a bool, a []string or a map[string][]string.
	// An empty list is an empty []string, and a list that mixes numbers with text is all text.
	Value            any
	NameRange, Range hcl.Range
}

// Array is a number (with an empty Shape) or a rectangular nest of finite numbers, in row-major order.
type Array struct {
	Shape  []int
	Values []float64
}

// Get returns the attribute with that name, or nil.
func (b *Body) Get(name string) *Attribute {
	for _, attribute := range b.Attributes {
		if attribute.Name == name {
			return attribute
		}
	}
	return nil
}
