package kernel

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestScansEqualTheirSteps(t *testing.T) {
	const k, steps = 3, 5
	for _, lanes := range []int{1, 8, 13} {
		n := steps * lanes
		slot := func(m Matrix, step int) Matrix { return m.ColRange(step*lanes, (step+1)*lanes) }
		var results [2][]float64
		for scanned := range 2 {
			rng := rand.New(rand.NewPCG(1, 2))
			random := func(cols int) Matrix {
				m := NewMatrix(k, cols)
				for i := range m.Data {
					m.Data[i] = rng.Float64()
				}
				return m
			}
			moves, likelihood, evidence, sums := random(k), random(n), random(n), make([]float64, n)
			ahead, behind, best := random(n+lanes), random(n+lanes), random(n+lanes)
			if scanned == 1 {
				ForwardMax(best, moves, likelihood, sums, lanes)
				Forward(ahead, moves, likelihood, sums, lanes)
				Backward(behind, moves, evidence, ahead.ColRange(lanes, n+lanes), likelihood, sums, lanes)
			}
			for step := 0; scanned == 0 && step < steps; step++ {
				MaxPlus(slot(best, step+1), moves, slot(best, step))
				AbsorbMax(slot(best, step+1), slot(likelihood, step), sums[step*lanes:])
				MatMul(slot(ahead, step+1), moves, slot(ahead, step))
				Absorb(slot(ahead, step+1), slot(likelihood, step), sums[step*lanes:])
			}
			for step := steps - 1; scanned == 0 && step >= 0; step-- {
				Smooth(slot(behind, step+1), slot(evidence, step), slot(ahead, step+1), slot(likelihood, step), sums[step*lanes:])
				MatMul(slot(behind, step), moves, slot(evidence, step))
			}
			results[scanned] = slices.Concat(ahead.Data, behind.Data, best.Data, evidence.Data, sums)
		}
		if !slices.Equal(results[0], results[1]) {
			t.Errorf("with %d lanes, the scans differ from their steps", lanes)
		}
	}
}
