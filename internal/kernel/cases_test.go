package kernel

import (
	"math"
	"math/rand/v2"
)

// arena makes a kernel's arguments from a seed, and remembers all the memory that they lie in.
type arena struct {
	random *rand.Rand
	// awkward arguments are misaligned and have guard values on all sides.
	// Others are laid out for speed.
	awkward bool
	floats  [][]float64
	ints    [][]int
}

func newArena(awkward bool) *arena {
	return &arena{random: rand.New(rand.NewPCG(1, 2)), awkward: awkward}
}

const guard = 12345.0

func (a *arena) matrix(rows, cols int) Matrix {
	m := NewMatrix(rows, cols)
	if a.awkward {
		stride, margin := cols+a.random.IntN(4), 8+a.random.IntN(8)
		memory := make([]float64, rows*stride+2*margin)
		fill(memory, guard)
		a.floats = append(a.floats, memory)
		m = Matrix{memory[margin:][:rows*stride], rows, cols, stride}
	}
	return a.draw(m, func() float64 { return 0.1 + a.random.Float64() })
}

func (a *arena) draw(m Matrix, value func() float64) Matrix {
	for i := range m.Rows {
		for j := range m.Cols {
			m.Set(i, j, value())
		}
	}
	return m
}

// logs has ties and impossible elements.
func (a *arena) logs(rows, cols int) Matrix {
	return a.draw(a.matrix(rows, cols), func() float64 { return math.Log(float64(a.random.IntN(5)) / 3) })
}

func (a *arena) vector(n int) []float64 { return a.matrix(1, n).Row(0) }

// indices returns n multiples of step, each below count·step.
func (a *arena) indices(n, count, step int) []int {
	memory := make([]int, n+16)
	for j := range memory {
		memory[j] = a.random.IntN(count) * step
	}
	a.ints = append(a.ints, memory)
	return memory[8:][:n]
}

func (a *arena) sparse(rows, cols int) *Sparse {
	s := &Sparse{Starts: []int32{0}}
	for range rows {
		for range a.random.IntN(5) {
			s.Index = append(s.Index, a.random.Int32N(int32(cols)))
		}
		s.Starts = append(s.Starts, int32(len(s.Index)))
	}
	s.Values = a.vector(len(s.Index))
	return s
}

// kernelCase prepares a call of a kernel on k rows (and d, where it has a second height) of n columns.
type kernelCase struct {
	name    string
	exact   bool
	prepare func(a *arena, k, d, n int) func()
}

