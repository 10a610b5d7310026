package kernel

// Gather sets dst[i][j] = src[offsets[j]+i].
func Gather(dst Matrix, src []float64, offsets []int) {
	require(sound(&dst) && len(offsets) >= dst.Cols, badShape)
	require(dst.Cols == 0 || dst.Rows <= len(src) && gather(&dst, src, offsets), badIndex)
}

func gatherGo(dst *Matrix, src []float64, offsets []int) bool {
	data, rows, stride := dst.Data, dst.Rows, dst.Stride
	for j, offset := range offsets[:dst.Cols] {
		if uint(offset) > uint(len(src)-rows) {
			return false
		}
		for i, value := range src[offset:][:rows] {
			data[i*stride+j] = value
		}
	}
	return true
}

// ScatterAdd does dst[offsets[j]+i] += src[i][j], in order of j. The ranges of two columns are
// either the same or disjoint.
func ScatterAdd(dst []float64, src Matrix, offsets []int) {
	require(sound(&src) && len(offsets) >= src.Cols, badShape)
	require(src.Cols == 0 || src.Rows <= len(dst) && scatterAdd(dst, &src, offsets), badIndex)
}

func scatterAddGo(dst []float64, src *Matrix, offsets []int) bool {
	data, rows, stride := src.Data, src.Rows, src.Stride
	for j, offset := range offsets[:src.Cols] {
		if uint(offset) > uint(len(dst)-rows) {
			return false
		}
		out := dst[offset:][:rows]
		for i := range out {
			out[i] += data[i*stride+j]
		}
	}
	return true
}
