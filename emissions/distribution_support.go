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
