package kernel

import "math"

// MatMul sets dst[i][j] = Σ_k a[i][k]·b[k][j].
func MatMul(dst, a, b Matrix) {
	require(sound(&a) && shaped(&b, a.Cols, dst.Cols) && shaped(&dst, a.Rows, b.Cols), badShape)
	matMul(&dst, &a, &b)
}

func matMulGo(dst, a, b *Matrix) {
	for i := range dst.Rows {
		out, weights := row(dst, i, dst.Cols), row(a, i, a.Cols)
		if len(out) == 1 {
			var total float64
			for k, w := range weights {
				total += w * b.Data[k*b.Stride]
			}
			out[0] = total
			continue
		}
		combineRows(out, weights, b)
	}
}

// combineRows sets out[j] = Σ_k weights[k]·b[k][j], four rows to a pass.
func combineRows(out, weights []float64, b *Matrix) {
	clear(out)
	k, n := 0, len(out)
	for ; k+4 <= len(weights); k += 4 {
		w0, w1, w2, w3 := weights[k], weights[k+1], weights[k+2], weights[k+3]
		x0, x1, x2, x3 := row(b, k, n), row(b, k+1, n), row(b, k+2, n), row(b, k+3, n)
		for j := range out {
			out[j] = out[j] + w0*x0[j] + w1*x1[j] + w2*x2[j] + w3*x3[j]
		}
	}
	for ; k < len(weights); k++ {
		addScaledGo(out, weights[k], row(b, k, n))
	}
}

// row is the first n values of row i. The compiler knows its length, so loops need no bounds checks.
func row(m *Matrix, i, n int) []float64 { return m.Data[i*m.Stride:][:n] }

// MaxPlus sets dst[i][j] = max_k a[i][k]+b[k][j]. Elements may be -Inf.
func MaxPlus(dst, a, b Matrix) {
	require(sound(&a) && shaped(&b, a.Cols, dst.Cols) && shaped(&dst, a.Rows, b.Cols), badShape)
	maxPlus(&dst, &a, &b)
}

func maxPlusGo(dst, a, b *Matrix) {
	for i := range dst.Rows {
		out, weights := row(dst, i, dst.Cols), row(a, i, a.Cols)
		if len(out) == 1 {
			best := math.Inf(-1)
			for k, w := range weights {
				best = raised(best, w+b.Data[k*b.Stride])
			}
			out[0] = best
			continue
		}
		fill(out, math.Inf(-1))
		k, n := 0, len(out)
		for ; k+4 <= len(weights); k += 4 {
			w0, w1, w2, w3 := weights[k], weights[k+1], weights[k+2], weights[k+3]
			x0, x1, x2, x3 := row(b, k, n), row(b, k+1, n), row(b, k+2, n), row(b, k+3, n)
			for j, best := range out {
				out[j] = raised(raised(raised(raised(best, w0+x0[j]), w1+x1[j]), w2+x2[j]), w3+x3[j])
			}
		}
		for ; k < len(weights); k++ {
			raiseAll(out, weights[k], row(b, k, n))
		}
	}
}

// raised is the vector instructions' maximum, which unlike max ignores an x that is NaN.
func raised(best, x float64) float64 {
	if x > best {
		return x
	}
	return best
}

// raiseAll raises best[j] to w+x[j].
func raiseAll(best []float64, w float64, x []float64) {
	for j, value := range x[:len(best)] {
		best[j] = raised(best[j], w+value)
	}
}

func fill(x []float64, value float64) {
	for j := range x {
		x[j] = value
	}
}

// SparseMul is MatMul for a sparse a.
func SparseMul(dst Matrix, a *Sparse, b Matrix) {
	require(hasRows(a, dst.Rows) && sound(&dst) && shaped(&b, b.Rows, dst.Cols), badShape)
	require(sparseMul(&dst, a, &b), badIndex)
}

func hasRows(a *Sparse, rows int) bool {
	return len(a.Starts) == rows+1 && len(a.Index) == len(a.Values)
}

func sparseMulGo(dst *Matrix, a *Sparse, b *Matrix) bool {
	for i := range dst.Rows {
		out := row(dst, i, dst.Cols)
		clear(out)
		for e := a.Starts[i]; e < a.Starts[i+1]; e++ {
			k := int(a.Index[e])
			if uint(k) >= uint(b.Rows) {
				return false
			}
			addScaledGo(out, a.Values[e], row(b, k, len(out)))
		}
	}
	return true
}

// SparseMaxPlus is MaxPlus for a sparse a, whose absent elements are -Inf.
func SparseMaxPlus(dst Matrix, a *Sparse, b Matrix) {
	require(hasRows(a, dst.Rows) && sound(&dst) && shaped(&b, b.Rows, dst.Cols), badShape)
	require(sparseMaxPlus(&dst, a, &b), badIndex)
}

func sparseMaxPlusGo(dst *Matrix, a *Sparse, b *Matrix) bool {
	for i := range dst.Rows {
		out := row(dst, i, dst.Cols)
		fill(out, math.Inf(-1))
		for e := a.Starts[i]; e < a.Starts[i+1]; e++ {
			k := int(a.Index[e])
			if uint(k) >= uint(b.Rows) {
				return false
			}
			raiseAll(out, a.Values[e], row(b, k, len(out)))
		}
	}
	return true
}
