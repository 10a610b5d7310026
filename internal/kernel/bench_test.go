package kernel

import (
	"fmt"
	"testing"
)

func reportRate(b *testing.B, work int, unit string) {
	b.ReportMetric(float64(work)*float64(b.N)/float64(b.Elapsed().Nanoseconds()), unit)
}

// BenchmarkPeak is the rate of multiplying and adding in registers, which no kernel can beat.
func BenchmarkPeak(b *testing.B) {
	eachSet(b, func(b *testing.B) {
		const rounds = 10000
		for b.Loop() {
			peak(rounds)
		}
		reportRate(b, rounds*peak(0), "GFLOP/s")
	})
}

// benchmarkShapes returns the rows and columns that a kernel is usually called with.
func benchmarkShapes(name string) [][2]int {
	steps := [][2]int{{2, 1}, {4, 1}, {10, 1}, {2, 32}, {4, 32}, {7, 32}, {16, 8}, {16, 32}, {37, 32}, {200, 32}}
	switch name {
	case "MatMul", "MaxPlus":
		return append(steps, [2]int{2000, 32})
	case "SparseMul", "SparseMaxPlus", "Absorb", "Smooth", "AbsorbMax", "Backtrack":
		return steps
	case "AddOuter":
		return [][2]int{{2, 512}, {4, 512}, {7, 512}, {16, 256}, {37, 256}, {200, 256}, {2000, 256}}
	case "Exp", "Log", "Sum", "Dot", "AddScaled", "Affine", "Mul":
		return [][2]int{{1, 512}}
	}
	return [][2]int{{2, 512}, {4, 512}, {7, 512}, {16, 256}, {37, 256}}
}

func BenchmarkKernels(b *testing.B) {
	eachSet(b, func(b *testing.B) {
		for _, c := range kernelCases {
			for _, shape := range benchmarkShapes(c.name) {
				k, n := shape[0], shape[1]
				operations := map[string]int{ // for each column
					"MatMul": 2 * k * k, "MaxPlus": 2 * k * k, "AddOuter": 2 * k * k, "AddOuterLower": k * (k + 1),
					"TriangularNorm": k * (k + 3), "DiagonalNorm": 4 * k, "AddMoments": 5 * k,
				}[c.name]
				b.Run(fmt.Sprintf("%s/%dx%d", c.name, k, n), func(b *testing.B) {
					call := c.prepare(newArena(false), k, k, n)
					for b.Loop() {
						call()
					}
					if operations > 0 {
						reportRate(b, operations*n, "GFLOP/s")
					} else {
						reportRate(b, k*n, "values/ns")
					}
				})
			}
		}
	})
}
