package inference

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/hmmrun/hmmrun/emissions"
	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/internal/kernel"
)

// arrange orders each latent's states by the mean of its first observed column, unless something
// written tells them apart. With nil data, it orders only those whose means the parameters give.
func arrange(ctx context.Context, g *graph.Graph, data *graph.Data, c *Candidate) error {
	for latent, l := range g.Latents {
		if g.Engine == graph.LinearGaussian || l.Labelled || l.Ordered || len(l.States) < 2 {
			continue
		}
		means, err := stateMeans(ctx, g, data, c.Params, latent)
		if err != nil {
			return err
		}
		if order := ranking(means); !slices.IsSorted(order) {
			c.renumber(g, latent, order)
		}
	}
	return nil
}

// ranking returns the indices of keys, from the least key to the greatest.
func ranking(keys []float64) []int {
	order := make([]int, len(keys))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(keys[a], keys[b]) })
	return order
}

func (c *Candidate) renumber(g *graph.Graph, latent int, order []int) {
	params := g.Permute(c.Params, latent, order)
	if params == nil {
		return
	}
	if c.Params = params; c.Next != nil {
		c.Next, c.Visits = g.Permute(c.Next, latent, order), slices.Clone(c.Visits)
		visits := c.Visits[latent]
		c.Visits[latent] = make([]float64, len(order))
		for state, old := range order {
			c.Visits[latent][state] = visits[old]
		}
	}
	c.Spikes = slices.Clone(c.Spikes)
	for i, spike := range c.Spikes {
		states := parentStates(g, g.Factors[spike.Factor], spike.State)
		c.Spikes[i].State = 0
		for j, parent := range g.Factors[spike.Factor].Parents {
			if parent.Latent == latent {
				states[j] = slices.Index(order, states[j])
			}
			c.Spikes[i].State = c.Spikes[i].State*len(g.Latents[parent.Latent].States) + states[j]
		}
	}
}

// parentStates returns the state of each parent, in one of a factor's joint states.
func parentStates(g *graph.Graph, f *graph.Factor, joint int) []int {
	states := make([]int, len(f.Parents))
	for i, parent := range slices.Backward(f.Parents) {
		k := len(g.Latents[parent.Latent].States)
		states[i], joint = joint%k, joint/k
	}
	return states
}

// stateMeans returns the mean, in each of a latent's states, of the first column that depends on
// it, where a symbol counts as its index. It returns nil if there is no way to tell.
func stateMeans(ctx context.Context, g *graph.Graph, data *graph.Data, params []float64, latent int) ([]float64, error) {
	first := slices.IndexFunc(g.Factors, func(f *graph.Factor) bool {
		return f.Role == graph.Observation && slices.ContainsFunc(f.Parents, func(p graph.Parent) bool { return p.Latent == latent })
	})
	if first < 0 {
		return nil, nil
	}
	f := g.Factors[first]
	if means, err := familyMeans(f, params); !errors.Is(err, emissions.ErrUnsupported) {
		return means, err
	}
	if data == nil || g.Unwritten() == nil {
		return nil, nil
	}
	marginals, err := marginalsAt(ctx, g, data, params)
	if err != nil {
		return nil, err
	}
	means := make([]float64, marginals[latent].Rows)
	for state := range means {
		total := kernel.Tiny
		for row, value := range data.Columns[f.Columns[0]] {
			if weight := marginals[latent].At(state, row) * weightOf(data, row); !math.IsNaN(value) {
				means[state], total = means[state]+weight*value, total+weight
			}
		}
		means[state] /= total
	}
	return means, nil
}

// familyMeans asks the family for the means of the first column, if they depend on one latent alone.
func familyMeans(f *graph.Factor, params []float64) ([]float64, error) {
	if len(f.Parents) > 1 || len(f.Columns) > f.Observed || f.Layout.Discrete && f.Observed > 1 {
		return nil, emissions.ErrUnsupported
	}
	density, err := f.At(params)
	if err != nil {
		return nil, err
	}
	means, variances := kernel.NewMatrix(f.States*f.Observed, 1), kernel.NewMatrix(f.States*f.Observed, 1)
	if err := density.Moments(means, variances, emissions.Block{Matrix: kernel.NewMatrix(f.Observed, 1)}); err != nil {
		return nil, err
	}
	first := make([]float64, f.States)
	for state := range first {
		first[state] = means.At(state*f.Observed, 0)
	}
	return first, nil
}

func marginalsAt(ctx context.Context, g *graph.Graph, data *graph.Data, params []float64) ([]kernel.Matrix, error) {
	m, err := NewModel(g, params)
	if err != nil {
		return nil, err
	}
	marginals, _, err := (&Evaluator{Data: data, Threads: 1}).Marginals(ctx, m)
	return marginals, err
}

func weightOf(data *graph.Data, row int) float64 {
	if data.Weights == nil {
		return 1
	}
	return data.Weights[row]
}
