package kernel

// AddOuter does dst[i][k] += Σ_j a[i][j]·b[k][j].
func AddOuter(dst, a, b Matrix) { addOuterBand(&dst, &a, &b, b.Rows) }

// AddOuterLower is AddOuter for k ≤ i. It leaves unspecified finite values above the diagonal.
func AddOuterLower(dst, a, b Matrix) { addOuterBand(&dst, &a, &b, 1) }

// addOuterBand is AddOuter for at least every k < i+band.
func addOuterBand(dst, a, b *Matrix, band int) {
	require(sound(a) && shaped(b, b.Rows, a.Cols) && shaped(dst, a.Rows, b.Rows), badShape)
	if a.Cols > 0 {
		addOuter(dst, a, b, band)
	}
}

func addOuterGo(dst, a, b *Matrix, band int) {
	n := a.Cols
	for i := range a.Rows {
		x, out := row(a, i, n), row(dst, i, min(b.Rows, i+band))
		k := 0
		for ; k+4 <= len(out); k += 4 {
			y0, y1, y2, y3 := row(b, k, n), row(b, k+1, n), row(b, k+2, n), row(b, k+3, n)
			var s0, s1, s2, s3 float64
			for j, value := range x {
				s0, s1, s2, s3 = s0+value*y0[j], s1+value*y1[j], s2+value*y2[j], s3+value*y3[j]
			}
			out[k], out[k+1], out[k+2], out[k+3] = out[k]+s0, out[k+1]+s1, out[k+2]+s2, out[k+3]+s3
		}
		for ; k < len(out); k++ {
			out[k] += dotGo(x, row(b, k, n))
		}
	}
}

// AddMoments does first[d] += Σ_j weights[j]·t and second[d] += Σ_j weights[j]·t²,
// where t = x[d][j]-centers[d].
func AddMoments(first, second []float64, x Matrix, centers, weights []float64) {
	require(sound(&x) && min(len(first), len(second), len(centers)) >= x.Rows && len(weights) >= x.Cols, badShape)
	addMoments(first, second, &x, centers, weights)
}

func addMomentsGo(first, second []float64, x *Matrix, centers, weights []float64) {
	weights = weights[:x.Cols]
	for d, center := range centers[:x.Rows] {
		var s1, s2 float64
		for j, value := range row(x, d, len(weights)) {
			t := value - center
			weighted := weights[j] * t
			s1, s2 = s1+weighted, s2+weighted*t
		}
		first[d] += s1
		second[d] += s2
	}
}

// DiagonalNorm sets dst[j] = constant - Σ_d scales[d]·(x[d][j]-centers[d])².
func DiagonalNorm(dst []float64, x Matrix, centers, scales []float64, constant float64) {
	require(sound(&x) && len(dst) >= x.Cols && min(len(centers), len(scales)) >= x.Rows, badShape)
	diagonalNorm(dst, &x, centers, scales, constant)
}

func diagonalNormGo(dst []float64, x *Matrix, centers, scales []float64, constant float64) {
	dst = dst[:x.Cols]
	fill(dst, constant)
	for d, center := range centers[:x.Rows] {
		scale := scales[d]
		for j, value := range row(x, d, len(dst)) {
			t := value - center
			dst[j] -= scale * t * t
		}
	}
}

// TriangularNorm sets dst[j] = constant - Σ_i (Σ_{d ≤ i} lower[i][d]·x[d][j])².
func TriangularNorm(dst []float64, lower, x Matrix, constant float64) {
	require(sound(&x) && shaped(&lower, x.Rows, x.Rows) && len(dst) >= x.Cols, badShape)
	triangularNorm(dst, &lower, &x, constant)
}

func triangularNormGo(dst []float64, lower, x *Matrix, constant float64) {
	var scratch [64]float64
	for from := 0; from < x.Cols; from += len(scratch) {
		part := x.ColRange(from, min(from+len(scratch), x.Cols))
		out, y := dst[from:][:part.Cols], scratch[:part.Cols]
		fill(out, constant)
		for i := range x.Rows {
			combineRows(y, row(lower, i, i+1), &part)
			for j, value := range y {
				out[j] -= value * value
			}
		}
	}
}
