// Package special holds the special functions that gonum lacks, or lacks at large arguments.
package special

import "math"

// LogGamma returns log Γ(x) for x > 0.
func LogGamma(x float64) float64 {
	value, _ := math.Lgamma(x)
	return value
}

var logFactorials = func() (table [1024]float64) {
	for n := range table {
		table[n] = LogGamma(float64(n + 1))
	}
	return table
}()

// LogFactorial returns log n! for a whole n ≥ 0.
func LogFactorial(n float64) float64 {
	if n < float64(len(logFactorials)) {
		return logFactorials[int(n)]
	}
	return LogGamma(n + 1)
}

// asymptotic is the argument from which the series in 1/x below are exact to rounding.
const asymptotic = 20

// Rising is the rising factorial of a > 0, relative to its power: Γ(a+n) / (Γ(a)·aⁿ).
type Rising struct{ a, log, offset float64 }

// NewRising does the work that depends on a alone.
func NewRising(a float64) Rising {
	if a < asymptotic {
		return Rising{a: a, log: math.Log(a), offset: LogGamma(a)}
	}
	return Rising{a: a, offset: stirling(a)}
}

// Log returns the log for n ≥ 0. It tends to 0 as a grows, and does so without cancellation.
func (r Rising) Log(n float64) float64 {
	if r.a < asymptotic {
		return LogGamma(r.a+n) - r.offset - n*r.log
	}
	return (r.a+n-0.5)*math.Log1p(n/r.a) - n + stirling(r.a+n) - r.offset
}

// stirling returns log Γ(x) - (x-½)·log x + x - ½·log 2π.
func stirling(x float64) float64 {
	t := 1 / (x * x)
	return (1.0/12 - t*(1.0/360-t*(1.0/1260-t*(1.0/1680-t/1188)))) / x
}

// LogMinusDigamma returns log x - ψ(x) for x > 0, without cancellation.
func LogMinusDigamma(x float64) float64 {
	y, sum := x, 0.0
	for ; y < asymptotic; y++ {
		sum += 1 / y
	}
	t := 1 / (y * y)
	return sum + math.Log(x/y) + 0.5/y + t*(1.0/12-t*(1.0/120-t*(1.0/252-t*(1.0/240-t/132))))
}

// Digamma returns ψ(x) for x > 0.
func Digamma(x float64) float64 { return math.Log(x) - LogMinusDigamma(x) }

// Trigamma returns ψ′(x) for x > 0.
func Trigamma(x float64) float64 {
	sum := 0.0
	for ; x < asymptotic; x++ {
		sum += 1 / (x * x)
	}
	t := 1 / (x * x)
	return sum + t/2 + (1+t*(1.0/6-t*(1.0/30-t*(1.0/42-t*(1.0/30-t*5/66)))))/x
}
