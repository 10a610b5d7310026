package emissions

import "math"

// Scalar is a parameter that is one number for each state and column.
type Scalar struct {
	Name       string     // plural, as it is written in a spec
	Constraint Constraint // Real, Positive, NonNegative, Probability or Angle
	// Mean marks the one parameter through which inputs and lags act on the mean.
	Mean Effect
	// Min and Max, unless zero, bound the fitted values of a Positive parameter.
	Min, Max float64
}

// Effect is what a larger parameter does to the mean.
type Effect int

// The effects. Under regression a parameter's link becomes link(parameter) + Effect·coefficients·x.
// The link is log for a parameter that cannot be negative, and logit for a probability.
const (
	Raises Effect = 1
	Lowers Effect = -1
)

// link maps a scalar's range onto the real line.
func (s Scalar) link(value float64) float64 {
	switch s.Constraint {
	case Positive, NonNegative:
		return math.Log(value)
	case Probability:
		return math.Log(value / (1 - value))
	}
	return value
}

// unlink is the inverse of link.
func (s Scalar) unlink(link float64) float64 {
	switch s.Constraint {
	case Positive, NonNegative:
		return math.Exp(link)
	case Probability:
		return 1 / (1 + math.Exp(-link))
	}
	return link
}

// moved returns value with its link raised by step.
func (s Scalar) moved(value, step float64) float64 {
	if step == 0 {
		return value
	}
	return s.unlink(s.link(value) + step)
}

// linkLimit keeps a row's link where unlink stays strictly inside the scalar's range.
func (s Scalar) linkLimit() float64 {
	switch s.Constraint {
	case Positive, NonNegative:
		return 345
	case Probability:
		return 36
	}
	return math.MaxFloat64
}

// bounded returns the nearest value that fitting may give. It stops short of 0 and 1, which EM
// could never leave.
func (s Scalar) bounded(value float64) float64 {
	lower, upper := -1e300, 1e300
	switch s.Constraint {
	case Positive, NonNegative:
		lower = max(s.Min, 1e-300)
		if s.Max > 0 {
			upper = s.Max
		}
	case Probability:
		lower, upper = LeastProbability, 1-1e-12
	}
	return min(max(value, lower), upper)
}

// allows reports whether value meets the constraint.
func (s Scalar) allows(value float64) bool {
	switch s.Constraint {
	case Positive:
		return Positives.containsAll(value)
	case NonNegative:
		return NonNegatives.containsAll(value)
	case Probability:
		return value >= 0 && value <= 1
	}
	return Reals.containsAll(value)
}

func finiteNumber(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }
