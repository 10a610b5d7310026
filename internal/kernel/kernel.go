package kernel

import "math"

const (
	// Floor is added to every state's forward probability; see Absorb.
	Floor = 1e-200
	// Tiny keeps products clear of the slow subnormal range.
	Tiny = 1e-280
	// ExpCutoff is the argument below which Exp gives exactly zero; e^-576 is about 1e-250.
	ExpCutoff = -576
	// Lowest stands in for the maximum of a column that holds only -Inf.
	Lowest = -1e300
)

// MatMul sets dst[i][j] = Σ_k a[i][k]·b[k][j].
func MatMul(dst, a, b Matrix) {
	for i := range dst.Rows {
		clear(dst.Row(i))
		for k, w := range a.Row(i) {
			AddScaled(dst.Row(i), w, b.Row(k))
		}
	}
}

// MaxPlus sets dst[i][j] = max_k a[i][k]+b[k][j]. Elements may be -Inf.
func MaxPlus(dst, a, b Matrix) {
	dst.Fill(math.Inf(-1))
	for i := range dst.Rows {
		for k, w := range a.Row(i) {
			for j, x := range b.Row(k) {
				dst.Set(i, j, max(dst.At(i, j), w+x))
			}
		}
	}
}

// SparseMul is MatMul for a sparse a.
func SparseMul(dst Matrix, a *Sparse, b Matrix) {
	for i := range dst.Rows {
		clear(dst.Row(i))
		for e := a.Starts[i]; e < a.Starts[i+1]; e++ {
			AddScaled(dst.Row(i), a.Values[e], b.Row(int(a.Index[e])))
		}
	}
}

// SparseMaxPlus is MaxPlus for a sparse a, whose absent elements are -Inf.
func SparseMaxPlus(dst Matrix, a *Sparse, b Matrix) {
	dst.Fill(math.Inf(-1))
	for i := range dst.Rows {
		for e := a.Starts[i]; e < a.Starts[i+1]; e++ {
			for j, x := range b.Row(int(a.Index[e])) {
				dst.Set(i, j, max(dst.At(i, j), a.Values[e]+x))
			}
		}
	}
}

// AddOuter does dst[i][k] += Σ_j a[i][j]·b[k][j].
func AddOuter(dst, a, b Matrix) {
	for i := range a.Rows {
		for k := range b.Rows {
			dst.Data[i*dst.Stride+k] += Dot(a.Row(i), b.Row(k))
		}
	}
}

// AddOuterLower is AddOuter for k ≤ i. It leaves unspecified finite values above the diagonal.
func AddOuterLower(dst, a, b Matrix) { AddOuter(dst, a, b) }

// ExpShifted sets shifts[j] to the maximum of column j, at least Lowest,
// and m[i][j] to Exp(m[i][j]-shifts[j]).
func ExpShifted(m Matrix, shifts []float64) {
	for j := range m.Cols {
		shifts[j] = Lowest
		for i := range m.Rows {
			shifts[j] = max(shifts[j], m.At(i, j))
		}
	}
	for i := range m.Rows {
		AddScaled(m.Row(i), -1, shifts[:m.Cols])
		Exp(m.Row(i), m.Row(i))
	}
}

// Normalize sets sums[j] to Tiny plus the sum of column j, and divides the column by it.
func Normalize(m Matrix, sums []float64) {
	for j := range m.Cols {
		sums[j] = Tiny
		for i := range m.Rows {
			sums[j] += m.At(i, j)
		}
		for i := range m.Rows {
			m.Set(i, j, m.At(i, j)/sums[j])
		}
	}
}

// Absorb is the evidence half of a forward step: with a = m[i][j]·likelihood[i][j] + Floor,
// it sets sums[j] = Σ_i a and m[i][j] = a/sums[j].
func Absorb(m, likelihood Matrix, sums []float64) {
	for i := range m.Rows {
		for j := range m.Cols {
			m.Set(i, j, m.At(i, j)*likelihood.At(i, j)+Floor)
		}
	}
	Normalize(m, sums)
}

// Smooth is the evidence half of a backward step. With β = m[i][j] on entry, it sets
// evidence[i][j] = β·likelihood[i][j]/sums[j] + Tiny and m[i][j] = β·filtered[i][j] + Tiny.
func Smooth(m, evidence, filtered, likelihood Matrix, sums []float64) {
	for i := range m.Rows {
		for j := range m.Cols {
			beta := m.At(i, j)
			evidence.Set(i, j, beta*likelihood.At(i, j)/sums[j]+Tiny)
			m.Set(i, j, beta*filtered.At(i, j)+Tiny)
		}
	}
}

// AbsorbMax is Absorb for best paths: with a = m[i][j] + logLikelihood[i][j], it sets
// shifts[j] = max_i a, at least Lowest, and m[i][j] = a - shifts[j].
func AbsorbMax(m, logLikelihood Matrix, shifts []float64) {
	for j := range m.Cols {
		shifts[j] = Lowest
		for i := range m.Rows {
			m.Set(i, j, m.At(i, j)+logLikelihood.At(i, j))
			shifts[j] = max(shifts[j], m.At(i, j))
		}
		for i := range m.Rows {
			m.Set(i, j, m.At(i, j)-shifts[j])
		}
	}
}

