package emissions

import "math/rand/v2"

// Distribution is the easy way to write a Family: describe one value in one state. It needs a
// Name, a Support, Parameters and a LogDensity. States, several columns, missing cells, held
// parameters, regression, starting values and a numerical M-step are supplied.
//
// In every function, p holds one state's Parameters in order, followed by the Attributes' values.
// The functions are called concurrently, and must not keep their arguments.
type Distribution struct {
	Name, Version, Summary string
	Support                Support
	Parameters             []Scalar
	// LogDensity includes all constants, and is -Inf where x is impossible. It is only called
	// with x in the Support and with parameters that meet their constraints.
	LogDensity func(x float64, p []float64) float64

	// The rest is optional.

	// Sample draws one value.
	Sample func(random *rand.Rand, p []float64) float64
	// Moments returns the mean and the variance, which is +Inf if there is none.
	Moments func(p []float64) (mean, variance float64)
	// CDF returns the chance of a value no greater than x, which is in the Support.
	CDF func(x float64, p []float64) float64

	// Features are functions of the values alone, computed once for all states.
	Features []Feature
	// Maximize is an exact M-step. It sets the parameters in p from the weighted means of x and
	// then of each Feature. An attribute that names a column appears in p as its weighted mean.
	Maximize func(p, means []float64)
	// Guess sets the parameters in p roughly, from the values' weighted mean and variance.
	Guess func(p []float64, mean, variance float64)
	// Widen changes p, if need be, so that the spread is at least floor. Without it, the
	// spread of a continuous distribution is measured at the peak of its density.
	Widen func(p []float64, floor float64)
	// LogDensities is LogDensity for many values at once, for speed.
	LogDensities func(dst []float64, values Batch, p []float64)
	// Regressed is LogDensities under regression, where the link of the parameter that moves the
	// Mean is links[j] for value j. It may overwrite links.
	Regressed func(dst []float64, values Batch, links, p []float64)

	// Attributes are settings that are not fitted. In p, a Text is the index of its choice, and
	// one that was not written is NaN.
	Attributes []Attribute
	// Validate returns an *AttributeError if the attributes' values are wrong. One that names a
	// column is NaN here.
	Validate func(attributes []float64) error
	// Refuse narrows the Support. It returns "" or a reason that completes "the value …".
	Refuse func(x float64, attributes []float64) string
}

// Batch is many values of one column, all in the Support.
type Batch struct {
	X          []float64
	Attributes Matrix // [attribute][value]; read them here, as p lacks those that name a column
	Features   Matrix // [feature][value]
}

// Feature sets dst[j] to a function of values.X[j]. It may read the Features listed before it.
type Feature func(dst []float64, values Batch)

// Each makes a Feature from a function of one value.
func Each(f func(x float64) float64) Feature {
	return func(dst []float64, values Batch) {
		for j, x := range values.X {
			dst[j] = f(x)
		}
	}
}

// Describe implements Family.
func (d Distribution) Describe() Description {
	return Description{Name: d.Name, Version: d.Version, Summary: d.Summary, Attributes: d.Attributes}
}
