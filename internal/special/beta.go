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
	case min(a, b) > 1e6: // the continued fraction is slow here: use the normal limit, with its skew
		mean, rest := a/(a+b), b/(a+b)
		z := min(max((x*rest-complement*mean)/math.Sqrt(mean*rest)*math.Sqrt(a+b+1), -40), 40)
		skew := 2 * (rest - mean) / math.Sqrt(a*rest)
		return math.Erfc(-z/math.Sqrt2)/2 - skew/6*(z*z-1)*math.Exp(-z*z/2)/math.Sqrt(2*math.Pi)
	case b > 1e6 && b > 1e3*a: // and loses its digits here: use the gamma limit
		return mathext.GammaIncReg(a, min((b+(a-1)/2)*math.Log1p(x/complement), math.MaxFloat64))
	case a > 1e6 && a > 1e3*b:
		return mathext.GammaIncRegComp(b, (a+(b-1)/2)*math.Log1p(complement/x))
	case complement < 1e-6:
		return 1 - mathext.RegIncBeta(b, a, complement)
	}
	return mathext.RegIncBeta(a, b, min(x, 1))
}
