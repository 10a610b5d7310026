package special

import (
	"math"

	"gonum.org/v1/gonum/mathext"
)

// LogBeta returns log B(a, b) for a, b > 0, also where one is far larger than the other.
func LogBeta(a, b float64) float64 {
	small, large := min(a, b), max(a, b)
	return LogGamma(small) - NewRising(large).Log(small) - small*math.Log(large)
}

// IncompleteBeta returns the regularised Iₓ(a, b), given both x and 1-x so that neither loses
// digits. It never panics.
func IncompleteBeta(a, b, x, complement float64) float64 {
	switch {
	case math.IsNaN(x+complement) || !(a >= 0 && b > 0):
		return math.NaN()
	case x <= 0:
		return 0
	case complement <= 0 || a == 0:
		return 1
	case complement < 1e-6:
		return 1 - mathext.RegIncBeta(b, a, complement)
	}
	return mathext.RegIncBeta(a, b, min(x, 1))
}
