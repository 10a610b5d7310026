// Package uncertainty gives standard errors and intervals for a fit, from the observed information.
//
// It needs only the log-likelihood, which it differences numerically, so it serves every model and
// family. Parameters on a boundary are held there, and the others' errors are given that.
package uncertainty

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/hmmrun/hmmrun/emissions"
	"github.com/hmmrun/hmmrun/graph"
)

const (
	// MaxParameters is the most free parameters. n of them take about n² passes over the data.
	MaxParameters = 300
	// Level is the coverage of an interval, and quantile the normal deviate that gives it.
	Level    = 0.95
	quantile = 1.959963984540054
)

// Status says whether an entry has a standard error, or why not.
type Status int

// The statuses.
const (
	Fixed        Status = iota // written, or implied by what is written
	Estimated                  // it has a standard error and an interval
	Boundary                   // at an end of its range, or in a state whose spread is at the floor
	Unidentified               // it can change with no loss of likelihood
)

// Errors holds vectors that are laid out like a graph's parameters. Numbers are NaN unless Estimated.
type Errors struct {
	Status                      []Status
	StandardError, Lower, Upper []float64
	// Notes say in words what the data does not determine.
	Notes []string
}

// Check refuses a model that is too large.
func Check(g *graph.Graph) error {
	if n := g.FreeParameters(); n > MaxParameters {
		return fmt.Errorf("%s has %d free parameters, and the limit for standard errors is %d; use fewer states, or hold some parameters with fixed",
			g.Name, n, MaxParameters)
	}
	return nil
}

// Estimate measures the errors of params, which should be an optimum for the data.
func Estimate(ctx context.Context, g *graph.Graph, data *graph.Data, params []float64, threads int) (*Errors, error) {
	if err := Check(g); err != nil {
		return nil, err
	}
	s := &surface{ctx: ctx, graph: g, data: data, threads: threads, params: params, coordinates: coordinates(g, params)}
	var err error
	if s.peak, err = s.height(nil, 0); err != nil {
		return nil, err
	}
	s.target = max(1e-3, 1e-10*math.Abs(s.peak))
	none := slices.Repeat([]float64{math.NaN()}, len(params))
	e := &Errors{Status: make([]Status, len(params)), StandardError: none, Lower: slices.Clone(none), Upper: slices.Clone(none)}
	if err := e.holdBoundaries(s); err != nil {
		return nil, err
	}
	sp, err := s.measure()
	if err != nil {
		return nil, err
	}
	// A probe that fails is taken to be out of range, so make sure that the family still answers.
	if _, err := s.height(nil, 0); err != nil {
		return nil, err
	}
	e.markFlats(s, sp)
	e.setIntervals(s, sp)
	return e, nil
}

func (e *Errors) mark(c *coordinate, status Status) {
	for _, i := range c.entries() {
		e.Status[i] = status
	}
}

// holdBoundaries takes the coordinates that are on a boundary out of the surface.
func (e *Errors) holdBoundaries(s *surface) error {
	floored, err := flooredEntries(s.graph, s.params)
	if err != nil {
		return err
	}
	held := make([]bool, len(s.coordinates))
	err = s.each(len(held), func(k int) error {
		held[k] = floored[s.coordinates[k].with[0]] || s.atBoundary(k)
		return nil
	})
	var interior []*coordinate
	for k, c := range s.coordinates {
		if e.mark(c, Boundary); !held[k] {
			interior = append(interior, c)
		}
	}
	for _, c := range interior {
		e.mark(c, Estimated)
	}
	s.coordinates = interior
	return err
}

// flooredEntries marks the emission parameters of states whose spread is at the floor. The floor,
// and not the data, sets the curvature there.
func flooredEntries(g *graph.Graph, params []float64) ([]bool, error) {
	floored := make([]bool, len(params))
	for _, f := range g.Factors {
		if f.Role != graph.Observation || g.Engine == graph.LinearGaussian {
			continue
		}
		density, err := f.At(params)
		if err != nil {
			return nil, err
		}
		collapsed, err := density.Collapsed()
		if err != nil {
			return nil, err
		}
		for _, p := range g.Parameters {
			for i := max(p.From, f.Parameters.From); i < min(p.To, f.Parameters.To) && len(collapsed) == f.States; i++ {
				floored[i] = collapsed[(i-p.From)*f.States/p.Len()]
			}
		}
	}
	return floored, nil
}

func (e *Errors) markFlats(s *surface, sp *spread) {
	var alone, together []int
	for _, flat := range sp.flats {
		involved := sp.involved(flat)
		for _, k := range involved {
			c := s.coordinates[k]
			if e.mark(c, Unidentified); len(involved) == 1 {
				alone = append(alone, c.entries()...)
			} else {
				together = append(together, c.entries()...)
			}
		}
	}
	if alone != nil {
		e.Notes = append(e.Notes, fmt.Sprintf("The data says nothing of %s: the likelihood has no peak there.", e.listNames(s.graph, alone)))
	}
	if together != nil {
		e.Notes = append(e.Notes, fmt.Sprintf("The data does not separate %s: they can change together with no loss of likelihood. "+
			"Hold some with fixed, or use a smaller model.", e.listNames(s.graph, together)))
	}
	if sp.flats != nil {
		e.Notes = append(e.Notes, "The other errors are for these values of the unidentified parameters, and may change with them.")
	}
}

// setIntervals carries the deviations over to the entries, by the delta method.
func (e *Errors) setIntervals(s *surface, sp *spread) {
	errors, change := make([]float64, len(s.params)), make([]float64, len(s.params))
	for _, deviation := range sp.deviations {
		clear(change)
		for k, c := range s.coordinates {
			for _, i := range c.with {
				change[i] += deviation[k] * c.scale.slope(s.params[i])
			}
			for _, i := range c.against {
				change[i] -= deviation[k]
			}
		}
		for i := range errors {
			errors[i] = math.Hypot(errors[i], change[i])
		}
	}
	for _, p := range s.graph.Parameters {
		p.Groups(func(_ int, group graph.Span) {
			for i := group.From; i < group.To; i++ {
				if e.Status[i] == Estimated {
					e.StandardError[i] = errors[i]
					e.Lower[i], e.Upper[i] = interval(s, p, group, i, errors[i])
				}
			}
		})
	}
}

// interval is symmetric on a scale that has no ends, so it stays within the entry's range.
func interval(s *surface, p *graph.Parameter, group graph.Span, i int, standardError float64) (lower, upper float64) {
	on, room, reach := linear, 1.0, quantile*standardError
	switch p.Constraint {
	case emissions.Positive, emissions.NonNegative:
		on = logarithmic
	case emissions.Covariance:
		if row, column := place(p, i); row == column {
			on = logarithmic
		}
	case emissions.Simplex, emissions.Probability:
		on = logistic
		for j := group.From; j < group.To; j++ {
			if s.graph.Held[j] {
				room -= s.params[j]
			}
		}
	case emissions.Angle:
		reach = min(reach, math.Pi)
	}
	value := s.params[i] / room
	reach /= room * on.slope(value)
	return room * on.move(value, -reach), room * on.move(value, reach)
}
