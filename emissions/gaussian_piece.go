package emissions

import (
	"iter"
	"math"
	"slices"
	"sync"

	"github.com/hmmrun/hmmrun/internal/kernel"
)

// gaussianPiece is a run of rows that fits in the cache, with the scratch space to work on it.
type gaussianPiece struct {
	from, to int           // within the block
	observed Matrix        // with gaps, a copy whose missing cells may be overwritten
	gaps     bool          // some cell is missing
	holes    [][]int       // with gaps: for each column, the rows where it is missing or a regressor is
	voidRows []int         // those that are a hole in every column
	gapRows  []gaussianGap // the others with a hole, under a covariance matrix
	stacked  Matrix        // ones, the regressors less their centres, and one cell's residuals

	filled, weighted, product, components Matrix
	weights, sums, zeros, work            []float64
	missing, counts                       []int
	key                                   []byte
}

var gaussianPieces = sync.Pool{New: func() any { return new(gaussianPiece) }}

func (d *gaussianDensity) pieces(rows Block) iter.Seq[*gaussianPiece] {
	return func(yield func(*gaussianPiece) bool) {
		p := gaussianPieces.Get().(*gaussianPiece)
		length := min(max(4096/(d.dim+d.terms)&^63, 128), 1024)
		for p.from = 0; p.from < rows.Cols; p.from += length {
			p.to = min(p.from+length, rows.Cols)
			d.load(p, Block{rows.ColRange(p.from, p.to), rows.Gaps})
			if !yield(p) {
				break
			}
		}
		p.observed = Matrix{} // the pool must not keep the data alive
		gaussianPieces.Put(p)
	}
}

// gaussianResize returns n values of unspecified contents, reusing buffer where it can.
func gaussianResize[T any](buffer []T, n int) []T { return slices.Grow(buffer[:0], n)[:n] }

func (d *gaussianDensity) load(p *gaussianPiece, rows Block) {
	n := rows.Cols
	p.observed = rows.RowRange(0, d.dim)
	p.gaps = rows.Gaps && gaussianHasGaps(rows.RowRange(0, d.dim+len(d.regressors)))
	p.voidRows, p.gapRows = p.voidRows[:0], p.gapRows[:0]
	p.weights = gaussianResize(p.weights, n)
	p.sums = gaussianResize(p.sums, 2*d.dim)
	if d.terms > 1 || d.width > 1 {
		p.zeros = gaussianResize(p.zeros, d.dim)
		p.weighted.Resize(d.side(), n)
		p.product.Resize(d.dim, n)
		p.stacked.Resize(d.terms+d.dim, n)
		p.stacked.RowRange(0, 1).Fill(1)
		for r, regressor := range d.regressors {
			kernel.Affine(p.stacked.Row(1+r), 1, rows.Row(d.dim+r), -regressor.Center)
		}
	}
	if p.gaps {
		d.findHoles(p)
	}
}

func gaussianHasGaps(m Matrix) bool {
	for i := range m.Rows {
		if math.IsNaN(kernel.Sum(m.Row(i))) {
			return true
		}
	}
	return false
}

func (d *gaussianDensity) findHoles(p *gaussianPiece) {
	n := p.observed.Cols
	p.filled.Resize(d.dim, n)
	p.filled.CopyFrom(p.observed)
	p.observed = p.filled
	for term := 1; term < d.terms; term++ {
		p.missing = gaussianFindNaN(p.missing, p.stacked.Row(term))
		for _, row := range p.missing {
			p.stacked.Set(term, row, 0)
			p.observed.ColRange(row, row+1).Fill(math.NaN())
		}
	}
	p.holes, p.counts = gaussianResize(p.holes, d.dim), gaussianResize(p.counts, n)
	clear(p.counts)
	for column := range p.holes {
		p.holes[column] = gaussianFindNaN(p.holes[column], p.observed.Row(column))
		for _, row := range p.holes[column] {
			if p.counts[row]++; p.counts[row] == d.dim {
				p.voidRows = append(p.voidRows, row)
			}
		}
	}
	if d.width > 1 {
		p.missing = p.missing[:0]
		for row, count := range p.counts {
			if count > 0 && count < d.dim {
				d.addGapRow(p, row)
			}
		}
	}
}

// gaussianFindNaN returns where x is NaN, reusing buffer. It has no branch to mispredict.
func gaussianFindNaN(buffer []int, x []float64) []int {
	const infinity = 0x7ff << 52
	buffer = gaussianResize(buffer, len(x))
	var count uint64
	for j, value := range x {
		buffer[count] = j
		count += (infinity - math.Float64bits(value)&^(1<<63)) >> 63
	}
	return buffer[:count]
}

// gaussianPut sets x to value at each of the rows.
func gaussianPut(x []float64, rows []int, value float64) {
	for _, row := range rows {
		x[row] = value
	}
}

// without returns the weights, with zero for the given rows.
func (p *gaussianPiece) without(weights []float64, rows []int) []float64 {
	if len(rows) == 0 {
		return weights
	}
	copy(p.weights, weights)
	gaussianPut(p.weights, rows, 0)
	return p.weights
}

// holesOf returns the rows where a column does not count.
func (p *gaussianPiece) holesOf(column int) []int {
	if !p.gaps {
		return nil
	}
	return p.holes[column]
}

// deviations returns values and centres whose differences are one cell's residuals, for parts of
// one column. At a hole the difference is zero.
func (d *gaussianDensity) deviations(cell int, p *gaussianPiece) (Matrix, []float64) {
	if d.terms > 1 {
		return d.residuals(cell, p), p.zeros
	}
	center := d.center(cell)
	if p.gaps {
		for column, holes := range p.holes {
			gaussianPut(p.observed.Row(column), holes, center[column])
		}
	}
	return p.observed, center
}

// residuals computes the piece's differences from one cell's mean, in p.stacked.
// That of a missing value is its expectation given the rest of the row.
func (d *gaussianDensity) residuals(cell int, p *gaussianPiece) Matrix {
	residuals := p.stacked.RowRange(d.terms, d.terms+d.dim)
	kernel.Shift(residuals, p.observed, -1, d.center(cell))
	if d.terms > 1 {
		kernel.MatMul(p.product, d.coefficients(cell), p.stacked.RowRange(1, d.terms))
		for column := range d.dim {
			kernel.AddScaled(residuals.Row(column), -1, p.product.Row(column))
		}
	}
	if p.gaps {
		for column, holes := range p.holes {
			gaussianPut(residuals.Row(column), holes, 0)
		}
	}
	if len(p.gapRows) > 0 {
		d.impute(residuals, cell, p)
	}
	return residuals
}

func (d *gaussianDensity) coefficients(cell int) Matrix {
	return kernel.Dense(d.params[d.termAt(cell, 0, 1):], d.dim, d.terms-1)
}