// ArgMax sets best[j] to the first i that maximises m[i][j], and values[j] to that maximum.
func ArgMax(best []int, values []float64, m Matrix) {
	for j := range m.Cols {
		best[j], values[j] = 0, m.At(0, j)
		for i := range m.Rows {
			if m.At(i, j) > values[j] {
				best[j], values[j] = i, m.At(i, j)
			}
		}
	}
}

// Backtrack replaces states[j] by the first k that maximises a[states[j]][k] + b[k][j]:
// the k that MaxPlus chose for that element.
func Backtrack(states []int, a, b Matrix) {
	for j := range b.Cols {
		best, value := 0, math.Inf(-1)
		for k, w := range a.Row(states[j]) {
			if w+b.At(k, j) > value {
				best, value = k, w+b.At(k, j)
			}
		}
		states[j] = best
	}
}

// Gather sets dst[i][j] = src[offsets[j]+i].
func Gather(dst Matrix, src []float64, offsets []int) {
	for j, offset := range offsets[:dst.Cols] {
		for i, x := range src[offset:][:dst.Rows] {
			dst.Set(i, j, x)
		}
	}
}

// ScatterAdd does dst[offsets[j]+i] += src[i][j], in order of j. The ranges of two columns are
// either the same or disjoint.
func ScatterAdd(dst []float64, src Matrix, offsets []int) {
	for j, offset := range offsets[:src.Cols] {
		for i := range src.Rows {
			dst[offset+i] += src.At(i, j)
		}
	}
}

// DiagonalNorm sets dst[j] = constant - Σ_d scales[d]·(x[d][j]-centers[d])².
func DiagonalNorm(dst []float64, x Matrix, centers, scales []float64, constant float64) {
	for j := range x.Cols {
		dst[j] = constant
		for d := range x.Rows {
			t := x.At(d, j) - centers[d]
			dst[j] -= scales[d] * t * t
		}
	}
}

// TriangularNorm sets dst[j] = constant - Σ_i (Σ_{d ≤ i} lower[i][d]·x[d][j])².
// Above the diagonal, lower must hold zeros.
func TriangularNorm(dst []float64, lower, x Matrix, constant float64) {
	for j := range x.Cols {
		dst[j] = constant
		for i := range x.Rows {
			var y float64
			for d := range i + 1 {
				y += lower.At(i, d) * x.At(d, j)
			}
			dst[j] -= y * y
		}
	}
}

// AddMoments does first[d] += Σ_j weights[j]·t and second[d] += Σ_j weights[j]·t²,
// where t = x[d][j]-centers[d].
func AddMoments(first, second []float64, x Matrix, centers, weights []float64) {
	for d := range x.Rows {
		for j, value := range x.Row(d) {
			t := value - centers[d]
			first[d] += weights[j] * t
			second[d] += weights[j] * t * t
		}
	}
}

// Shift sets dst[i][j] = x[i][j] + sign·offsets[i]; dst may be x.
func Shift(dst, x Matrix, sign float64, offsets []float64) {
	for i := range x.Rows {
		Affine(dst.Row(i), 1, x.Row(i), sign*offsets[i])
	}
}

// ScaleColumns sets dst[i][j] = x[i][j]·weights[j]; dst may be x.
func ScaleColumns(dst, x Matrix, weights []float64) {
	for i := range x.Rows {
		Mul(dst.Row(i), x.Row(i), weights[:x.Cols])
	}
}

// Exp sets dst[j] = e^x[j], or 0 below ExpCutoff; dst may be x.
func Exp(dst, x []float64) {
	for j, value := range x {
		if dst[j] = 0; !(value < ExpCutoff) {
			dst[j] = math.Exp(value)
		}
	}
}

// Log sets dst[j] = log x[j]; dst may be x.
func Log(dst, x []float64) {
	for j, value := range x {
		dst[j] = math.Log(value)
	}
}

// Sum returns Σ x[j].
func Sum(x []float64) (sum float64) {
	for _, value := range x {
		sum += value
	}
	return sum
}

// Dot returns Σ x[j]·y[j].
func Dot(x, y []float64) (sum float64) {
	for j, value := range x {
		sum += value * y[j]
	}
	return sum
}

// AddScaled does dst[j] += a·x[j].
func AddScaled(dst []float64, a float64, x []float64) {
	for j, value := range x {
		dst[j] += a * value
	}
}

// Affine sets dst[j] = a·x[j] + b; dst may be x.
func Affine(dst []float64, a float64, x []float64, b float64) {
	for j, value := range x {
		dst[j] = a*value + b
	}
}

// Mul sets dst[j] = x[j]·y[j]; dst may be x or y.
func Mul(dst, x, y []float64) {
	for j, value := range x {
		dst[j] = value * y[j]
	}
}