var kernelCases = []kernelCase{
	{"MatMul", false, func(a *arena, k, d, n int) func() {
		dst, x, y := a.matrix(k, n), a.matrix(k, d), a.matrix(d, n)
		return func() { MatMul(dst, x, y) }
	}},
	{"MaxPlus", true, func(a *arena, k, d, n int) func() {
		dst, x, y := a.matrix(k, n), a.logs(k, d), a.logs(d, n)
		return func() { MaxPlus(dst, x, y) }
	}},
	{"SparseMul", false, func(a *arena, k, d, n int) func() {
		dst, x, y := a.matrix(k, n), a.sparse(k, d), a.matrix(d, n)
		return func() { SparseMul(dst, x, y) }
	}},
	{"SparseMaxPlus", true, func(a *arena, k, d, n int) func() {
		dst, x, y := a.matrix(k, n), a.sparse(k, d), a.logs(d, n)
		return func() { SparseMaxPlus(dst, x, y) }
	}},
	{"AddOuter", false, func(a *arena, k, d, n int) func() {
		dst, x, y := a.matrix(k, d), a.matrix(k, n), a.matrix(d, n)
		return func() { AddOuter(dst, x, y) }
	}},
	{"AddOuterLower", false, func(a *arena, k, d, n int) func() {
		dst, x, y := a.matrix(k, d), a.matrix(k, n), a.matrix(d, n)
		return func() {
			AddOuterLower(dst, x, y)
			for i := range min(k, d) {
				clear(dst.Row(i)[i+1:])
			}
		}
	}},
	{"AddMoments", false, func(a *arena, k, _, n int) func() {
		first, second, x, centers, weights := a.vector(k), a.vector(k), a.matrix(k, n), a.vector(k), a.vector(n)
		return func() { AddMoments(first, second, x, centers, weights) }
	}},
	{"DiagonalNorm", false, func(a *arena, k, _, n int) func() {
		dst, x, centers, scales := a.vector(n), a.matrix(k, n), a.vector(k), a.vector(k)
		return func() { DiagonalNorm(dst, x, centers, scales, -2) }
	}},
	{"TriangularNorm", false, func(a *arena, k, _, n int) func() {
		dst, lower, x := a.vector(n), a.matrix(k, k), a.matrix(k, n)
		return func() { TriangularNorm(dst, lower, x, -2) }
	}},
	{"ExpShifted", false, func(a *arena, k, _, n int) func() {
		m, shifts := a.logs(k, n), a.vector(n)
		return func() { ExpShifted(m, shifts) }
	}},
	{"Normalize", false, func(a *arena, k, _, n int) func() {
		m, sums := a.matrix(k, n), a.vector(n)
		return func() { Normalize(m, sums) }
	}},
	{"Absorb", false, func(a *arena, k, _, n int) func() {
		m, likelihood, sums := a.matrix(k, n), a.matrix(k, n), a.vector(n)
		return func() { Absorb(m, likelihood, sums) }
	}},
	{"Smooth", false, func(a *arena, k, _, n int) func() {
		m, evidence, filtered, likelihood := a.matrix(k, n), a.matrix(k, n), a.matrix(k, n), a.matrix(k, n)
		sums := a.vector(n)
		return func() { Smooth(m, evidence, filtered, likelihood, sums) }
	}},
	{"AbsorbMax", true, func(a *arena, k, _, n int) func() {
		m, logLikelihood, shifts := a.logs(k, n), a.logs(k, n), a.vector(n)
		return func() { AbsorbMax(m, logLikelihood, shifts) }
	}},
	{"ArgMax", true, func(a *arena, k, _, n int) func() {
		best, values, m := a.indices(n, 99, 1), a.vector(n), a.logs(k, n)
		return func() { ArgMax(best, values, m) }
	}},
	{"Backtrack", true, func(a *arena, k, _, n int) func() {
		states, x, y := a.indices(n, k, 1), a.logs(k, k), a.logs(k, n)
		return func() { Backtrack(states, x, y) }
	}},
	{"Gather", true, func(a *arena, k, d, n int) func() {
		dst, src, offsets := a.matrix(k, n), a.vector(k*d), a.indices(n, d, k)
		return func() { Gather(dst, src, offsets) }
	}},
	{"ScatterAdd", true, func(a *arena, k, d, n int) func() {
		dst, src, offsets := a.vector(k*d), a.matrix(k, n), a.indices(n, d, k)
		return func() { ScatterAdd(dst, src, offsets) }
	}},
	{"Shift", true, func(a *arena, k, _, n int) func() {
		dst, x, offsets := a.matrix(k, n), a.matrix(k, n), a.vector(k)
		return func() { Shift(dst, x, -1, offsets) }
	}},
	{"ScaleColumns", true, func(a *arena, k, _, n int) func() {
		dst, x, weights := a.matrix(k, n), a.matrix(k, n), a.vector(n)
		return func() { ScaleColumns(dst, x, weights) }
	}},
	vectorCase("Exp", func(dst, x, _ []float64) { Exp(dst, x) }),
	vectorCase("Log", func(dst, x, _ []float64) { Log(dst, x) }),
	vectorCase("Sum", func(dst, x, _ []float64) { fill(dst[:min(1, len(dst))], Sum(x)) }),
	vectorCase("Dot", func(dst, x, y []float64) { fill(dst[:min(1, len(dst))], Dot(x, y)) }),
	vectorCase("AddScaled", func(dst, x, _ []float64) { AddScaled(dst, 0.3, x) }),
	vectorCase("Affine", func(dst, x, _ []float64) { Affine(dst, 0.3, x, 2) }),
	vectorCase("Mul", Mul),
}

func vectorCase(name string, call func(dst, x, y []float64)) kernelCase {
	return kernelCase{name, false, func(a *arena, _, _, n int) func() {
		dst, x, y := a.vector(n), a.vector(n), a.vector(n)
		return func() { call(dst, x, y) }
	}}
}
