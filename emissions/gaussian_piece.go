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
	from, to int    // within the block
	observed Matrix // with a column's centre in place of a missing cell
	gaps     bool   // some cell is missing
	plain    bool   // no gaps and no regressors, so the mean is all that a residual needs
	present  Matrix // with gaps: 1 for each cell that counts, otherwise 0
	voidRows []int  // those with no cell that counts
	gapRows  []gaussianGap
	stacked  Matrix // ones, the regressors less their centres, and one cell's residuals

	filled, weighted, product, components Matrix
	weights, sums, zeros, work            []float64
	missing                               []int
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
func gaussianResize(buffer []float64, n int) []float64 { return slices.Grow(buffer[:0], n)[:n] }

func (d *gaussianDensity) load(p *gaussianPiece, rows Block) {
	n := rows.Cols
	p.observed = rows.RowRange(0, d.dim)
	p.gaps = rows.Gaps && gaussianHasGaps(rows.RowRange(0, d.dim+len(d.regressors)))
	p.plain = !p.gaps && d.terms == 1
	p.voidRows, p.gapRows = p.voidRows[:0], p.gapRows[:0]
	p.weights = gaussianResize(p.weights, n)
	p.sums = gaussianResize(p.sums, 2*d.dim)
	if p.plain && d.width == 1 {
		return
	}
	p.zeros = gaussianResize(p.zeros, d.dim)
	p.weighted.Resize(d.side(), n)
	p.product.Resize(d.dim, n)
	p.stacked.Resize(d.terms+d.dim, n)
	p.stacked.RowRange(0, 1).Fill(1)
	for r, regressor := range d.regressors {
		kernel.Affine(p.stacked.Row(1+r), 1, rows.Row(d.dim+r), -regressor.Center)
	}
	if p.gaps {
		d.markGaps(p)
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

// markGaps replaces every NaN, so that the kernels can run over the whole piece.
func (d *gaussianDensity) markGaps(p *gaussianPiece) {
	n := p.observed.Cols
	p.filled.Resize(d.dim, n)
	p.present.Resize(d.dim, n)
	counts := p.weights
	clear(counts)
	for column := range d.dim {
		gaussianMask(p.filled.Row(column), p.present.Row(column), p.observed.Row(column), d.columns[column].Center)
		kernel.AddScaled(counts, 1, p.present.Row(column))
	}
	p.observed = p.filled
	for term := 1; term < d.terms; term++ {
		for j, x := range p.stacked.Row(term) {
			if math.IsNaN(x) {
				p.stacked.Set(term, j, 0)
				p.present.ColRange(j, j+1).Fill(0)
				counts[j] = 0
			}
		}
	}
	p.missing = p.missing[:0]
	for j, count := range counts {
		if count == 0 {
			p.voidRows = append(p.voidRows, j)
		} else if d.width > 1 && int(count) < d.dim {
			d.addGapRow(p, j)
		}
	}
}

// gaussianMask copies x to filled with fill for each NaN, and marks the others with 1 in present.
// It selects among integers, which needs no branch: gaps are hard to predict.
func gaussianMask(filled, present, x []float64, fill float64) {
	filled, present = filled[:len(x)], present[:len(x)]
	fillBits, one, infinity := math.Float64bits(fill), math.Float64bits(1), math.Float64bits(math.Inf(1))
	for j, value := range x {
		bits := math.Float64bits(value)
		gap := uint64(int64(infinity-bits&^(1<<63)) >> 63)
		filled[j] = math.Float64frombits(bits&^gap | fillBits&gap)
		present[j] = math.Float64frombits(one &^ gap)
	}
}

// deviations returns values and centres whose differences are one cell's residuals.
func (d *gaussianDensity) deviations(cell int, p *gaussianPiece) (Matrix, []float64) {
	if p.plain {
		return p.observed, d.center(cell)
	}
	return d.residuals(cell, p), p.zeros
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
		for column := range d.dim {
			kernel.Mul(residuals.Row(column), residuals.Row(column), p.present.Row(column))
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
