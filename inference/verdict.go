package inference

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hmmrun/hmmrun/emissions"
	"github.com/hmmrun/hmmrun/graph"
)

// Verdict says whether an optimum can be trusted.
type Verdict struct {
	Spikes  []Spike
	Unsound bool // some spike is not genuine
	Judged  bool // by a look at rows
}

// Spike is a state of a factor whose spread has shrunk to the floor, or nearly so on a handful of rows.
type Spike struct {
	Factor, State int
	// Genuine says that the data really is constant there.
	Genuine bool
}

func (v *Verdict) add(s Spike) {
	v.Spikes, v.Unsound = append(v.Spikes, s), v.Unsound || !s.Genuine
}

// faults counts the spikes that are not genuine.
func (v *Verdict) faults() (count int) {
	for _, s := range v.Spikes {
		if !s.Genuine {
			count++
		}
	}
	return count
}

// suspect is a state that is at its floor, or has few enough rows to be narrow by chance.
type suspect struct {
	factor, state int
	collapsed     bool
	rows          float64 // in the state, or in its least component
}

// fewestRows returns how many rows one of a factor's states, or components, needs for its spread to mean anything.
func fewestRows(f *graph.Factor) float64 {
	return 2 + float64(min(f.Parameters.Len()/(f.States*f.Observed), len(f.Columns)+1))
}

// handful returns how many rows can lie close together, or close to a line, by chance.
func handful(f *graph.Factor) float64 { return 5 * (fewestRows(f) - 2) }

func suspects(g *graph.Graph, r *Run) (list []suspect, err error) {
	for i, f := range g.Factors {
		if g.Engine == graph.LinearGaussian || !isContinuous(g, f) || !slices.Contains(graph.In(g.Held, f.Parameters), false) {
			continue
		}
		density, err := f.At(r.Params)
		if err != nil {
			return nil, err
		}
		collapsed, err := density.Collapsed()
		if err != nil {
			return nil, err
		}
		components := componentWeights(g, f)
		for state := range f.States {
			s := suspect{i, state, state < len(collapsed) && collapsed[state], floats.Sum(r.Visits[0])}
			for j, own := range parentStates(g, f, state) {
				visits := r.Visits[f.Parents[j].Latent]
				s.rows *= visits[own] / floats.Sum(visits)
			}
			if components != nil && s.rows >= 1 {
				s.rows *= leastWeight(g, components, r.Params, state)
				s.collapsed = s.collapsed || s.rows < 0.05 // a component that has lost even its last row
			}
			// Far enough out, rounding stops a state on one row short of the floor.
			s.collapsed = s.collapsed || len(f.Parents) == 1 && math.Abs(s.rows-1) < 1e-3 && hasOwnSpread(g, f, state)
			if s.collapsed || s.rows < handful(f) || len(f.Parents) > 1 {
				list = append(list, s)
			}
		}
	}
	return list, nil
}

// hasOwnSpread reports whether a state's spread is its own, and no part of it is held.
func hasOwnSpread(g *graph.Graph, f *graph.Factor, state int) bool {
	own := slices.DeleteFunc(parametersOf(g, f), func(p *graph.Parameter) bool {
		return p.Constraint != emissions.Positive && p.Constraint != emissions.Covariance
	})
	return len(own) > 0 && !slices.ContainsFunc(own, func(p *graph.Parameter) bool {
		size := p.Len() / f.States
		return len(p.Axes) == 0 || slices.Contains(g.Held[p.From+state*size:][:size], true)
	})
}

// leastWeight returns the least free weight of a state's components.
func leastWeight(g *graph.Graph, weights *graph.Parameter, params []float64, state int) float64 {
	least := 1.0
	for i := weights.From + state*weights.Width(); i < weights.From+(state+1)*weights.Width(); i++ {
		if !g.Held[i] {
			least = min(least, params[i])
		}
	}
	return least
}

// judge looks for spikes in a run on the given data.
func judge(g *graph.Graph, data *graph.Data, r *Run) (v Verdict, err error) {
	v.Judged = true
	list, err := suspects(g, r)
	if err != nil || len(list) == 0 {
		return v, err
	}
	shares, err := marginalsAt(context.Background(), g, data, r.Params)
	if err != nil {
		return v, err
	}
	var p *profile
	for i, s := range list {
		if i == 0 || s.factor != list[i-1].factor {
			if p, err = newProfile(g, g.Factors[s.factor], data, r.Params, shares); err != nil {
				return v, err
			}
		}
		spiked, genuine, err := p.examine(s)
		if err != nil {
			return v, err
		}
		if spiked {
			v.add(Spike{s.factor, s.state, genuine})
		}
	}
	return v, nil
}

// judgeWithoutRows updates the verdict from a part of the data, by what the whole has shown:
// which states are at the floor, and how many rows they have. A state that is really constant was
// so on the part too; one that has reached the floor only since has slid there.
func judgeWithoutRows(g *graph.Graph, c *Candidate) (v Verdict, err error) {
	v.Judged = c.Judged
	list, err := suspects(g, &c.Run)
	for _, s := range list {
		before := slices.Contains(c.Spikes, Spike{s.factor, s.state, false})
		if f := g.Factors[s.factor]; s.collapsed || before && s.rows < handful(f) {
			vouched := !c.Judged || slices.Contains(c.Spikes, Spike{s.factor, s.state, true})
			v.add(Spike{s.factor, s.state, vouched && s.rows >= fewestRows(f)})
		}
	}
	return v, err
}
