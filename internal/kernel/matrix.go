// Package kernel holds the float64 loops that inference spends its time in.
//
// A Matrix has one row for each state (or column of data) and one column for each row of data,
// so that vector lanes run over data rows and two states vectorise as well as two hundred.
// Every kernel has a plain Go version, which defines it, and generated AVX2 and AVX-512 versions.
// Kernels allocate nothing and keep no state.
//
// Shapes must match exactly, or the kernel panics. The one freedom is that a slice with a value
// for each row or column of a Matrix may be longer; the rest of it is left alone.
package kernel

import "unsafe"

// Matrix is a view of row-major values: element (i, j) is Data[i*Stride+j].
type Matrix struct {
	Data               []float64
	Rows, Cols, Stride int
}

const cacheLine = 8 // float64 values

// NewMatrix returns a zero matrix laid out for speed; see Resize.
func NewMatrix(rows, cols int) Matrix {
	var m Matrix
	m.Resize(rows, cols)
	return m
}

// Dense views data as a matrix with no gap between its rows.
func Dense(data []float64, rows, cols int) Matrix {
	return Matrix{Data: data[:rows*cols], Rows: rows, Cols: cols, Stride: cols}
}

// Resize gives m a new shape and unspecified contents, reusing its memory where it can.
// Rows start on cache lines, an odd number of them apart, so that a column spreads over the cache's sets.
func (m *Matrix) Resize(rows, cols int) {
	stride := cols
	if cols > 1 {
		stride = ((cols+cacheLine-1)/cacheLine | 1) * cacheLine
	}
	if size := rows * stride; size <= cap(m.Data) {
		m.Data = m.Data[:size]
	} else {
		data := make([]float64, size+cacheLine)
		skip := int(-uintptr(unsafe.Pointer(&data[0])) / 8 % cacheLine)
		m.Data = data[skip : skip+size]
	}
	m.Rows, m.Cols, m.Stride = rows, cols, stride
}

// At returns element (i, j).
func (m Matrix) At(i, j int) float64 { return m.Data[i*m.Stride+j] }

// Set stores element (i, j).
func (m Matrix) Set(i, j int, value float64) { m.Data[i*m.Stride+j] = value }

// Row returns a view of row i.
func (m Matrix) Row(i int) []float64 { return m.Data[i*m.Stride:][:m.Cols] }

// RowRange returns a view of rows from ≤ i < to.
func (m Matrix) RowRange(from, to int) Matrix {
	return Matrix{Data: m.Data[min(from*m.Stride, len(m.Data)):], Rows: to - from, Cols: m.Cols, Stride: m.Stride}
}

// ColRange returns a view of columns from ≤ j < to.
func (m Matrix) ColRange(from, to int) Matrix {
	return Matrix{Data: m.Data[min(from, len(m.Data)):], Rows: m.Rows, Cols: to - from, Stride: m.Stride}
}

// Fill sets every element to value.
func (m Matrix) Fill(value float64) {
	for i := range m.Rows {
		row := m.Row(i)
		for j := range row {
			row[j] = value
		}
	}
}

// CopyFrom copies src, which has m's shape.
func (m Matrix) CopyFrom(src Matrix) {
	for i := range m.Rows {
		copy(m.Row(i), src.Row(i))
	}
}

// Sparse is a matrix in compressed rows: row i holds Values[e] in column Index[e],
// for Starts[i] ≤ e < Starts[i+1].
type Sparse struct {
	Starts, Index []int32
	Values        []float64
}
