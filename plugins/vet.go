package plugins

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"

	"github.com/hmmrun/hmmrun/emissions"
	"github.com/hmmrun/hmmrun/internal/kernel"
)

// maxVector bounds the parameters and the statistics that a plugin may ask the host to hold.
const maxVector = 1 << 28

var (
	// identifier is what a spec can spell as an attribute, and holds no part of a path.
	identifier  = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]{0,63}$`)
	kinds       = []emissions.AttributeKind{emissions.Number, emissions.Text, emissions.NumberOrColumn}
	constraints = []emissions.Constraint{
		emissions.Real, emissions.Positive, emissions.NonNegative, emissions.Probability,
		emissions.Angle, emissions.Simplex, emissions.Covariance,
	}
)

// names is a set of names that are spoken for.
type names map[string]bool

func (taken names) claim(name string) error {
	if !identifier.MatchString(name) {
		return fmt.Errorf("%q is not a name: use up to 64 letters, digits and underscores, starting with a letter", name)
	} else if taken[name] {
		return fmt.Errorf("the name %q is already in use", name)
	}
	taken[name] = true
	return nil
}

// reserved returns the names in an emission block that the host handles itself.
func reserved() names { return names{"fixed": true, "given": true, "plugin_version": true} }

func validateDescriptions(descriptions []emissions.Description) error {
	if len(descriptions) == 0 {
		return errors.New("it has no family")
	}
	families := names{}
	for _, description := range descriptions {
		if err := families.claim(description.Name); err != nil {
			return err
		}
		attributes := reserved()
		for _, attribute := range description.Attributes {
			if err := attributes.claim(attribute.Name); err != nil {
				return err
			} else if !slices.Contains(kinds, attribute.Kind) {
				return fmt.Errorf("attribute %s has the kind %q, which is none of %v", attribute.Name, attribute.Kind, kinds)
			}
		}
	}
	return nil
}

func validateLayout(layout emissions.Layout, description emissions.Description, states int) error {
	taken := reserved()
	for _, attribute := range description.Attributes {
		taken[attribute.Name] = true
	}
	total := 0.0
	for _, parameter := range layout.Parameters {
		if err := taken.claim(parameter.Name); err != nil {
			return err
		} else if err := validateParameter(parameter); err != nil {
			return fmt.Errorf("%s %w", parameter.Name, err)
		}
		total += entries(parameter, states)
	}
	if total > maxVector || layout.Statistics < 0 || layout.Statistics > maxVector {
		return fmt.Errorf("it has %g parameter values and %d statistics; each must be from 0 to %d", total, layout.Statistics, maxVector)
	}
	return nil
}

func validateParameter(p emissions.Parameter) error {
	axes := len(p.Shape)
	switch {
	case !slices.Contains(constraints, p.Constraint):
		return fmt.Errorf("has the constraint %q, which is none of %v", p.Constraint, constraints)
	case axes > 0 && slices.Min(p.Shape) < 1:
		return fmt.Errorf("has the shape %v, with no entries", p.Shape)
	case p.Constraint == emissions.Simplex && axes == 0:
		return errors.New("is a simplex, so it needs a shape")
	case p.Constraint == emissions.Covariance && (axes < 2 || p.Shape[axes-1] != p.Shape[axes-2]):
		return fmt.Errorf("is a covariance, but its shape %v does not end in a square", p.Shape)
	case len(p.Units) > 0 && slices.Min(p.Units) <= 0:
		return errors.New("has a unit that is not positive")
	case p.Smoothing < 0:
		return errors.New("has negative smoothing")
	}
	return nil
}

// entries counts a parameter's values, in floating point so that no shape overflows.
func entries(p emissions.Parameter, states int) float64 {
	n := float64(states)
	if p.Shared {
		n = 1
	}
	for _, length := range p.Shape {
		n *= float64(length)
	}
	return n
}

// unwritten is a NaN that no arithmetic produces.
const unwritten = 0x7ff8_686d_6d72_756e

// markEnds puts unwritten at the end of each row of a result. Shared memory has no length, so
// this is how a short answer shows.
func markEnds(m emissions.Matrix) {
	if m.Cols > 0 {
		m.ColRange(m.Cols-1, m.Cols).Fill(math.Float64frombits(unwritten))
	}
}

func (e *remoteEmission) vetEnds(results ...emissions.Matrix) error {
	for _, m := range results {
		for i := 0; i < m.Rows && m.Cols > 0; i++ {
			if math.Float64bits(m.At(i, m.Cols-1)) == unwritten {
				return e.process.fault("returned the wrong length: it did not write all %d × %d values of its result", m.Rows, m.Cols)
			}
		}
	}
	return nil
}

func (d *remoteDensity) vetLogLikelihoods(m emissions.Matrix, rows emissions.Block) error {
	if err := d.vetEnds(m); err != nil || m.Cols == 0 {
		return err
	}
	wrong := func(x float64) bool { return math.IsNaN(x) || math.IsInf(x, 1) }
	for state := range m.Rows {
		if !wrong(kernel.Sum(m.Row(state))) {
			continue
		}
		if j := slices.IndexFunc(m.Row(state), wrong); j >= 0 {
			cells := make([]float64, rows.Rows)
			for column := range cells {
				cells[column] = rows.At(column, j)
			}
			return d.process.fault("returned %v as the log-density of %s in state %d, at the parameters %s",
				m.At(state, j), printable(fmt.Sprint(cells)), state, showParameters(d.layout, d.states, d.params))
		}
	}
	return nil
}

func (e *remoteEmission) vetStatistics(stats []float64) error {
	if math.IsNaN(kernel.Sum(stats)) {
		if i := slices.IndexFunc(stats, math.IsNaN); i >= 0 {
			return e.process.fault("returned NaN as statistic %d", i)
		}
	}
	return nil
}

func (e *remoteEmission) vetParameters(params []float64, source string) error {
	if slices.ContainsFunc(params, func(x float64) bool { return math.IsNaN(x) || math.IsInf(x, 0) }) {
		return e.process.fault("returned NaN or an infinity in %s: %s", source, showParameters(e.layout, e.states, params))
	}
	return nil
}

// showParameters writes the start of each parameter, as in "shape = [1.5 2], scale = [3 4]".
func showParameters(layout emissions.Layout, states int, params []float64) string {
	text, separator := "", ""
	for _, parameter := range layout.Parameters {
		n := min(int(entries(parameter, states)), len(params))
		text += fmt.Sprintf("%s%s = %.6g", separator, parameter.Name, params[:min(n, 8)])
		if params, separator = params[n:], ", "; n > 8 {
			text += "…"
		}
	}
	return text
}
