package emissions

// LeastProbability is the smallest value that a learned probability takes. A written zero is
// structure and is not a free parameter, so a fitted model must not gain zeros by learning.
const LeastProbability = 1e-60

// Negligible is the total weight below which a state's parameters are left as they are.
const Negligible = 1e-12

// MaximizeSimplex sets the entries of p that are not held in proportion to counts+smoothing,
// so that p sums to 1. With negligible counts it changes nothing.
func MaximizeSimplex(p []float64, held []bool, counts []float64, smoothing float64) {
	mass, total := 1.0, 0.0
	for i, count := range counts {
		if held[i] {
			mass -= p[i]
		} else {
			total += count + smoothing
		}
	}
	if total < Negligible {
		return
	}
	scale := mass / total
	for i, count := range counts {
		if !held[i] {
			p[i] = max((count+smoothing)*scale, LeastProbability)
		}
	}
}
