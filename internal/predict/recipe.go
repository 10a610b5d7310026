package predict

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/inference"
	"github.com/hmmrun/hmmrun/internal/job"
	"github.com/hmmrun/hmmrun/internal/table"
)

// recipe says where each column of a new row comes from. A graph's columns are views of these
// variables: lagged, or with their symbols coded anew.
type recipe struct {
	*graph.Graph
	model *inference.Model

	variables []*variable // the latents', then the drawn, then the given
	states    []*variable // one for each discrete latent, or each dimension of a linear one
	sources   []*variable // for each of the graph's columns
	codes     [][]float64 // for each of the graph's columns, its value for each of its source's symbols
	order     []int       // the observed factors, each after those that draw its inputs
	inputs    *Inputs
}

// variable is a column of a data file. Its Values are those of the rows being drawn.
type variable struct {
	table.Column
	maker *graph.Factor // nil if it is given, or a latent's own
	input []float64     // its column of the inputs, if it is given
}

func newRecipe(m *job.Model) (*recipe, error) {
	model, err := m.Ready()
	if err != nil {
		return nil, err
	}
	g := m.Graph
	r := &recipe{Graph: g, model: model, sources: make([]*variable, len(g.Columns)), codes: make([][]float64, len(g.Columns))}
	for _, f := range g.Factors {
		for _, column := range f.Columns[:f.Observed] {
			v := newVariable(g.Columns[column])
			v.maker, r.sources[column], r.variables = f, v, append(r.variables, v)
		}
	}
	for _, f := range g.Factors {
		for _, column := range f.Columns[f.Observed:] {
			if err := r.connect(f, column); err != nil {
				return nil, err
			}
		}
	}
	r.addStates()
	return r, r.sortFactors()
}

func newVariable(column graph.Column) *variable {
	v := &variable{Column: table.Column{Name: column.Name, Symbols: column.Symbols}}
	if column.Symbols != nil {
		v.Kind = table.Symbols
	}
	if column.Unknown {
		v.Symbols = append(slices.Clone(v.Symbols), graph.UnknownSymbol)
	}
	return v
}

func (r *recipe) find(name string) *variable {
	if i := slices.IndexFunc(r.variables, func(v *variable) bool { return v.Name == name }); i >= 0 {
		return r.variables[i]
	}
	return nil
}

// connect finds the source of one of a factor's lags or inputs.
func (r *recipe) connect(f *graph.Factor, column int) error {
	c := r.Columns[column]
	v := r.find(c.Name)
	switch {
	case v == nil:
		v = newVariable(c)
		r.variables = append(r.variables, v)
	case (v.Symbols == nil) != (c.Symbols == nil):
		return fmt.Errorf("the column %q is read both as numbers and as symbols, so new rows cannot be made", c.Name)
	case v.maker != nil && c.Lag == 0 && (f.Role == graph.Switch || r.Engine == graph.LinearGaussian):
		return r.circular(f)
	}
	r.sources[column] = v
	if v.maker == nil {
		return nil
	}
	return r.code(column, func(int) string { return v.maker.Name })
}

func (r *recipe) circular(f *graph.Factor) error {
	return fmt.Errorf("an input of %q is modelled too, and cannot be drawn ahead of it, so new rows cannot be made; for earlier values, use lags", f.Name)
}

// code sets a column's codes. place says where a symbol of its source comes from.
func (r *recipe) code(column int, place func(symbol int) string) error {
	v, encode := r.sources[column], r.Columns[column].Encoder()
	for i, symbol := range v.Symbols {
		code, err := encode(symbol)
		if err != nil {
			return cellError(place(i), v.Name, err)
		}
		r.codes[column] = append(r.codes[column], code)
	}
	return nil
}

