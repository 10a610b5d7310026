package special

import "math"

// ScaledBessel returns e⁻ˣ·Iₙ(x), where Iₙ is the modified Bessel function of order 0 or 1 and x ≥ 0.
func ScaledBessel(order int, x float64) float64 {
	n := float64(order)
	term, sum := 1.0, 1.0
	if x < asymptotic {
		for k := 1.0; term > 1e-17*sum; k++ {
			term *= x * x / (4 * k * (k + n))
			sum += term
		}
		return sum * math.Pow(x/2, n) * math.Exp(-x)
	}
	// Hankel's expansion, whose terms shrink until k = 2x.
	for k := 1.0; k < 2*asymptotic && math.Abs(term) > 1e-17; k++ {
		term *= ((2*k-1)*(2*k-1) - 4*n*n) / (8 * k * x)
		sum += term
	}
	return sum / math.Sqrt(2*math.Pi) / math.Sqrt(x)
}

// InverseBesselRatio returns the x for which I₁(x)/I₀(x) = r, and +Inf for r ≥ 1.
func InverseBesselRatio(r float64) float64 {
	switch {
	case r < 1e-8:
		return 2 * r
	case r > 1-1e-5: // 1-r = 1/2x + 1/8x² + …
		return 0.5/max(1-r, 0) + 0.25
	}
	x := r * (2 - r*r) / (1 - r*r) // within 7%, so a few Newton steps suffice
	for range 5 {
		ratio := ScaledBessel(1, x) / ScaledBessel(0, x)
		x -= (ratio - r) / (1 - ratio/x - ratio*ratio)
	}
	return x
}
