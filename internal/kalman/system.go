// Package kalman filters and smooths a linear-Gaussian chain:
//
//	x[0]   = Mean + noise
//	x[t+1] = Transition·x[t] + noise
//	y[t]   = Loadings·x[t] + offset + coefficients·regressors[t] + noise
//
// Every covariance is carried as a lower triangular root and changed only by reflections, so none
// can turn indefinite. Covariances depend on which cells are missing, but not on the values: rows
// share them once they have settled, and so do whole sequences without gaps.
package kalman

import (
	"errors"
	"math"

	"github.com/hmmrun/hmmrun/internal/kernel"
)

// ErrOverflow says that the arithmetic left the range of a float64.
var ErrOverflow = errors.New("the linear state grows past the range of numbers; look at its transition, and for very large values in the data")

// System is a chain at given parameters. Its sensors are those of all its nodes, in order.
type System struct {
	Mean                 []float64
	Transition, Loadings kernel.Matrix
	// The lower triangular roots of the covariances of the first state, of a move and of the sensors.
	InitialRoot, MoveRoot, SensorRoot kernel.Matrix
	Nodes                             []Node
}

// Node is some sensors that share regressors. A row that lacks a regressor lacks them all.
type Node struct {
	Sensors, Regressors []int // columns of the data
	Offset              []float64
	Coefficients        kernel.Matrix // [sensor][regressor]
	Centers             []float64     // of the regressors, for the statistics
}

func (s *System) size() (states, sensors int) { return s.Loadings.Cols, s.Loadings.Rows }

// baseline sets dst to each sensor's mean where the state is zero, or NaN if a regressor is missing.
func (s *System) baseline(dst, row []float64) {
	for _, node := range s.Nodes {
		for i, sum := range node.Offset {
			for r, column := range node.Regressors {
				sum += node.Coefficients.At(i, r) * row[column]
			}
			dst[i] = sum
		}
		dst = dst[len(node.Sensors):]
	}
}

// columns returns the data's column for each sensor.
func (s *System) columns() (columns []int) {
	for _, node := range s.Nodes {
		columns = append(columns, node.Sensors...)
	}
	return columns
}

// reshape gives m a shape with no gaps between its rows, and unspecified contents.
func reshape(m *kernel.Matrix, rows, cols int) {
	*m = kernel.Matrix{Data: resize(m.Data, rows*cols), Rows: rows, Cols: cols, Stride: cols}
}

func resize[T any](values []T, n int) []T {
	if n > cap(values) {
		return append(values[:cap(values)], make([]T, n-cap(values))...)
	}
	return values[:n]
}

// dot is kernel.Dot for a handful of values, where the call would cost more than the sum.
func dot(x, y []float64) (sum float64) {
	y = y[:len(x)]
	for i, value := range x {
		sum += value * y[i]
	}
	return sum
}

// apply sets dst to m·x.
func apply(dst []float64, m *kernel.Matrix, x []float64) {
	for i := range dst {
		dst[i] = dot(x, m.Data[i*m.Stride:])
	}
}

// add does dst += scale·x.
func add(dst kernel.Matrix, scale float64, x kernel.Matrix) {
	for i := range dst.Rows {
		kernel.AddScaled(dst.Row(i), scale, x.Row(i))
	}
}

// settling is the relative change in a root that is put down to rounding.
const settling = 2e-14

// near reports whether each row of two n×n roots agrees to within a share of its size.
func near(a, b []float64, n int, tolerance float64) bool {
	for i := range n {
		size, change := 0.0, 0.0
		for j := i * n; j <= i*n+i; j++ {
			size, change = size+math.Abs(a[j]), change+math.Abs(a[j]-b[j])
		}
		if !(change <= tolerance*size) {
			return false
		}
	}
	return true
}
