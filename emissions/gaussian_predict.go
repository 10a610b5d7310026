package emissions

import (
	"math"
	"math/rand/v2"
)

// mean returns one cell's mean of a column at a row. A missing regressor is taken at its centre.
func (d *gaussianDensity) mean(cell, column int, rows Block, row int) float64 {
	mean := d.centers[cell*d.dim+column]
	for r, regressor := range d.regressors {
		if x := rows.At(d.dim+r, row); !math.IsNaN(x) {
			mean += d.params[d.termAt(cell, column, 1+r)] * (x - regressor.Center)
		}
	}
	return mean
}

func (d *gaussianDensity) Sample(rows Block, states []int, seed uint64) error {
	random, noise := rand.New(rand.NewPCG(seed, 0)), make([]float64, d.dim)
	for row, state := range states[:rows.Cols] {
		d.draw(state, rows, row, random, noise)
	}
	return nil
}

// draw overwrites one row. The noise is found by undoing the whitening of standard normal values.
func (d *gaussianDensity) draw(cell int, rows Block, row int, random *rand.Rand, noise []float64) {
	for column := range d.dim {
		z := random.NormFloat64()
		if d.width == 1 {
			noise[column] = z * math.Sqrt(d.variance(cell, column))
		} else {
			whitener := d.whiteners[(d.covarianceOf(cell, 0)*d.dim+column)*d.dim:]
			z /= math.Sqrt2
			for other, value := range noise[:column] {
				z -= whitener[other] * value
			}
			noise[column] = z / whitener[column]
		}
		rows.Set(column, row, d.mean(cell, column, rows, row)+noise[column])
	}
}

func (d *gaussianDensity) Moments(means, variances Matrix, rows Block) error {
	for i := range d.cells * d.dim {
		cell, column := i/d.dim, i%d.dim
		for row := range rows.Cols {
			means.Set(i, row, d.mean(cell, column, rows, row))
			variances.Set(i, row, d.variance(cell, column))
		}
	}
	return nil
}

func (d *gaussianDensity) CDF(dst Matrix, rows Block) error {
	for i := range d.cells * d.dim {
		for row := range rows.Cols {
			dst.Set(i, row, d.cdf(i/d.dim, i%d.dim, rows, row))
		}
	}
	return nil
}

func (d *gaussianDensity) cdf(cell, column int, rows Block, row int) float64 {
	z := (rows.At(column, row) - d.mean(cell, column, rows, row)) / math.Sqrt(d.variance(cell, column))
	return 0.5 * math.Erfc(-z/math.Sqrt2)
}
