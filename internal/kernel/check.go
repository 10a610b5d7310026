package kernel

// The assembly has no bounds checks, so every exported kernel makes these first.

const (
	badShape = "kernel: the arguments' shapes do not match"
	badIndex = "kernel: an index is out of range"
)

func require(ok bool, problem string) {
	if !ok {
		panic(problem)
	}
}

// sound reports whether all of m's elements lie in its data.
func sound(m *Matrix) bool {
	return m.Rows|m.Cols|m.Stride >= 0 && ((m.Rows-1)*m.Stride+m.Cols <= len(m.Data) || m.Rows == 0 || m.Cols == 0)
}

// shaped reports whether m is sound and has the given shape.
func shaped(m *Matrix, rows, cols int) bool { return m.Rows == rows && m.Cols == cols && sound(m) }
