package emissions

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/hmmrun/hmmrun/internal/kernel"
	"github.com/hmmrun/hmmrun/internal/linalg"
)

// gaussianConditioning is the least share of a column's variance that the other columns leave
// unexplained. Below it, a float64 matrix no longer fixes its own determinant.
const gaussianConditioning = 1e-10

// matrixFloors sets dst to the floors under a covariance matrix. They rise with its diagonal, in
// coarse steps, so that the constraint stays the same from one iteration to the next.
func (e *gaussianEmission) matrixFloors(dst, covariance []float64) {
	for d, floor := range e.floors {
		for floor < gaussianConditioning*covariance[d*(e.dim+1)] {
			floor *= 16
		}
		dst[d] = floor
	}
}

// gaussianExceeds reports whether covariance - factor·diag(floors) is positive definite.
func gaussianExceeds(covariance, floors []float64, factor float64, work []float64) bool {
	copy(work, covariance)
	for d, floor := range floors {
		work[d*(len(floors)+1)] -= factor * floor
	}
	return linalg.Cholesky(work, len(floors), 0)
}

// raiseToFloor replaces a sample covariance by the likeliest one that is no less than the floors
// in any direction: in units of the floors, eigenvalues below 1 become 1. It reports success.
func (s *gaussianStep) raiseToFloor(covariance []float64) bool {
	n := s.dim
	s.raised, s.work = gaussianResize(s.raised, n), gaussianResize(s.work, n*n)
	s.matrixFloors(s.raised, covariance)
	if gaussianExceeds(covariance, s.raised, 1, s.work) {
		return true
	}
	units := s.raised
	for d, floor := range units {
		units[d] = math.Sqrt(floor)
	}
	for i, value := range covariance {
		s.work[i] = value / units[i/n] / units[i%n]
	}
	var eigen mat.EigenSym
	if gaussianNotFinite(kernel.Sum(s.work)) || !eigen.Factorize(mat.NewSymDense(n, s.work), true) {
		return false
	}
	var vectors mat.Dense
	eigen.VectorsTo(&vectors)
	for k, value := range eigen.RawValues() {
		if value >= 1 {
			continue
		}
		direction := mat.Col(s.work[:n], k, &vectors)
		kernel.Mul(direction, direction, units)
		for i := range covariance {
			covariance[i] += (1 - value) * (direction[i/n] * direction[i%n])
		}
	}
	return true
}

// Collapsed tests for a spread at the floor. One that lies below it was written, not learned.
func (d *gaussianDensity) Collapsed() ([]bool, error) {
	const below, above = 0.99, 1.01
	floors, work := make([]float64, d.width), make([]float64, d.width*d.width)
	collapsed := make([]bool, d.cells)
	for cell := range collapsed {
		for part := range d.parts {
			i := d.covarianceOf(cell, part)
			covariance := gaussianCovariance(d.gaussianEmission, d.params, i)
			if copy(floors, d.floorsOf(i)); d.width > 1 {
				d.matrixFloors(floors, covariance)
			}
			if !gaussianExceeds(covariance, floors, above, work) && gaussianExceeds(covariance, floors, below, work) {
				collapsed[cell] = true
			}
		}
	}
	return collapsed, nil
}

// fitFreeEntries moves the entries of a covariance that are not held towards the likeliest values
// for a sample covariance. There is no closed form, so it takes Fisher scoring steps.
func (s *gaussianStep) fitFreeEntries(covariance []float64, held []bool, sample []float64) error {
	n := s.dim
	var free [][2]int
	for a := range n {
		for b := range a + 1 {
			if !held[a*n+b] && !held[b*n+a] {
				free = append(free, [2]int{a, b})
			}
		}
	}
	if len(free) > gaussianMaxSolve {
		return gaussianTooManyFree(len(free))
	}
	target := slices.Clone(sample)
	if !s.raiseToFloor(target) {
		return nil
	}
	fitted := slices.Clone(covariance)
	for range 25 {
		if gaussianScore(fitted, target, free, n) < 1e-13 {
			break
		}
	}
	before, _ := gaussianLoss(covariance, sample, n)
	if after, _ := gaussianLoss(fitted, sample, n); after <= before {
		copy(covariance, fitted)
	}
	return nil
}

// gaussianLoss returns log|Σ| + tr(Σ⁻¹·sample), and Σ⁻¹. The loss is +Inf for an invalid Σ.
func gaussianLoss(covariance, sample []float64, n int) (loss float64, precision []float64) {
	factor, inverse := slices.Clone(covariance), make([]float64, n*n)
	if !linalg.Cholesky(factor, n, 100*gaussianSingular) {
		return math.Inf(1), nil
	}
	loss = linalg.LogDet(factor, n)
	linalg.InvertLower(inverse, factor, n)
	precision = factor
	linalg.Gram(precision, inverse, n)
	return loss + kernel.Dot(precision, sample), precision
}

// gaussianScore takes one scoring step, halved until the loss falls, and returns the fall.
func gaussianScore(covariance, sample []float64, free [][2]int, n int) float64 {
	loss, precision := gaussianLoss(covariance, sample, n)
	if precision == nil {
		return 0
	}
	step := gaussianScoringStep(kernel.Dense(precision, n, n), kernel.Dense(sample, n, n), free)
	trial := make([]float64, n*n)
	for length := 1.0; length > 1e-9; length /= 2 {
		copy(trial, covariance)
		for i, entry := range free {
			a, b := entry[0], entry[1]
			trial[a*n+b] += length * step[i]
			trial[b*n+a] += length * step[i]
		}
		if after, _ := gaussianLoss(trial, sample, n); after < loss {
			copy(covariance, trial)
			return loss - after
		}
	}
	return 0
}

// gaussianScoringStep returns the multiple of each E[a][b] + E[b][a] in the Δ for which
// Ω·Δ·Ω = Ω·sample·Ω - Ω at the free entries.
func gaussianScoringStep(precision, sample Matrix, free [][2]int) []float64 {
	half := kernel.NewMatrix(sample.Rows, sample.Cols)
	kernel.MatMul(half, precision, sample)
	m := len(free)
	information, step := make([]float64, m*m), make([]float64, m)
	for i, entry := range free {
		a, b := precision.Row(entry[0]), precision.Row(entry[1])
		step[i] = kernel.Dot(half.Row(entry[0]), b) - a[entry[1]]
		for j, other := range free[:i+1] {
			information[i*m+j] = a[other[0]]*b[other[1]] + a[other[1]]*b[other[0]]
		}
	}
	linalg.Cholesky(information, m, gaussianSingular)
	linalg.Solve(information, step)
	return step
}
