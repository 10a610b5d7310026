// Package emissions defines what an emission family is, and holds the built-in ones.
//
// A family never sees time. It gets a block of rows and does three things: the log-likelihood of
// each row in each state, weighted statistics that add, and the parameters that maximise them.
// The caller owns all state, as flat vectors, so the same interface serves plugins.
//
// A parameter vector holds the Layout's parameters one after another, each in row-major order
// with the state first. A symbol is its index, as a float64; a missing cell is NaN.
package emissions

import (
	"errors"

	"github.com/hmmrun/hmmrun/internal/kernel"
)

// Matrix is a view of row-major values. Here its columns always run over rows of data.
type Matrix = kernel.Matrix

// Block is some rows of data, in no particular order. Its Row(c) is one column of the data:
// first the observed columns, then the regressors, then those that attributes name.
type Block struct {
	Matrix
	// Gaps is false if no cell is missing. A missing observed cell is marginalised, and a row
	// with any other cell missing has log-likelihood zero and adds no statistics.
	Gaps bool
}

// Family is a kind of emission, such as "gaussian".
type Family interface {
	Describe() Description
	// Configure returns the family for one observed node. A mistake that lies in one attribute
	// is an *AttributeError.
	Configure(Setup) (Emission, error)
}

// Emission is a family whose states, columns and attributes are known. It is safe for concurrent use.
type Emission interface {
	Layout() Layout
	// Check returns a *CellError for the first value that no parameters could produce.
	Check(rows Block) error
	// Start sets params to a fit of the rows, weighted by weights[state][row], from nothing.
	// Entries marked held keep their values. Any random choice follows the seed.
	Start(params []float64, held []bool, rows Block, weights Matrix, seed uint64) error
	// At prepares the density at params, which must not change while it is in use.
	At(params []float64) (Density, error)
}

// Density is an Emission at given parameters. It is safe for concurrent use.
type Density interface {
	// LogLikelihood sets dst[state][row], with all constants. It may be -Inf, but never NaN or +Inf.
	LogLikelihood(dst Matrix, rows Block) error
	// Accumulate adds the statistics of the rows, weighted by weights[state][row], to stats.
	// They may be taken around the current parameters.
	Accumulate(stats []float64, rows Block, weights Matrix) error
	// Maximize improves next, which starts as a copy of the current parameters, leaving held
	// entries, and states of negligible weight, as they are. A step that is not an exact maximum
	// must point uphill: the caller shortens one that overshoots.
	Maximize(next []float64, held []bool, stats []float64) error
	// Collapsed reports, for each state, whether its spread has shrunk to the floor.
	Collapsed() ([]bool, error)

	// The rest is optional, and returns ErrUnsupported where a family lacks it.

	// Sample overwrites each row's observed cells with a draw from states[row].
	Sample(rows Block, states []int, seed uint64) error
	// Moments sets [state·columns+column][row] of each matrix, for the observed columns.
	// It ignores the rows' observed cells.
	Moments(means, variances Matrix, rows Block) error
	// CDF sets dst[state·columns+column][row] to the marginal chance of a value no greater than
	// the row's. It accepts any value, also outside the support.
	CDF(dst Matrix, rows Block) error
}

// ErrUnsupported is returned by an optional method that a family lacks.
var ErrUnsupported = errors.ErrUnsupported

// Description is what is known of a family before it is configured.
type Description struct {
	Name    string `json:"name"`
	Version string `json:"version,omitempty"` // empty for a built-in family
	Summary string `json:"summary,omitempty"`
	// Attributes are the settings that are not parameters.
	Attributes []Attribute `json:"attributes,omitempty"`
	// Symbolic says that a lone observed column holds symbols. The attributes "symbols" and
	// "unknown" are then handled by the caller.
	Symbolic bool `json:"symbolic,omitempty"`
}

// Attribute is a setting in an emission block.
type Attribute struct {
	Name     string        `json:"name"`
	Kind     AttributeKind `json:"kind"`
	Required bool          `json:"required,omitempty"`
	Choices  []string      `json:"choices,omitempty"` // for Text; empty allows any
}

// AttributeKind is the type of an attribute's value.
type AttributeKind string

// The kinds of attribute.
const (
	Number         AttributeKind = "number"
	Text           AttributeKind = "text"
	NumberOrColumn AttributeKind = "number_or_column" // text names a column, which joins each Block
)

// Setup is everything that Configure needs to know about one observed node.
type Setup struct {
	States  int      `json:"states"`
	Columns []Column `json:"columns"`
	// Regressors make the mean a regression, with a parameter "coefficients".
	Regressors []Column `json:"regressors,omitempty"`
	// Symbols counts the symbols of a Symbolic family's lone column.
	Symbols int `json:"symbols,omitempty"`
	// Numbers and Texts hold the attributes that were written.
	Numbers map[string]float64 `json:"numbers,omitempty"`
	Texts   map[string]string  `json:"texts,omitempty"`
}

// Column describes a column of the data to be fitted, so that floors and starting values can
// follow its units. Where nothing is to be fitted, Scale is 1 and the rest zero.
type Column struct {
	Name   string  `json:"name"`
	Center float64 `json:"center"` // the median
	Scale  float64 `json:"scale"`  // a spread that outliers do not move; always positive
	// Resolution is the smallest gap between two values.
	Resolution float64 `json:"resolution"`
}

// Layout describes an Emission's vectors.
type Layout struct {
	Parameters []Parameter `json:"parameters"`
	Statistics int         `json:"statistics"` // the length of the statistics vector
	Discrete   bool        `json:"discrete,omitempty"`
	// Remote says that each call is costly, so blocks should be large.
	Remote bool `json:"-"`
}

// Parameter is one named array of parameters.
type Parameter struct {
	Name string `json:"name"`
	// Shape is that of one state's part, or of the whole if Shared; empty for one number.
	Shape      []int      `json:"shape,omitempty"`
	Shared     bool       `json:"shared,omitempty"` // by all states
	Constraint Constraint `json:"constraint"`
	// Units are the typical sizes of a Real parameter's entries, repeated as needed; nil means 1.
	Units []float64 `json:"units,omitempty"`
	// Smoothing is what Maximize adds to each count of a Simplex.
	Smoothing float64 `json:"smoothing,omitempty"`
}

// Constraint is the set of values that a parameter can take.
type Constraint string

// The constraints.
const (
	Real        Constraint = "real"
	Positive    Constraint = "positive"
	NonNegative Constraint = "non_negative"
	Probability Constraint = "probability" // from 0 to 1
	Angle       Constraint = "angle"       // in radians
	Simplex     Constraint = "simplex"     // the last axis sums to 1
	Covariance  Constraint = "covariance"  // the last two axes are symmetric and positive definite
)

// AttributeError is a mistake in one attribute or parameter of an emission block.
type AttributeError struct {
	Attribute string
	Reason    string
}

func (e *AttributeError) Error() string { return e.Attribute + ": " + e.Reason }

// CellError is a value outside a family's support.
type CellError struct {
	Row, Column int    // within the Block
	Reason      string // completes "the value …", as in "is not a whole number"
}

func (e *CellError) Error() string { return "the value " + e.Reason }
