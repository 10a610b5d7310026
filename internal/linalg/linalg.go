// Package linalg factorises small symmetric matrices, with no allocation and no panic on bad values.
//
// A matrix is n×n values in row-major order.
package linalg

import (
	"math"

	"github.com/hmmrun/hmmrun/internal/kernel"
)

// Cholesky replaces a, of which it reads the lower triangle, by the lower triangular L with
// L·Lᵀ = a, and reports whether a is positive definite. A variable that those before it explain
// to within the fraction tolerance of its diagonal entry is dropped: its column of L is zero.
func Cholesky(a []float64, n int, tolerance float64) (definite bool) {
	definite = true
	for i := range n {
		row := a[i*n:][:n]
		for j := range i {
			if pivot := a[j*n+j]; pivot > 0 {
				row[j] = (row[j] - kernel.Dot(row[:j], a[j*n:][:j])) / pivot
			} else {
				row[j] = 0
			}
		}
		if rest := row[i] - kernel.Dot(row[:i], row[:i]); rest > 0 && rest > tolerance*row[i] {
			row[i] = math.Sqrt(rest)
		} else {
			row[i], definite = 0, false
		}
		clear(row[i+1:])
	}
	return definite
}

// Solve replaces b by the x with L·Lᵀ·x = b, in which dropped variables are zero.
func Solve(l, b []float64) {
	n := len(b)
	for i := range n {
		b[i] = (b[i] - kernel.Dot(l[i*n:][:i], b[:i])) * reciprocal(l[i*n+i])
	}
	for i := n - 1; i >= 0; i-- {
		b[i] *= reciprocal(l[i*n+i])
		kernel.AddScaled(b[:i], -b[i], l[i*n:][:i])
	}
}

// InvertLower sets dst, which must not be l, to L⁻¹. The rows of dropped variables are zero.
func InvertLower(dst, l []float64, n int) {
	clear(dst[:n*n])
	for i := range n {
		row, scale := dst[i*n:][:n], reciprocal(l[i*n+i])
		for j := range i {
			kernel.AddScaled(row[:j+1], -scale*l[i*n+j], dst[j*n:][:j+1])
		}
		row[i] = scale
	}
}

// Gram sets dst, which must not be w, to Wᵀ·W for a lower triangular W. For W = L⁻¹ that is (L·Lᵀ)⁻¹.
func Gram(dst, w []float64, n int) {
	clear(dst[:n*n])
	for k := range n {
		row := w[k*n:][:k+1]
		for i, value := range row {
			kernel.AddScaled(dst[i*n:][:k+1], value, row)
		}
	}
}

// LogDet returns the log-determinant of L·Lᵀ, over the variables that were not dropped.
func LogDet(l []float64, n int) (sum float64) {
	for i := range n {
		if pivot := l[i*n+i]; pivot > 0 {
			sum += 2 * math.Log(pivot)
		}
	}
	return sum
}

func reciprocal(pivot float64) float64 {
	if pivot == 0 {
		return 0
	}
	return 1 / pivot
}
