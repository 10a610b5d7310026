package kernel

// Shift sets dst[i][j] = x[i][j] + sign·offsets[i]; dst may be x.
func Shift(dst, x Matrix, sign float64, offsets []float64) {
	require(sound(&x) && shaped(&dst, x.Rows, x.Cols) && len(offsets) >= x.Rows, badShape)
	for i, offset := range offsets[:x.Rows] {
		affine(row(&dst, i, x.Cols), 1, row(&x, i, x.Cols), sign*offset)
	}
}

// ScaleColumns sets dst[i][j] = x[i][j]·weights[j]; dst may be x.
func ScaleColumns(dst, x Matrix, weights []float64) {
	require(sound(&x) && shaped(&dst, x.Rows, x.Cols) && len(weights) >= x.Cols, badShape)
	for i := range x.Rows {
		mul(row(&dst, i, x.Cols), row(&x, i, x.Cols), weights)
	}
}

// Sum returns Σ x[j].
func Sum(x []float64) float64 { return sum(x) }

func sumGo(x []float64) float64 {
	var s0, s1, s2, s3 float64
	for ; len(x) >= 4; x = x[4:] {
		s0, s1, s2, s3 = s0+x[0], s1+x[1], s2+x[2], s3+x[3]
	}
	for _, value := range x {
		s0 += value
	}
	return (s0 + s1) + (s2 + s3)
}

// Dot returns Σ x[j]·y[j].
func Dot(x, y []float64) float64 {
	require(len(x) == len(y), badShape)
	return dot(x, y)
}

func dotGo(x, y []float64) float64 {
	var s0, s1, s2, s3 float64
	for ; len(x) >= 4 && len(y) >= 4; x, y = x[4:], y[4:] {
		s0, s1, s2, s3 = s0+x[0]*y[0], s1+x[1]*y[1], s2+x[2]*y[2], s3+x[3]*y[3]
	}
	for j, value := range y[:len(x)] {
		s0 += x[j] * value
	}
	return (s0 + s1) + (s2 + s3)
}

// AddScaled does dst[j] += a·x[j].
func AddScaled(dst []float64, a float64, x []float64) {
	require(len(dst) == len(x), badShape)
	addScaled(dst, a, x)
}

func addScaledGo(dst []float64, a float64, x []float64) {
	for j, value := range x[:len(dst)] {
		dst[j] += a * value
	}
}

// Affine sets dst[j] = a·x[j] + b; dst may be x.
func Affine(dst []float64, a float64, x []float64, b float64) {
	require(len(dst) == len(x), badShape)
	affine(dst, a, x, b)
}

func affineGo(dst []float64, a float64, x []float64, b float64) {
	for j, value := range x[:len(dst)] {
		dst[j] = a*value + b
	}
}

// Mul sets dst[j] = x[j]·y[j]; dst may be x or y.
func Mul(dst, x, y []float64) {
	require(len(dst) == len(x) && len(dst) == len(y), badShape)
	mul(dst, x, y)
}

func mulGo(dst, x, y []float64) {
	y = y[:len(dst)]
	for j, value := range x[:len(dst)] {
		dst[j] = value * y[j]
	}
}
