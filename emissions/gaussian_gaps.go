package emissions

import (
	"encoding/binary"
	"math"
	"sync"

	"github.com/hmmrun/hmmrun/internal/kernel"
	"github.com/hmmrun/hmmrun/internal/linalg"
)

// Under a precision matrix Ω, the missing residuals m of a row, given the others o, have covariance
// C = Ω[m][m]⁻¹ and mean -C·Ω[m][o]·r[o]. With that mean filled in, the marginal density is the
// joint one times √|2πC|. So rows with gaps go through the same kernels as the rest.

// gaussianCacheSize bounds the values that one density keeps for its patterns of gaps.
const gaussianCacheSize = 1 << 22

// gaussianGap is a row with some cells missing.
type gaussianGap struct {
	row      int
	missing  []int     // columns, in order
	cached   []float64 // the conditional under each covariance, or nil if the cache was full
	logScale float64   // log √|2πC| in the cell that was last imputed
}

// gaussianConditionals is what a density works out only when it is needed.
type gaussianConditionals struct {
	once       sync.Once
	precisions []float64

	mutex    sync.RWMutex
	patterns map[string][]float64
	size     int
}

// precision returns the inverse of covariance i.
func (d *gaussianDensity) precision(i int) Matrix {
	n := d.dim
	d.gaps.once.Do(func() {
		all := make([]float64, len(d.whiteners))
		for at := 0; at < len(all); at += n * n {
			linalg.Gram(all[at:], d.whiteners[at:], n)
		}
		kernel.Affine(all, 2, all, 0)
		d.gaps.precisions = all
	})
	return kernel.Dense(d.gaps.precisions[i*n*n:], n, n)
}

func (d *gaussianDensity) addGapRow(p *gaussianPiece, row int) {
	first := len(p.missing)
	p.key = p.key[:0]
	for column := range d.dim {
		if math.IsNaN(p.observed.At(column, row)) {
			p.missing = append(p.missing, column)
			p.key = binary.AppendUvarint(p.key, uint64(column))
		}
	}
	missing := p.missing[first:]
	p.gapRows = append(p.gapRows, gaussianGap{row: row, missing: missing, cached: d.pattern(missing, p)})
}

// pattern returns the conditionals of the missing columns, which p.key spells, if there is room to keep them.
func (d *gaussianDensity) pattern(missing []int, p *gaussianPiece) []float64 {
	const overhead = 16 // of a map entry, in values
	each := len(missing)*len(missing) + 1
	size := each * d.covariances()
	cache := &d.gaps
	cache.mutex.RLock()
	conditionals, full := cache.patterns[string(p.key)], cache.size+size > gaussianCacheSize
	cache.mutex.RUnlock()
	if conditionals != nil || full {
		return conditionals
	}
	conditionals = make([]float64, size)
	for i := range d.covariances() {
		copy(conditionals[i*each:], d.condition(i, missing, p))
	}
	cache.mutex.Lock()
	defer cache.mutex.Unlock()
	if cache.patterns == nil {
		cache.patterns = map[string][]float64{}
	}
	cache.patterns[string(p.key)] = conditionals
	cache.size += size + overhead
	return conditionals
}

// condition returns C followed by log √|2πC| under covariance i, in p.work.
func (d *gaussianDensity) condition(i int, missing []int, p *gaussianPiece) []float64 {
	m, precision := len(missing), d.precision(i)
	p.work = gaussianResize(p.work, 2*m*m+1)
	result, inverse := p.work[:m*m+1], p.work[m*m+1:]
	for a, column := range missing {
		for b, other := range missing {
			result[a*m+b] = precision.At(column, other)
		}
	}
	linalg.Cholesky(result, m, 0)
	result[m*m] = 0.5 * (float64(m)*gaussianLogTwoPi - linalg.LogDet(result, m))
	linalg.InvertLower(inverse, result, m)
	linalg.Gram(result, inverse, m)
	return result
}

// conditional returns C followed by log √|2πC| for one row in one cell.
func (d *gaussianDensity) conditional(cell int, gap *gaussianGap, p *gaussianPiece) []float64 {
	i, each := cell/d.sharing, len(gap.missing)*len(gap.missing)+1
	if gap.cached == nil {
		return d.condition(i, gap.missing, p)
	}
	return gap.cached[i*each:][:each]
}

// impute replaces the zeros that stand for missing residuals by their conditional means.
func (d *gaussianDensity) impute(residuals Matrix, cell int, p *gaussianPiece) {
	kernel.MatMul(p.product, d.precision(cell/d.sharing), residuals)
	for i := range p.gapRows {
		gap := &p.gapRows[i]
		conditional, m := d.conditional(cell, gap, p), len(gap.missing)
		gap.logScale = conditional[m*m]
		pulls := p.product.Data[gap.row:]
		for a, column := range gap.missing {
			var mean float64
			for b, other := range gap.missing {
				mean -= conditional[a*m+b] * pulls[other*p.product.Stride]
			}
			residuals.Set(column, gap.row, mean)
		}
	}
}
