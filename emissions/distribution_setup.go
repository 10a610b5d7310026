package emissions

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
)

// univariate is a configured Distribution. Each pair of a state and a column has a vector θ of
// its own: the Parameters and the attributes, which make up the author's p, and then the
// regression coefficients.
type univariate struct {
	Distribution
	setup      Setup
	attributes []float64 // the values; NaN for one that names a column
	sources    []int     // for each attribute, the row of a Block that holds it, or -1
	location   int       // the parameter that regression moves, or -1
	varying    bool      // p differs from row to row
	exact      bool      // the statistics are the sums that Maximize needs, not a stencil's
	tabulated  bool      // small counts are looked up in a table, and summed in a histogram
	stencil    stencil
}

// Configure implements Family.
func (d Distribution) Configure(setup Setup) (Emission, error) {
	if err := d.checkDefinition(); err != nil {
		return nil, fmt.Errorf("the family %q is not well defined: %w", d.Name, err)
	}
	u := &univariate{Distribution: d, setup: setup, location: -1}
	if err := u.readAttributes(); err != nil {
		return nil, err
	}
	if len(setup.Regressors) > 0 {
		u.location = slices.IndexFunc(d.Parameters, func(s Scalar) bool { return s.Mean != 0 })
		if u.location < 0 {
			return nil, &AttributeError{"inputs", fmt.Sprintf(
				"the %s family takes no inputs or lags, as it marks no parameter as moving the mean", d.Name)}
		}
	}
	u.varying = u.location >= 0 || u.namesColumns()
	// Holding one of several parameters needs p to be the same in all rows; see standIns.
	u.exact = d.Maximize != nil && u.location < 0 && (!u.varying || len(d.Parameters) == 1)
	vectorised := u.exact && d.LogDensities != nil && d.Refuse == nil
	u.tabulated = d.Support == Counts && !u.varying && !vectorised
	u.stencil = newStencil(len(d.Parameters), len(setup.Regressors))
	return u, nil
}

func (d Distribution) checkDefinition() error {
	switch {
	case d.LogDensity == nil:
		return errors.New("it has no LogDensity")
	case len(d.Parameters) == 0:
		return errors.New("it has no Parameters")
	case !slices.Contains([]Support{Reals, Positives, NonNegatives, Proportions, Counts, Angles}, d.Support):
		return fmt.Errorf("its Support is %q, and not one such as emissions.Reals", d.Support)
	}
	names, marked := []string{"", "coefficients", "fixed"}, false
	for _, s := range d.Parameters {
		switch {
		case slices.Contains(names, s.Name):
			return fmt.Errorf("the parameter name %q is empty, reserved or repeated", s.Name)
		case !slices.Contains([]Constraint{Real, Positive, NonNegative, Probability, Angle}, s.Constraint):
			return fmt.Errorf("the Constraint of %s is %q, and not one such as emissions.Real", s.Name, s.Constraint)
		case marked && s.Mean != 0:
			return errors.New("more than one parameter is marked as moving the Mean")
		}
		names, marked = append(names, s.Name), marked || s.Mean != 0
	}
	return nil
}

func (u *univariate) readAttributes() error {
	next := len(u.setup.Columns) + len(u.setup.Regressors)
	for _, attribute := range u.Attributes {
		value, source := math.NaN(), -1
		number, isNumber := u.setup.Numbers[attribute.Name]
		text, isText := u.setup.Texts[attribute.Name]
		switch {
		case isNumber:
			value = number
		case isText && attribute.Kind == NumberOrColumn:
			source = next
			next++
		case isText:
			if value = float64(slices.Index(attribute.Choices, text)); value < 0 {
				return &AttributeError{attribute.Name, "must be one of: " + strings.Join(attribute.Choices, ", ")}
			}
		case attribute.Required:
			return &AttributeError{attribute.Name, "is required"}
		}
		u.attributes, u.sources = append(u.attributes, value), append(u.sources, source)
	}
	if u.Validate != nil {
		return u.Validate(u.attributes)
	}
	return nil
}

func (u *univariate) namesColumns() bool {
	return slices.ContainsFunc(u.sources, func(source int) bool { return source >= 0 })
}

// Layout implements Emission.
func (u *univariate) Layout() Layout {
	layout := Layout{Statistics: u.pairs() * u.statistics(), Discrete: u.Support == Counts}
	var shape []int
	if columns := len(u.setup.Columns); columns > 1 {
		shape = []int{columns}
	}
	for _, s := range u.Parameters {
		parameter := Parameter{Name: s.Name, Shape: shape, Constraint: s.Constraint}
		if s.Constraint == Real {
			for column := range u.setup.Columns {
				parameter.Units = append(parameter.Units, u.roughUnit(s, column))
			}
		}
		layout.Parameters = append(layout.Parameters, parameter)
	}
	if u.location >= 0 {
		parameter := Parameter{Name: "coefficients", Shape: append(shape, len(u.setup.Regressors)), Constraint: Real}
		for column := range u.setup.Columns {
			for _, regressor := range u.setup.Regressors {
				parameter.Units = append(parameter.Units, u.roughUnit(u.Parameters[u.location], column)/regressor.Scale)
			}
		}
		layout.Parameters = append(layout.Parameters, parameter)
	}
	return layout
}

// roughUnit is the typical size of a parameter's link, before anything is fitted.
func (u *univariate) roughUnit(s Scalar, column int) float64 {
	if s.Constraint == Real && u.Support == Reals {
		return u.setup.Columns[column].Scale
	}
	return 1
}

// pairs counts the pairs of a state and a column, which are numbered state·columns+column.
func (u *univariate) pairs() int { return u.setup.States * len(u.setup.Columns) }

// statistics is the length of one pair's statistics: sums over rows, then any histogram.
func (u *univariate) statistics() int {
	if u.tabulated {
		return u.sums() + smallCounts
	}
	return u.sums()
}

func (u *univariate) sums() int {
	if u.exact {
		return 2 + len(u.Features) + len(u.attributes) // the weight and x come first
	}
	return u.stencil.size()
}

// split returns the two parts of θ.
func (u *univariate) split(theta []float64) (p, coefficients []float64) {
	n := len(u.Parameters) + len(u.attributes)
	return theta[:n:n], theta[n:]
}

// entries calls f with each fitted entry's place in a pair's θ and in the parameter vector.
func (u *univariate) entries(pair int, f func(local, global int)) {
	scalars, regressors := len(u.Parameters), len(u.setup.Regressors)
	for i := range scalars {
		f(i, i*u.pairs()+pair)
	}
	for r := range regressors {
		f(scalars+len(u.attributes)+r, scalars*u.pairs()+pair*regressors+r)
	}
}

// load returns a pair's θ.
func (u *univariate) load(params []float64, pair int) []float64 {
	theta := make([]float64, len(u.Parameters)+len(u.attributes)+len(u.setup.Regressors))
	copy(theta[len(u.Parameters):], u.attributes)
	u.entries(pair, func(local, global int) { theta[local] = params[global] })
	return theta
}
