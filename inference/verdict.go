package inference

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/hmmrun/hmmrun/graph"
)

// Verdict says whether an optimum can be trusted.
type Verdict struct {
	Spikes  []Spike
	Unsound bool // some spike is not genuine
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
			if components != nil {
				s.rows *= floats.Min(graph.In(r.Params, components.Span)[state*components.Width():][:components.Width()])
			}
			if s.collapsed || s.rows < handful(f) || len(f.Parents) > 1 {
				list = append(list, s)
			}
		}
	}
	return list, nil
}

// judge looks for spikes in a run on the given data.
func judge(g *graph.Graph, data *graph.Data, r *Run) (v Verdict, err error) {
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
// which states are at the floor, and how many rows they have.
func judgeWithoutRows(g *graph.Graph, c *Candidate) (v Verdict, err error) {
	list, err := suspects(g, &c.Run)
	for _, s := range list {
		before := slices.Contains(c.Spikes, Spike{s.factor, s.state, false})
		if f := g.Factors[s.factor]; s.collapsed || before && s.rows < handful(f) {
			v.add(Spike{s.factor, s.state, !before && s.rows >= fewestRows(f)})
		}
	}
	return v, err
}

// idleState is a state that does no work.
type idleState struct {
	latent, state int
	twin          int // an earlier state that it is identical to, or -1
}

// idleStates returns the states that are empty, identical to another, or collapsed by chance.
func idleStates(g *graph.Graph, c *Candidate) (idle []idleState) {
	point := g.Unconstrain(c.Params)
	for latent, l := range g.Latents {
		for state := 0; state < len(l.States) && g.Engine != graph.LinearGaussian; state++ {
			spiked := slices.ContainsFunc(c.Spikes, func(s Spike) bool {
				return !s.Genuine && s.State == state && belongsTo(g.Factors[s.Factor], latent)
			})
			if twin := twinOf(g, point, latent, state); twin >= 0 || spiked || isEmpty(c.Visits[latent], state) {
				idle = append(idle, idleState{latent, state, twin})
			}
		}
	}
	return idle
}

func isEmpty(visits []float64, state int) bool {
	return visits[state] < min(0.05, 1e-4*floats.Sum(visits))
}

// twinOf returns an earlier state whose emissions have the same free parameters, or -1.
func twinOf(g *graph.Graph, point []float64, latent, state int) int {
	var own []*graph.Parameter
	for _, f := range g.Factors {
		if belongsTo(f, latent) {
			own = append(own, slices.DeleteFunc(parametersOf(g, f), func(p *graph.Parameter) bool { return len(p.Axes) == 0 })...)
		}
	}
	for other := range state {
		same, free := true, false
		for _, p := range own {
			size := p.Len() / p.Shape[0]
			for i := p.From + state*size; same && i < p.From+(state+1)*size; i++ {
				same, free = math.Abs(point[i]-point[i-(state-other)*size]) < 1e-3, free || !g.Held[i]
			}
		}
		if same && free {
			return other
		}
	}
	return -1
}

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
