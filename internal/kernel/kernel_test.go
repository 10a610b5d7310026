package kernel

import (
	"fmt"
	"math"
	"slices"
	"testing"
)

// eachSet runs a test or benchmark with each instruction set that this processor has.
func eachSet[T interface{ Run(string, func(T)) bool }](t T, body func(T)) {
	defer func(before instructionSet) { active = before }(active)
	for active = range supported() + 1 {
		t.Run(Set(), body)
	}
}

func (c kernelCase) outcome(set instructionSet, k, d, n int) *arena {
	defer func(before instructionSet) { active = before }(active)
	active = set
	a := newArena(true)
	c.prepare(a, k, d, n)()
	return a
}

func (c kernelCase) compareWithTwin(set instructionSet, k, d, n int) error {
	got, want := c.outcome(set, k, d, n), c.outcome(plain, k, d, n)
	for argument := range want.floats {
		for j, w := range want.floats[argument] {
			g := got.floats[argument][j]
			near := !c.exact && !math.IsInf(w, 0) && math.Abs(g-w) <= 1e-13*max(1, math.Abs(w))
			if math.Float64bits(g) != math.Float64bits(w) && !near {
				return fmt.Errorf("argument %d has %v at %d, want %v", argument, g, j, w)
			}
		}
	}
	if !slices.EqualFunc(got.ints, want.ints, slices.Equal) {
		return fmt.Errorf("indices are %v, want %v", got.ints, want.ints)
	}
	return nil
}

func TestAssemblyEqualsTwin(t *testing.T) {
	for set := avx2; set <= supported(); set++ {
		for _, c := range kernelCases {
			t.Run(setNames[set]+"/"+c.name, func(t *testing.T) {
				for _, k := range []int{1, 2, 3, 4, 5, 6, 7, 8, 9, 13, 16, 23} {
					for _, d := range []int{1, 2, 3, 4, 11, k} {
						for _, n := range []int{0, 1, 3, 8, 21, 32, 127} {
							if err := c.compareWithTwin(set, k, d, n); err != nil {
								t.Fatalf("k=%d d=%d n=%d: %v", k, d, n, err)
							}
						}
					}
				}
			})
		}
	}
}

// These kernels do part of their work in the wrapper, which the twin shares.
func TestWrappersFollowTheirDefinitions(t *testing.T) {
	eachSet(t, func(t *testing.T) {
		const k, n = 11, 21
		a := newArena(true)
		x, offsets, weights := a.matrix(k, n), a.vector(k), a.vector(n)
		shifted, scaled, full, lower := NewMatrix(k, n), NewMatrix(k, n), NewMatrix(k, k), NewMatrix(k, k)
		Shift(shifted, x, -1, offsets)
		ScaleColumns(scaled, x, weights)
		AddOuter(full, x, scaled)
		AddOuterLower(lower, x, scaled)
		for i := range k {
			for j := range n {
				if shifted.At(i, j) != x.At(i, j)-offsets[i] || scaled.At(i, j) != x.At(i, j)*weights[j] {
					t.Fatalf("Shift or ScaleColumns is wrong at %d, %d", i, j)
				}
			}
			for j := range k {
				want := Dot(x.Row(i), scaled.Row(j))
				if math.Abs(full.At(i, j)-want) > 1e-12 || j <= i && math.Abs(lower.At(i, j)-want) > 1e-12 {
					t.Fatalf("AddOuter or AddOuterLower is wrong at %d, %d", i, j)
				}
			}
		}
	})
}

func TestKernelsDoNotAllocate(t *testing.T) {
	eachSet(t, func(t *testing.T) {
		for _, c := range kernelCases {
			if n := testing.AllocsPerRun(3, c.prepare(newArena(false), 5, 5, 37)); n > 0 {
				t.Errorf("%s allocates %v times", c.name, n)
			}
		}
	})
}

func TestBadArgumentsPanic(t *testing.T) {
	m, v := NewMatrix, func(n int) []float64 { return make([]float64, n) }
	short := Matrix{Data: v(7), Rows: 2, Cols: 4, Stride: 4}
	lastIs := func(index int) []int { return append(make([]int, 7), index) }
	sparse := func(end, index int32) *Sparse { return &Sparse{[]int32{0, end}, []int32{index}, v(1)} }
	calls := map[string]func(){
		"inner size":      func() { MatMul(m(2, 4), m(2, 3), m(2, 4)) },
		"short data":      func() { MaxPlus(m(2, 4), m(2, 2), short) },
		"outer size":      func() { AddOuter(m(2, 2), m(2, 4), m(3, 4)) },
		"short sums":      func() { Absorb(m(2, 4), m(2, 4), v(3)) },
		"unequal lengths": func() { Dot(v(3), v(4)) },
		"sparse column":   func() { SparseMul(m(1, 8), sparse(1, 2), m(2, 8)) },
		"negative column": func() { SparseMaxPlus(m(1, 8), sparse(1, -1), m(2, 8)) },
		"sparse start":    func() { SparseMul(m(1, 8), sparse(2, 0), m(2, 8)) },
		"state":           func() { Backtrack(lastIs(2), m(2, 2), m(2, 8)) },
		"gather offset":   func() { Gather(m(2, 8), v(4), lastIs(3)) },
		"negative offset": func() { Gather(m(2, 8), v(4), lastIs(-1)) },
		"short source":    func() { Gather(m(4, 8), v(1), lastIs(0)) },
		"scatter offset":  func() { ScatterAdd(v(4), m(2, 8), lastIs(3)) },
	}
	eachSet(t, func(t *testing.T) {
		for name, call := range calls {
			t.Run(name, func(t *testing.T) {
				defer func() {
					if recover() == nil {
						t.Error("no panic")
					}
				}()
				call()
			})
		}
	})
}

// Sums of zeros show the constants that the comparison with the twin is too coarse to see.
func TestFloors(t *testing.T) {
	eachSet(t, func(t *testing.T) {
		const n = 45
		all := func(name string, x []float64, want float64) {
			if slices.ContainsFunc(x, func(got float64) bool { return got != want }) {
				t.Errorf("%s = %v, want %v", name, x, want)
			}
		}
		m, evidence, zeros, sums := NewMatrix(2, n), NewMatrix(2, n), NewMatrix(2, n), make([]float64, n)
		Normalize(m, sums)
		all("Normalize's sums", sums, Tiny)
		all("normalized", m.Row(1), 0)
		Absorb(m, zeros, sums)
		all("Absorb's sums", sums, 2*Floor)
		Smooth(m, evidence, zeros, zeros, sums)
		all("smoothed", m.Row(1), Tiny)
		all("evidence", evidence.Row(1), Tiny)
		m.Fill(math.Inf(-1))
		ExpShifted(m, sums)
		all("shifts", sums, Lowest)
		all("exponentials", m.Row(1), 0)
	})
}

func TestChooseNeverRaises(t *testing.T) {
	for wanted, want := range map[string]instructionSet{"": avx2, "go": plain, "avx2": avx2, "avx512": avx2} {
		if got := choose(avx2, wanted); got != want {
			t.Errorf("choose(avx2, %q) = %s", wanted, setNames[got])
		}
	}
}
