package emissions

import (
	"math"
	"slices"

	"github.com/hmmrun/hmmrun/internal/kernel"
	"github.com/hmmrun/hmmrun/internal/linalg"
)

const (
	gaussianLogTwoPi = 1.8378770664093454835606594728112
	// gaussianSingular is the unexplained share of a variance that is taken for rounding error.
	gaussianSingular = 1e-14
	// gaussianLeastVariance has a reciprocal that is still a float64.
	gaussianLeastVariance = 1e-300
)

// gaussianDensity is a gaussianEmission at given parameters.
type gaussianDensity struct {
	*gaussianEmission
	params    []float64
	centers   []float64 // [cell][column]: the mean where the regressors are at their centres
	constants []float64 // [cell][part]: the log-density at the mean
	// whiteners is 1/(2·variance) by [cell][column] for parts of one column, and otherwise
	// L⁻¹/√2 for each covariance L·Lᵀ.
	whiteners []float64
	gaps      gaussianConditionals
}

func (e *gaussianEmission) At(params []float64) (Density, error) {
	d, err := e.at(params)
	if err != nil {
		return nil, err
	}
	return d, nil
}

func (e *gaussianEmission) at(params []float64) (*gaussianDensity, error) {
	d := &gaussianDensity{gaussianEmission: e, params: params}
	if err := d.prepareMeans(); err != nil {
		return nil, err
	}
	if e.width == 1 {
		return d, d.prepareVariances()
	}
	return d, d.prepareMatrices()
}

func (d *gaussianDensity) prepareMeans() error {
	if i := slices.IndexFunc(d.params[:d.covarianceAt], gaussianNotFinite); i >= d.coefficientAt {
		return &AttributeError{"coefficients", "must be finite"}
	} else if i >= 0 {
		return &AttributeError{"means", "must be finite"}
	}
	if d.centers = d.params[:d.coefficientAt]; d.terms == 1 {
		return nil
	}
	d.centers = slices.Clone(d.centers)
	for i := range d.centers {
		for r, regressor := range d.regressors {
			d.centers[i] += d.params[d.coefficientAt+i*len(d.regressors)+r] * regressor.Center
		}
	}
	return nil
}

func (d *gaussianDensity) prepareVariances() error {
	n := d.cells * d.dim
	buffer := make([]float64, 2*n)
	d.constants, d.whiteners = buffer[:n], buffer[n:]
	for cell := range d.cells {
		for column := range d.dim {
			variance := d.variance(cell, column)
			if variance < gaussianLeastVariance || gaussianNotFinite(variance) {
				return d.invalidCovariance("must be positive and finite")
			}
			d.whiteners[cell*d.dim+column] = 0.5 / variance
			d.constants[cell*d.dim+column] = -0.5 * (gaussianLogTwoPi + math.Log(variance))
		}
	}
	return nil
}

func (d *gaussianDensity) prepareMatrices() error {
	n := d.dim
	buffer := make([]float64, d.cells+(1+d.covariances())*n*n)
	d.constants, d.whiteners = buffer[:d.cells], buffer[d.cells+n*n:]
	factor := buffer[d.cells:][:n*n]
	for i := range d.covariances() {
		copy(factor, gaussianCovariance(d.gaussianEmission, d.params, i))
		if !gaussianSymmetric(factor, n) || !linalg.Cholesky(factor, n, gaussianSingular) {
			return d.invalidCovariance("must be symmetric and positive definite")
		}
		whitener := d.whiteners[i*n*n:][:n*n]
		linalg.InvertLower(whitener, factor, n)
		kernel.Affine(whitener, math.Sqrt2/2, whitener, 0)
		constant := -0.5 * (float64(n)*gaussianLogTwoPi + linalg.LogDet(factor, n))
		for cell := i * d.sharing; cell < (i+1)*d.sharing; cell++ {
			d.constants[cell] = constant
		}
	}
	return nil
}

func gaussianNotFinite(x float64) bool { return !(math.Abs(x) <= math.MaxFloat64) }

// gaussianSymmetric allows for a matrix that was printed with few digits.
func gaussianSymmetric(a []float64, n int) bool {
	for i := range n {
		for j := range i {
			upper, lower := a[j*n+i], a[i*n+j]
			if upper != lower && !(math.Abs(upper-lower) <= 1e-6*math.Sqrt(a[i*n+i])*math.Sqrt(a[j*n+j])) {
				return false
			}
		}
	}
	return true
}

func (e *gaussianEmission) invalidCovariance(reason string) error {
	return &AttributeError{e.layout.Parameters[len(e.layout.Parameters)-1].Name, reason}
}

// variance returns the marginal variance of one column.
func (d *gaussianDensity) variance(cell, column int) float64 {
	if d.width == 1 {
		return d.params[d.covarianceAt+d.covarianceOf(cell, column)]
	}
	return gaussianCovariance(d.gaussianEmission, d.params, d.covarianceOf(cell, 0))[column*(d.dim+1)]
}

func (d *gaussianDensity) center(cell int) []float64 { return d.centers[cell*d.dim:][:d.dim] }

func (d *gaussianDensity) LogLikelihood(dst Matrix, rows Block) error {
	for p := range d.pieces(rows) {
		for cell := range d.cells {
			d.logDensity(dst.Row(cell)[p.from:p.to], cell, p, 0)
		}
	}
	return nil
}

// logDensity sets dst to offset plus one cell's log-density at the piece's rows.
func (d *gaussianDensity) logDensity(dst []float64, cell int, p *gaussianPiece, offset float64) {
	constants := d.constants[cell*d.parts:][:d.parts]
	if n := d.dim; d.width > 1 {
		whitener := kernel.Dense(d.whiteners[d.covarianceOf(cell, 0)*n*n:], n, n)
		kernel.TriangularNorm(dst, whitener, d.residuals(cell, p), offset+constants[0])
		for _, gap := range p.gapRows {
			dst[gap.row] += gap.logScale
		}
	} else {
		x, center := d.deviations(cell, p)
		kernel.DiagonalNorm(dst, x, center, d.whiteners[cell*n:][:n], offset+kernel.Sum(constants))
		for column, constant := range constants {
			for _, row := range p.holesOf(column) {
				dst[row] -= constant
			}
		}
	}
	gaussianPut(dst, p.voidRows, offset)
	if (d.width > 1 || d.terms > 1) && math.IsNaN(kernel.Sum(dst)) { // a residual overflowed
		for j, value := range dst {
			if math.IsNaN(value) {
				dst[j] = math.Inf(-1)
			}
		}
	}
}