// addStates puts the latents first. One whose labels have its own name needs no second column.
func (r *recipe) addStates() {
	for _, l := range r.Latents {
		if v := r.find(l.Name); v != nil && v.maker != nil && v.maker.Role == graph.Labels && v.maker.Name == l.Name {
			r.states, r.variables = append(r.states, v), slices.DeleteFunc(r.variables, func(other *variable) bool { return other == v })
		} else if l.States != nil {
			r.states = append(r.states, newVariable(graph.Column{Name: l.Name, Symbols: l.States}))
		}
		for axis := range l.Dimension {
			r.states = append(r.states, newVariable(graph.Column{Name: l.Name + "." + strconv.Itoa(axis)}))
		}
	}
	r.variables = slices.Concat(r.states, r.variables)
}

func (r *recipe) sortFactors() error {
	var waiting []int
	for i, f := range r.Factors {
		if f.Role == graph.Observation {
			waiting = append(waiting, i)
		}
	}
	for len(waiting) > 0 {
		next := slices.IndexFunc(waiting, func(i int) bool {
			return !slices.ContainsFunc(waiting, func(other int) bool { return slices.Contains(r.feeders(r.Factors[i]), r.Factors[other]) })
		})
		if next < 0 {
			return r.circular(r.Factors[waiting[0]])
		}
		r.order, waiting = append(r.order, waiting[next]), slices.Delete(waiting, next, next+1)
	}
	return nil
}

// feeders returns the factors that draw a factor's inputs, at the same row.
func (r *recipe) feeders(f *graph.Factor) (feeders []*graph.Factor) {
	for _, column := range f.Columns[f.Observed:] {
		if maker := r.sources[column].maker; maker != nil && r.Columns[column].Lag == 0 {
			feeders = append(feeders, maker)
		}
	}
	return feeders
}

func (r *recipe) hasLags(f *graph.Factor) bool {
	return slices.ContainsFunc(f.Columns, func(column int) bool { return r.Columns[column].Lag > 0 })
}

// given returns the variables that the model does not draw.
func (r *recipe) given() []*variable {
	return slices.DeleteFunc(slices.Clone(r.variables[len(r.states):]), func(v *variable) bool { return v.maker != nil })
}

// give takes the given variables from inputs, which is nil for a model that has none.
func (r *recipe) give(inputs *Inputs) error {
	given := r.given()
	if len(given) == 0 {
		return nil
	}
	if r.inputs = inputs; inputs == nil {
		var names []string
		for _, v := range given {
			names = append(names, strconv.Quote(v.Name))
		}
		return fmt.Errorf("the model %s takes %s as given; pass --inputs, with a file that has a value for each new row", r.Name, strings.Join(names, ", "))
	}
	for _, v := range given {
		i := slices.IndexFunc(inputs.Columns, func(c *table.Column) bool { return c.Name == v.Name && c.Kind == v.Kind })
		if i < 0 {
			return fmt.Errorf("the inputs lack the column %q", v.Name)
		}
		v.input, v.Symbols = inputs.Columns[i].Values, inputs.Columns[i].Symbols
	}
	for column, v := range r.sources {
		if v == nil || v.input == nil {
			continue
		}
		if err := r.code(column, func(symbol int) string { return inputs.Locate(slices.Index(v.input, float64(symbol))) }); err != nil {
			return err
		}
	}
	return nil
}

// view returns what one of the graph's columns makes of its source's value.
func (r *recipe) view(column int, value float64) float64 {
	if codes := r.codes[column]; codes != nil && !math.IsNaN(value) {
		return codes[int(value)]
	}
	return value
}

// future returns n rows in which only the inputs are known. inputRow gives each one's row among them.
func (r *recipe) future(n int, inputRow func(row int) int) *graph.Data {
	data := &graph.Data{Starts: []int{0, n}, Gaps: slices.Repeat([]bool{true}, len(r.Columns))}
	unknown := blanks(n)
	for column, v := range r.sources {
		values := unknown
		if v != nil && v.input != nil {
			values = make([]float64, n)
			for row := range values {
				values[row] = r.view(column, v.input[inputRow(row)])
			}
		}
		data.Columns = append(data.Columns, values)
	}
	return data
}
