package emissions

import (
	"math"
	"slices"

	"github.com/hmmrun/hmmrun/internal/kernel"
)

func (d *gaussianDensity) Accumulate(stats []float64, rows Block, weights Matrix) error {
	for p := range d.pieces(rows) {
		shares := d.trimmed(weights, p)
		for cell := range d.cells {
			d.addStatistics(stats, cell, p, shares.Row(cell))
		}
	}
	return nil
}

// trimmed returns the piece's weights. Underflow leaves an impossible state a trace of weight, which
// the square of a vast value would make count, so beside such a value the traces are cleared.
func (d *gaussianDensity) trimmed(weights Matrix, p *gaussianPiece) Matrix {
	const vast, trace = 1e30, 1e-100
	weights = weights.ColRange(p.from, p.to)
	for c, column := range d.columns {
		x, limit := p.observed.Row(c), vast*column.Scale
		if math.Sqrt(kernel.Dot(x, x)) < limit || !slices.ContainsFunc(x, func(v float64) bool { return math.Abs(v) > limit }) {
			continue
		}
		kept := kernel.NewMatrix(weights.Rows, weights.Cols)
		for state := range kept.Rows {
			for row, weight := range weights.Row(state) {
				if weight > trace {
					kept.Set(state, row, weight)
				}
			}
		}
		return kept
	}
	return weights
}

func (d *gaussianDensity) addStatistics(stats []float64, cell int, p *gaussianPiece, weights []float64) {
	switch {
	case d.width > 1:
		d.addMatrixMoments(d.moments(stats, cell, 0), cell, p, weights)
	case d.terms > 1:
		d.addRegressionMoments(stats, cell, p, weights)
	default:
		d.addColumnMoments(stats, cell, p, weights)
	}
}

// addMatrixMoments takes the expectation over missing cells, given the rest of their row.
func (d *gaussianDensity) addMatrixMoments(moments Matrix, cell int, p *gaussianPiece, weights []float64) {
	weights = p.without(weights, p.voidRows)
	d.residuals(cell, p)
	kernel.ScaleColumns(p.weighted, p.stacked, weights)
	kernel.AddOuterLower(moments, p.weighted, p.stacked)
	for i := range p.gapRows {
		gap := &p.gapRows[i]
		covariance, m := d.conditional(cell, gap, p), len(gap.missing)
		for a, column := range gap.missing {
			row := moments.Row(d.terms + column)[d.terms:]
			for b, other := range gap.missing[:a+1] {
				row[other] += weights[gap.row] * covariance[a*m+b]
			}
		}
	}
}

func (d *gaussianDensity) addRegressionMoments(stats []float64, cell int, p *gaussianPiece, weights []float64) {
	residuals := d.residuals(cell, p)
	stacked := p.stacked.RowRange(0, d.terms+1)
	for column := range d.dim {
		copy(stacked.Row(d.terms), residuals.Row(column))
		kernel.ScaleColumns(p.weighted, stacked, p.without(weights, p.holesOf(column)))
		kernel.AddOuterLower(d.moments(stats, cell, column), p.weighted, stacked)
	}
}

func (d *gaussianDensity) addColumnMoments(stats []float64, cell int, p *gaussianPiece, weights []float64) {
	x, center := d.deviations(cell, p)
	clear(p.sums)
	first, second := p.sums[:d.dim], p.sums[d.dim:]
	kernel.AddMoments(first, second, x, center, weights)
	total := kernel.Sum(weights)
	for column := range d.dim {
		present := total
		for _, row := range p.holesOf(column) {
			present -= weights[row]
		}
		if present < 1e-3*total { // too few digits are left
			present = kernel.Sum(p.without(weights, p.holesOf(column)))
		}
		moments := stats[(cell*d.dim+column)*4:][:4]
		moments[0] += present
		moments[2] += first[column]
		moments[3] += second[column]
	}
}
