package graph

import (
	"math"
	"slices"

	"github.com/hmmrun/hmmrun/emissions"
	"github.com/hmmrun/hmmrun/specs"
)

// Parameter is a named array within the graph's parameter vector.
type Parameter struct {
	Node, Name string
	Span
	Shape []int
	// Axes holds, for each leading index, the latent whose states it runs over, or -1.
	Axes       []int
	Constraint emissions.Constraint
	Units      []float64
	Smoothing  float64
	// Rest, if set, holds what each row of a Simplex leaves over.
	Rest *Parameter
	// Of is "duration" for the parameters of a latent's duration block.
	Of string

	body *specs.Body
	idle int // how many of the last entries have no bearing on the likelihood
}

// Groups calls visit on each run of entries that one constraint binds: a row of a Simplex,
// a matrix of a Covariance, or else a single entry.
func (p *Parameter) Groups(visit func(index int, group Span)) {
	size := 1
	switch p.Constraint {
	case emissions.Simplex:
		size = p.Width()
	case emissions.Covariance:
		size = p.Width() * p.Width()
	}
	for i := range p.Len() / size {
		visit(i, Span{p.From + i*size, p.From + (i+1)*size})
	}
}

// Width returns the length of the last axis.
func (p *Parameter) Width() int {
	if len(p.Shape) == 0 {
		return 1
	}
	return p.Shape[len(p.Shape)-1]
}

// Total returns what a row of a Simplex sums to.
func (p *Parameter) Total(params []float64, row int) float64 {
	if p.Rest == nil {
		return 1
	}
	return 1 - params[p.Rest.From+row%p.Rest.Len()]
}

// FreeParameters counts the numbers that a fit chooses.
func (g *Graph) FreeParameters() int {
	count := 0
	for _, p := range g.Parameters {
		symmetric := p.Constraint == emissions.Covariance
		p.Groups(func(_ int, group Span) {
			if group.From >= p.To-p.idle {
				return
			}
			free := 0
			for i, held := range In(g.Held, group) {
				if !held && (!symmetric || i%p.Width() <= i/p.Width()) {
					free++
				}
			}
			if p.Constraint == emissions.Simplex {
				free = max(free-1, 0)
			}
			count += free
		})
	}
	return count
}

// LogPrior returns the term that smoothing adds to the log-likelihood in what EM maximises.
func (g *Graph) LogPrior(params []float64) (sum float64) {
	for _, p := range g.Parameters {
		for i := p.From; i < p.To && p.Smoothing > 0; i++ {
			if !g.Held[i] {
				sum += p.Smoothing * math.Log(params[i])
			}
		}
	}
	return sum
}

// Permute returns params with a latent's states renumbered, so that new state i is old state
// order[i]. It returns nil if anything written tells those states apart.
func (g *Graph) Permute(params []float64, latent int, order []int) []float64 {
	if g.Latents[latent].Labelled {
		return nil
	}
	permuted := slices.Clone(params)
	for _, p := range g.Parameters {
		for i := p.From; i < p.To; i++ {
			old := p.before(i, latent, order)
			if p != g.Latents[latent].Coefficients || g.Latents[latent].coefficientsWritten {
				if g.Known[i] != g.Known[old] || g.Held[i] != g.Held[old] || g.Values[i] != g.Values[old] {
					return nil
				}
			}
			permuted[i] = params[old]
		}
	}
	g.Latents[latent].restoreReference(permuted)
	return permuted
}

// before returns where entry i was before a latent's states were renumbered.
func (p *Parameter) before(i, latent int, order []int) int {
	old, stride := i, p.Len()
	for axis, owner := range p.Axes {
		stride /= p.Shape[axis]
		if owner == latent {
			state := (i - p.From) / stride % p.Shape[axis]
			old += (order[state] - state) * stride
		}
	}
	return old
}
