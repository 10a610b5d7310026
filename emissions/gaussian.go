package emissions

import (
	"fmt"
	"math"
	"slices"
)

// Gaussian is the normal family in any dimension, whose mean may be a regression.
type Gaussian struct{}

const (
	gaussianMaxWidth = 2048    // columns of a covariance matrix, or regressors
	gaussianMaxSize  = 1 << 25 // statistics
	gaussianMaxValue = 1e152   // its square must be a float64, with room for sums
	gaussianMaxSolve = 4096    // unknowns in a step with some entries held
)

func gaussianCovarianceAttribute() Attribute {
	return Attribute{Name: "covariance", Kind: Text, Choices: []string{"full", "diag", "tied", "spherical"}}
}

// Describe implements Family.
func (Gaussian) Describe() Description {
	return Description{
		Name:       "gaussian",
		Summary:    "real numbers, in one column or several",
		Attributes: []Attribute{gaussianCovarianceAttribute()},
	}
}

// Configure implements Family.
func (Gaussian) Configure(setup Setup) (Emission, error) {
	e, err := newGaussianEmission(setup, 0)
	if err != nil {
		return nil, err
	}
	return e, nil
}

// gaussianEmission is a list of normal distributions, called cells: one for each state, or for
// each component of each state.
//
// A cell's columns fall into independent parts: one part of all columns under a covariance matrix,
// or else one part for each column. The statistics of a part are the lower triangle of Σ w·v·vᵀ,
// where v is 1, the regressors less their centres, and the part's residuals from the current mean.
type gaussianEmission struct {
	columns, regressors []Column
	layout              Layout

	cells, dim    int
	terms         int  // 1 + the regressors
	parts, width  int  // parts·width = dim
	sharing       int  // consecutive cells that share a covariance
	spherical     bool // a cell's parts share a variance
	coefficientAt int  // offsets in the parameter vector; the means come first
	covarianceAt  int
	size          int
	floors        []float64 // the least variance of each column
}

// newGaussianEmission gives each state that many components, with an index of their own; zero
// means one cell and no index.
func newGaussianEmission(setup Setup, components int) (*gaussianEmission, error) {
	kind := setup.Texts["covariance"]
	if kind == "" {
		kind = "full"
	}
	if !slices.Contains(gaussianCovarianceAttribute().Choices, kind) {
		return nil, &AttributeError{"covariance", fmt.Sprintf(`must be "full", "diag", "tied" or "spherical", not %q`, kind)}
	}
	dim := len(setup.Columns)
	e := &gaussianEmission{
		columns: setup.Columns, regressors: setup.Regressors,
		cells: setup.States * max(components, 1), dim: dim, terms: 1 + len(setup.Regressors),
		parts: dim, width: 1, sharing: 1, spherical: kind == "spherical",
	}
	if kind == "full" || kind == "tied" {
		e.parts, e.width = 1, dim
	}
	if kind == "tied" {
		if e.sharing = components; components == 0 {
			e.sharing = e.cells
		}
	}
	if err := e.checkSize(setup.States, components); err != nil {
		return nil, err
	}
	e.coefficientAt = e.cells * dim
	e.covarianceAt = e.cells * dim * e.terms
	e.size = e.covarianceAt + e.covariances()*e.width*e.width
	e.floors = gaussianFloors(e.columns, e.spherical)
	e.layout = Layout{Parameters: e.parameters(kind, components), Statistics: e.cells * e.parts * e.side() * e.side()}
	return e, nil
}

func (e *gaussianEmission) checkSize(states, components int) error {
	size := float64(states) * float64(e.parts) * float64(e.side()) * float64(e.side())
	switch {
	case states < 1:
		return &AttributeError{"states", "must be at least 1"}
	case e.dim == 0:
		return &AttributeError{"columns", "must name at least one column"}
	case e.width > gaussianMaxWidth:
		return &AttributeError{"covariance", fmt.Sprintf(`a matrix covers at most %d columns, not %d; use "diag"`, gaussianMaxWidth, e.dim)}
	case len(e.regressors) > gaussianMaxWidth:
		return &AttributeError{"inputs", fmt.Sprintf("at most %d inputs and lags are allowed, not %d", gaussianMaxWidth, len(e.regressors))}
	case size > gaussianMaxSize:
		return &AttributeError{"covariance", fmt.Sprintf("%d states of %d columns make too large a model", states, e.dim)}
	case size*float64(components) > gaussianMaxSize:
		return &AttributeError{"components", fmt.Sprintf("%d in each of %d states make too large a model", components, states)}
	}
	return nil
}

