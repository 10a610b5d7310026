package check

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/hmmrun/hmmrun/emissions"
)

// field is a parameter and its place in the vector.
type field struct {
	emissions.Parameter
	from, to int
}

func fieldsOf(layout emissions.Layout) (fields []field, size int) {
	for _, parameter := range layout.Parameters {
		n := states
		if parameter.Shared {
			n = 1
		}
		for _, length := range parameter.Shape {
			n *= length
		}
		fields = append(fields, field{parameter, size, size + n})
		size += n
	}
	return fields, size
}

// run returns the entries that a constraint ties to entry i: a simplex, a covariance matrix, or itself.
func (f field) run(params []float64, i int) []float64 {
	n := 1
	switch f.Constraint {
	case emissions.Simplex:
		n = f.Shape[len(f.Shape)-1]
	case emissions.Covariance:
		n = f.Shape[len(f.Shape)-1] * f.Shape[len(f.Shape)-1]
	}
	return params[i-(i-f.from)%n:][:n]
}

// nudge moves entry i by about that fraction of its natural size, within its constraint.
func (f field) nudge(params []float64, i int, by float64) {
	switch x, factor := params[i], math.Exp(by); f.Constraint {
	case emissions.Real, emissions.Angle:
		if len(f.Units) > 0 {
			by *= f.Units[(i-f.from)%len(f.Units)]
		}
		params[i] += by
	case emissions.Probability:
		params[i] = x * factor / (x*factor + 1 - x)
	case emissions.Simplex:
		params[i] *= factor
		floats.Scale(1/floats.Sum(f.run(params, i)), f.run(params, i))
	default:
		floats.Scale(factor, f.run(params, i))
	}
}

// jitter returns parameters near these, at which the data is still possible.
func (t *trial) jitter(params []float64) []float64 {
	for range 20 {
		moved := slices.Clone(params)
		for _, f := range t.fields {
			for i := f.from; i < f.to; i++ {
				f.nudge(moved, i, 0.6*(t.random.Float64()-0.5))
			}
		}
		if q, err := t.weightedLikelihood(moved); err == nil && finite(q) {
			return moved
		}
	}
	return params
}

func (t *trial) legal(params []float64) error {
	for _, f := range t.fields {
		for i := f.from; i < f.to; i++ {
			if !f.allows(params, i) {
				return fmt.Errorf("%s = %.6g breaks its constraint, %q", f.Name, params[f.from:f.to], f.Constraint)
			}
		}
	}
	return nil
}

func (f field) allows(params []float64, i int) bool {
	x := params[i]
	switch f.Constraint {
	case emissions.Positive:
		return finite(x) && x > 0
	case emissions.NonNegative:
		return finite(x) && x >= 0
	case emissions.Probability:
		return 0 <= x && x <= 1
	case emissions.Simplex:
		return x >= 0 && math.Abs(floats.Sum(f.run(params, i))-1) < 1e-9
	}
	return finite(x)
}

// between returns the point that fraction of the way from one vector to another.
func (t *trial) between(from, to []float64, fraction float64) []float64 {
	params := slices.Clone(from)
	for _, f := range t.fields {
		for i := f.from; i < f.to; i++ {
			step := to[i] - from[i]
			if f.Constraint == emissions.Angle {
				step = math.Remainder(step, 2*math.Pi)
			}
			params[i] += fraction * step
		}
	}
	return params
}

func (t *trial) show(params []float64) string { return t.showState(params, -1) }

// showState writes one state's parameters, or all for a negative state.
func (t *trial) showState(params []float64, state int) string {
	var parts []string
	for _, f := range t.fields {
		values := params[f.from:f.to]
		if n := len(values) / states; state >= 0 && !f.Shared {
			values = values[state*n:][:n]
		}
		text := fmt.Sprintf("%.4g", values)
		if len(values) == 1 {
			text = strings.Trim(text, "[]")
		}
		parts = append(parts, f.Name+" = "+text)
	}
	return strings.Join(parts, ", ")
}
