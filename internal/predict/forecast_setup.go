package predict

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/internal/job"
	"github.com/hmmrun/hmmrun/internal/table"
)

func newForecaster(m *job.Model, data *job.Data, options ForecastOptions) (f *forecaster, err error) {
	f = &forecaster{ForecastOptions: options, past: data, result: &Prediction{Steps: options.Steps}}
	if f.Level = cmp.Or(f.Level, 0.95); f.Steps < 1 || !(f.Level > 0 && f.Level < 1) {
		return nil, errors.New("a forecast needs at least one step, and a level between 0 and 1")
	}
	if f.recipe, err = newRecipe(m); err != nil {
		return nil, err
	}
	if err := f.give(f.Inputs); err != nil {
		return nil, err
	}
	if err := f.matchInputs(); err != nil {
		return nil, err
	}
	if err := f.layOut(); err != nil {
		return nil, err
	}
	if f.ahead, err = newTracker(f.model); err != nil {
		return nil, err
	}
	return f, f.fillFuture()
}

// matchInputs names the sequences, and finds each one's inputs.
func (f *forecaster) matchInputs() error {
	in, index := f.inputs, map[string]int{}
	if in != nil && in.Named {
		f.result.Sequences = in.Sequences
		for i, name := range in.Sequences {
			index[name] = i
		}
	}
	if f.past != nil {
		f.result.Sequences = f.past.Sequences
	}
	f.inputRows = make([]int, max(len(f.result.Sequences), 1))
	for i := 0; in != nil && i < len(f.inputRows); i++ {
		own, found := 0, true
		if in.Named {
			own, found = index[f.result.Sequences[i]]
		}
		if !found {
			return fmt.Errorf("%s has no inputs for the sequence %q", in.name(), f.result.Sequences[i])
		}
		rows, err := in.rows(own, f.Steps)
		if err != nil {
			return err
		}
		f.inputRows[i] = rows.From
	}
	return nil
}

// layOut makes the result's columns.
func (f *forecaster) layOut() error {
	var names []string
	if f.Ends() {
		names = []string{"ended"}
	}
	beliefs := graph.Span{From: len(names)}
	names = append(names, StateNames(f.Graph)...)
	beliefs.To = len(names)
	spans := make([]graph.Span, len(f.Columns))
	for i, factor := range f.Factors {
		if factor.Role != graph.Observation {
			continue
		}
		f.mixtures = append(f.mixtures, newMixture(f.model, i, "a forecast"))
		for _, column := range factor.Columns[:factor.Observed] {
			v, from := f.sources[column], len(names)
			if v.Symbols == nil {
				names = append(names, v.Name, v.Name+".sd", v.Name+".lower", v.Name+".upper")
			}
			for _, symbol := range v.Symbols {
				names = append(names, v.Name+"."+symbol)
			}
			spans[column] = graph.Span{From: from, To: len(names)}
		}
		if !f.exact(factor, f.Steps-1) {
			f.result.Simulated = append(f.result.Simulated, factor.Name)
		}
	}
	if width := len(names) + len(f.Columns); f.Steps > MaxCells/width/len(f.inputRows) {
		return fmt.Errorf("%d steps of %d sequences, in %d columns, are more than the limit of %d values; ask for fewer steps",
			f.Steps, len(f.inputRows), width, MaxCells)
	}
	f.result.Columns = blankColumns(names, f.Steps*len(f.inputRows))
	if f.beliefs = graph.In(f.result.Columns, beliefs); f.Ends() {
		f.ended = f.result.Columns[0].Values
	}
	for _, span := range spans {
		f.outputs = append(f.outputs, graph.In(f.result.Columns, span))
	}
	return nil
}

// exact reports whether all that a factor is given is known, some steps after the first.
func (f *forecaster) exact(factor *graph.Factor, step int) bool {
	return f.feeders(factor) == nil && (step == 0 || !f.hasLags(factor))
}

// fillFuture sets the inputs of every step, and the lags of each first step.
func (f *forecaster) fillFuture() error {
	f.future = f.recipe.future(f.Steps*len(f.inputRows), func(row int) int { return f.inputRows[row/f.Steps] + row%f.Steps })
	f.future.Locate = func(row int) string { return fmt.Sprintf("step %d of the forecast", row%f.Steps+1) }
	for column, c := range f.Columns {
		if c.Lag == 0 {
			continue
		}
		f.future.Columns[column] = make([]float64, f.future.Rows())
		for i := 0; f.past != nil && i < len(f.inputRows); i++ {
			source := slices.IndexFunc(f.past.Columns, func(s *table.Column) bool { return s.Name == c.Name && s.Kind == table.Numbers })
			row := f.past.Starts[i+1] - c.Lag
			if source < 0 || row < f.past.Starts[i] {
				return fmt.Errorf("%s: this sequence has too few numbers in the column %q for a forecast with lags", f.past.Locate(f.past.Starts[i]), c.Name)
			}
			if f.future.Columns[column][i*f.Steps] = f.past.Columns[source].Values[row]; math.IsNaN(f.past.Columns[source].Values[row]) {
				return cellError(f.past.Locate(row), c.Name, errors.New("the cell is missing, but the forecast needs it as a lag; end the sequence at an earlier row"))
			}
		}
	}
	return nil
}