func (e *gaussianEmission) parameters(kind string, components int) []Parameter {
	shape := func(axes ...int) []int {
		if components > 0 {
			return append([]int{components}, axes...)
		}
		return axes
	}
	var scales, slopes []float64
	for _, column := range e.columns {
		scales = append(scales, column.Scale)
		for _, regressor := range e.regressors {
			slopes = append(slopes, column.Scale/regressor.Scale)
		}
	}
	list := []Parameter{{Name: "means", Shape: shape(e.dim), Constraint: Real, Units: scales}}
	if e.terms > 1 {
		list = append(list, Parameter{Name: "coefficients", Shape: shape(e.dim, e.terms-1), Constraint: Real, Units: slopes})
	}
	switch kind {
	case "full":
		return append(list, Parameter{Name: "covariances", Shape: shape(e.dim, e.dim), Constraint: Covariance})
	case "tied":
		return append(list, Parameter{Name: "covariances", Shape: []int{e.dim, e.dim}, Shared: components == 0, Constraint: Covariance})
	case "diag":
		return append(list, Parameter{Name: "variances", Shape: shape(e.dim), Constraint: Positive})
	}
	return append(list, Parameter{Name: "variances", Shape: shape(), Constraint: Positive})
}

// gaussianFloors returns the variance of rounding to each column's resolution, kept between
// 1e-12 and 1e-3 of its squared scale.
func gaussianFloors(columns []Column, spherical bool) []float64 {
	floors := make([]float64, len(columns))
	var mean float64
	for d, column := range columns {
		spread := gaussianSpread(column)
		floors[d] = max(min(column.Resolution*column.Resolution/12, 1e-3*spread), 1e-12*spread)
		mean += floors[d] / float64(len(columns))
	}
	if spherical {
		return slices.Repeat([]float64{mean}, len(columns))
	}
	return floors
}

// gaussianSpread is the column's squared scale, kept clear of overflow and underflow.
func gaussianSpread(column Column) float64 { return min(max(column.Scale*column.Scale, 1e-280), 1e304) }

// side is the order of a part's matrix of statistics.
func (e *gaussianEmission) side() int { return e.terms + e.width }

// moments views the statistics of one part of a cell.
func (e *gaussianEmission) moments(stats []float64, cell, part int) Matrix {
	side := e.side()
	return Matrix{Data: stats[(cell*e.parts+part)*side*side:][:side*side], Rows: side, Cols: side, Stride: side}
}

// covariances counts the distinct width×width covariances; a variance is one of width 1.
func (e *gaussianEmission) covariances() int { return e.covarianceOf(e.cells, 0) }

func (e *gaussianEmission) covarianceOf(cell, part int) int {
	if e.spherical {
		return cell
	}
	return cell/e.sharing*e.parts + part
}

// gaussianCovariance returns covariance i of a parameter vector, or its marks.
func gaussianCovariance[T any](e *gaussianEmission, vector []T, i int) []T {
	return vector[e.covarianceAt+i*e.width*e.width:][:e.width*e.width]
}

// floorsOf returns the floors of the columns that covariance i covers.
func (e *gaussianEmission) floorsOf(i int) []float64 { return e.floors[i%e.parts:][:e.width] }

// termAt locates the intercept (term 0) or a coefficient of one column in the parameter vector.
func (e *gaussianEmission) termAt(cell, column, term int) int {
	if term == 0 {
		return cell*e.dim + column
	}
	return e.coefficientAt + (cell*e.dim+column)*(e.terms-1) + term - 1
}

func (e *gaussianEmission) Layout() Layout { return e.layout }

func (e *gaussianEmission) Check(rows Block) error {
	var first *CellError
	for column := range e.dim + len(e.regressors) {
		row := slices.IndexFunc(rows.Row(column), func(x float64) bool { return math.Abs(x) > gaussianMaxValue })
		if row >= 0 && (first == nil || row < first.Row) {
			first = &CellError{row, column, fmt.Sprintf("is beyond ±%g, too large to have a variance", gaussianMaxValue)}
		}
	}
	if first == nil {
		return nil
	}
	return first
}
