package check

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/hmmrun/hmmrun/emissions"
	"github.com/hmmrun/hmmrun/internal/kernel"
)

const (
	states     = 3
	trialRows  = 1500
	maxColumns = 3
)

// trial is a configured family, some data that it accepts, and parameters to test it at.
type trial struct {
	emission emissions.Emission
	layout   emissions.Layout
	fields   []field
	random   *rand.Rand
	rows     emissions.Block
	weights  emissions.Matrix
	// points are the starting values and two others near them, since a wrong formula can be right at one.
	points   [][]float64
	nodes    []node // see grid
	circular bool   // the support is one turn of a circle
}

func newTrial(family emissions.Family, attributes map[string]string) (*trial, error) {
	t := &trial{random: rand.New(rand.NewPCG(1, 2))}
	setup, err := newSetup(family.Describe(), attributes)
	if err != nil {
		return nil, err
	}
	if err := t.configure(family, &setup); err != nil {
		return nil, err
	}
	if err := t.invent(len(setup.Columns)); err != nil {
		return nil, err
	}
	for c := range setup.Columns {
		values := slices.Sorted(slices.Values(t.rows.Row(c)))
		setup.Columns[c].Center = values[trialRows/2]
		if spread := values[trialRows*3/4] - values[trialRows/4]; spread > 0 {
			setup.Columns[c].Scale = spread
		}
	}
	if t.emission, err = family.Configure(setup); err != nil {
		return nil, err
	}
	t.layout = t.emission.Layout()
	return t, t.start()
}

func newSetup(description emissions.Description, attributes map[string]string) (emissions.Setup, error) {
	setup := emissions.Setup{States: states, Numbers: map[string]float64{}, Texts: map[string]string{}}
	if description.Symbolic {
		setup.Symbols = 6
	}
	unused := maps.Clone(attributes)
	for _, attribute := range description.Attributes {
		text, given := attributes[attribute.Name]
		delete(unused, attribute.Name)
		if !given && !attribute.Required {
			continue
		} else if !given {
			text = append(slices.Clone(attribute.Choices), "10")[0]
		}
		if len(attribute.Choices) > 0 && !slices.Contains(attribute.Choices, text) {
			return setup, fmt.Errorf("%s must be one of %q, not %q", attribute.Name, attribute.Choices, text)
		} else if attribute.Kind == emissions.Text {
			setup.Texts[attribute.Name] = text
		} else if number, err := strconv.ParseFloat(text, 64); err == nil && finite(number) {
			setup.Numbers[attribute.Name] = number
		} else {
			return setup, fmt.Errorf("%s must be a number, not %q", attribute.Name, text)
		}
	}
	if len(unused) > 0 {
		return setup, fmt.Errorf("the family has no attribute %q", slices.Sorted(maps.Keys(unused))[0])
	}
	return setup, nil
}

// configure finds the fewest columns that the family takes.
func (t *trial) configure(family emissions.Family, setup *emissions.Setup) (first error) {
	for c := range maxColumns {
		setup.Columns = append(setup.Columns, emissions.Column{Name: "x" + strconv.Itoa(c), Scale: 1})
		emission, err := family.Configure(*setup)
		if err == nil {
			t.emission, t.layout = emission, emission.Layout()
			return nil
		} else if first == nil {
			first = err
		}
		setup.Symbols = 0
	}
	if _, ok := errors.AsType[*emissions.AttributeError](first); ok {
		return fmt.Errorf("%w\nGive the attribute a value with --set NAME=VALUE", first)
	}
	return first
}

// A shape turns a normal draw into a candidate value.
type shape func(z float64) float64

var (
	continuousShapes = []shape{
		func(z float64) float64 { return z },
		math.Exp,
		func(z float64) float64 { return 1 / (1 + math.Exp(-z)) },
		func(z float64) float64 { return -math.Exp(z) },
		func(z float64) float64 { return 20 * math.Exp(z) },
		func(z float64) float64 { return 2000 * math.Exp(z) },
	}
	discreteShapes = []shape{
		func(z float64) float64 { return math.Floor(max(0, 3*math.Exp(z)-1)) },
		func(z float64) float64 { return math.Floor(min(1.5, math.Exp(z))) },
		func(z float64) float64 { return math.Floor(200 * math.Exp(z)) },
	}
)

// invent makes overlapping groups of rows, one for each state, in the first shape that the
// family mostly accepts.
func (t *trial) invent(columns int) error {
	shapes := continuousShapes
	if t.layout.Discrete {
		shapes = discreteShapes
	}
	t.rows, t.weights = emissions.Block{Matrix: kernel.NewMatrix(columns, trialRows)}, kernel.NewMatrix(states, trialRows)
	for _, shape := range shapes {
		if filled, err := t.fill(shape); filled || err != nil {
			return err
		}
	}
	return errors.New("the family refuses nearly every value that was tried: real, positive and negative numbers, proportions and counts")
}

func (t *trial) fill(shape shape) (filled bool, err error) {
	row := make([]float64, t.rows.Rows)
	for j, refused := 0, 0; j < trialRows; {
		state := j % states
		for c := range row {
			row[c] = shape(0.5*float64(state-1) + 0.5*t.random.NormFloat64())
			t.rows.Set(c, j, row[c])
		}
		if accepted, err := t.accepts(row...); err != nil {
			return false, err
		} else if !accepted {
			if refused++; refused > 20+j/3 {
				return false, nil
			}
			continue
		}
		for k := range states {
			t.weights.Set(k, j, 0.1*t.random.Float64())
		}
		t.weights.Set(state, j, 0.8)
		j++
	}
	return true, nil
}

func (t *trial) accepts(row ...float64) (bool, error) {
	err := t.emission.Check(emissions.Block{Matrix: kernel.Dense(row, len(row), 1)})
	if _, refused := errors.AsType[*emissions.CellError](err); refused {
		return false, nil
	}
	return err == nil, err
}

func (t *trial) start() error {
	var size int
	t.fields, size = fieldsOf(t.layout)
	params := make([]float64, size)
	if err := t.emission.Start(params, make([]bool, size), t.rows, t.weights, 1); err != nil {
		return err
	}
	if err := t.legal(params); err != nil {
		return err
	}
	if q, err := t.weightedLikelihood(params); err != nil {
		return err
	} else if !finite(q) {
		return fmt.Errorf("at its starting values (%s), the data that they came from has the log-likelihood %v", t.show(params), q)
	}
	t.points = [][]float64{params, t.jitter(params), t.jitter(params)}
	return nil
}

func (t *trial) logLikelihood(params []float64, rows emissions.Block) (emissions.Matrix, error) {
	dst := kernel.NewMatrix(states, rows.Cols)
	density, err := t.emission.At(params)
	if err == nil {
		err = density.LogLikelihood(dst, rows)
	}
	for k := 0; k < states && err == nil; k++ {
		if j := slices.IndexFunc(dst.Row(k), func(x float64) bool { return math.IsNaN(x) || math.IsInf(x, 1) }); j >= 0 {
			err = fmt.Errorf("the log-density of %g is %v at %s", rows.At(0, j), dst.At(k, j), t.showState(params, k))
		}
	}
	return dst, err
}

func finite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }
