package emissions

import "math"

// Support is the set of values that a Distribution can produce.
type Support string

// The supports.
const (
	Reals        Support = "reals"
	Positives    Support = "positives"     // x > 0
	NonNegatives Support = "non_negatives" // x ≥ 0
	Proportions  Support = "proportions"   // 0 < x < 1
	Counts       Support = "counts"        // 0, 1, 2, …
	Angles       Support = "angles"        // in radians; x and x + 2π are the same
)

// largestCount is the last whole number that a float64 tells from its neighbours.
const largestCount = 1 << 53

// limits returns the least and the greatest value in the support.
func (s Support) limits() (lower, upper float64) {
	switch s {
	case Positives:
		return math.SmallestNonzeroFloat64, math.MaxFloat64
	case NonNegatives:
		return 0, math.MaxFloat64
	case Proportions:
		return math.SmallestNonzeroFloat64, 1 - 0x1p-53
	case Counts:
		return 0, largestCount
	}
	return -math.MaxFloat64, math.MaxFloat64
}

// containsAll reports whether every value is in the support. NaN is in none.
func (s Support) containsAll(values ...float64) bool {
	lower, upper := s.limits()
	whole := s == Counts
	for _, x := range values {
		if !(x >= lower && x <= upper) || whole && x != float64(int64(x)) {
			return false
		}
	}
	return true
}

// reason says why x is outside the support.
func (s Support) reason(x float64) string {
	switch {
	case math.IsInf(x, 0):
		return "is not finite"
	case s == Proportions:
		return "is not strictly between 0 and 1"
	case s == Positives:
		return "is not positive"
	case x < 0:
		return "is negative"
	case x > largestCount:
		return "is too large to be a count"
	}
	return "is not a whole number"
}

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
