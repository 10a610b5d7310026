package kernel

import "math"

// ExpShifted sets shifts[j] to the maximum of column j, at least Lowest,
// and m[i][j] to Exp(m[i][j]-shifts[j]).
func ExpShifted(m Matrix, shifts []float64) {
	require(sound(&m) && len(shifts) >= m.Cols, badShape)
	expShifted(&m, shifts)
}

func expShiftedGo(m *Matrix, shifts []float64) {
	shifts = shifts[:m.Cols]
	fill(shifts, Lowest)
	for i := range m.Rows {
		for j, value := range row(m, i, len(shifts)) {
			shifts[j] = raised(shifts[j], value)
		}
	}
	for i := range m.Rows {
		x := row(m, i, len(shifts))
		addScaledGo(x, -1, shifts)
		expGo(x, x)
	}
}

// Normalize sets sums[j] to Tiny plus the sum of column j, and divides the column by it.
func Normalize(m Matrix, sums []float64) {
	require(sound(&m) && len(sums) >= m.Cols, badShape)
	normalize(&m, sums)
}

func normalizeGo(m *Matrix, sums []float64) {
	sums = sums[:m.Cols]
	fill(sums, Tiny)
	for i := range m.Rows {
		addScaledGo(sums, 1, row(m, i, len(sums)))
	}
	divideColumns(m, sums)
}

// reciprocals is room for those of a run of columns, so that each column needs one division.
type reciprocals [32]float64

// of returns the reciprocals of as many of x as fit.
func (r *reciprocals) of(x []float64) []float64 {
	x = x[:min(len(x), len(r))]
	for j, value := range x {
		r[j] = 1 / value
	}
	return r[:len(x)]
}

func divideColumns(m *Matrix, sums []float64) {
	var room reciprocals
	for from := 0; from < len(sums); from += len(room) {
		scales := room.of(sums[from:])
		for i := range m.Rows {
			x := m.Data[i*m.Stride+from:][:len(scales)]
			mulGo(x, x, scales)
		}
	}
}

// Absorb is the evidence half of a forward step: with a = m[i][j]·likelihood[i][j] + Floor,
// it sets sums[j] = Σ_i a and m[i][j] = a/sums[j].
func Absorb(m, likelihood Matrix, sums []float64) {
	require(sound(&m) && shaped(&likelihood, m.Rows, m.Cols) && len(sums) >= m.Cols, badShape)
	absorb(&m, &likelihood, sums)
}

func absorbGo(m, likelihood *Matrix, sums []float64) {
	sums = sums[:m.Cols]
	fill(sums, Tiny)
	for i := range m.Rows {
		x := row(m, i, len(sums))
		for j, value := range row(likelihood, i, len(sums)) {
			a := x[j]*value + Floor
			x[j] = a
			sums[j] += a
		}
	}
	divideColumns(m, sums)
}

// Smooth is the evidence half of a backward step. With β = m[i][j] on entry, it sets
// evidence[i][j] = β·likelihood[i][j]/sums[j] + Tiny and m[i][j] = β·filtered[i][j] + Tiny.
func Smooth(m, evidence, filtered, likelihood Matrix, sums []float64) {
	require(sound(&m) && shaped(&evidence, m.Rows, m.Cols) && shaped(&filtered, m.Rows, m.Cols) &&
		shaped(&likelihood, m.Rows, m.Cols) && len(sums) >= m.Cols, badShape)
	smooth(&m, &evidence, &filtered, &likelihood, sums)
}

func smoothGo(m, evidence, filtered, likelihood *Matrix, sums []float64) {
	var room reciprocals
	for from := 0; from < m.Cols; from += len(room) {
		scales := room.of(sums[from:m.Cols])
		for i := range m.Rows {
			part := func(m *Matrix) []float64 { return m.Data[i*m.Stride+from:][:len(scales)] }
			x, e, f, l := part(m), part(evidence), part(filtered), part(likelihood)
			for j, beta := range x {
				e[j], x[j] = beta*(l[j]*scales[j])+Tiny, beta*f[j]+Tiny
			}
		}
	}
}

// AbsorbMax is Absorb for best paths: with a = m[i][j] + logLikelihood[i][j], it sets
// shifts[j] = max_i a, at least Lowest, and m[i][j] = a - shifts[j].
func AbsorbMax(m, logLikelihood Matrix, shifts []float64) {
	require(sound(&m) && shaped(&logLikelihood, m.Rows, m.Cols) && len(shifts) >= m.Cols, badShape)
	absorbMax(&m, &logLikelihood, shifts)
}

func absorbMaxGo(m, logLikelihood *Matrix, shifts []float64) {
	shifts = shifts[:m.Cols]
	fill(shifts, Lowest)
	for i := range m.Rows {
		x := row(m, i, len(shifts))
		for j, value := range row(logLikelihood, i, len(shifts)) {
			x[j] += value
			shifts[j] = raised(shifts[j], x[j])
		}
	}
	for i := range m.Rows {
		addScaledGo(row(m, i, len(shifts)), -1, shifts)
	}
}

// ArgMax sets best[j] to the first i that maximises m[i][j], and values[j] to that maximum.
func ArgMax(best []int, values []float64, m Matrix) {
	require(sound(&m) && m.Rows > 0 && min(len(best), len(values)) >= m.Cols, badShape)
	argMax(best, values, &m)
}

func argMaxGo(best []int, values []float64, m *Matrix) {
	n := m.Cols
	best, values = best[:n], values[:n]
	clear(best)
	copy(values, m.Data)
	for i := 1; i < m.Rows; i++ {
		for j, value := range row(m, i, n) {
			if value > values[j] {
				best[j], values[j] = i, value
			}
		}
	}
}

// Backtrack replaces states[j] by the first k that maximises a[states[j]][k] + b[k][j]:
// the k that MaxPlus chose for that element.
func Backtrack(states []int, a, b Matrix) {
	require(sound(&a) && shaped(&b, a.Cols, b.Cols) && len(states) >= b.Cols, badShape)
	require(backtrack(states, &a, &b), badIndex)
}

func backtrackGo(states []int, a, b *Matrix) bool {
	for j, state := range states[:b.Cols] {
		if uint(state) >= uint(a.Rows) {
			return false
		}
		best, highest := 0, math.Inf(-1)
		for k, w := range row(a, state, a.Cols) {
			if value := w + b.Data[k*b.Stride+j]; value > highest {
				best, highest = k, value
			}
		}
		states[j] = best
	}
	return true
}
