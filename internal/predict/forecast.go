package predict

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/internal/job"
	"github.com/hmmrun/hmmrun/internal/kernel"
)

// MaxCells is the most values that a forecast may hold.
const MaxCells = 1 << 27

// ForecastOptions says what to forecast.
type ForecastOptions struct {
	Steps  int
	Level  float64 // the chance within an interval; 0 means 0.95
	Inputs *Inputs // for a model that has inputs
	Seed   uint64  // for what is simulated
}

// Prediction is a forecast, with Steps rows for each sequence in turn.
type Prediction struct {
	Sequences []string // nil if there is neither data nor an input that names one
	Steps     int
	// Columns are "ended", if a sequence can end; those of StateNames; "<column>.<symbol>" for
	// symbols; and "<column>" with ".sd", ".lower" and ".upper" for numbers. All but the first take
	// it that the sequence goes on, and are NaN where it cannot.
	Columns []Column
	// Simulated names the observed nodes whose forecast rests on random paths.
	Simulated []string
}

// Column returns the values of the column with that name, or nil.
func (p *Prediction) Column(name string) []float64 {
	if i := slices.IndexFunc(p.Columns, func(c Column) bool { return c.Name == name }); i >= 0 {
		return p.Columns[i].Values
	}
	return nil
}

type forecaster struct {
	*recipe
	ForecastOptions
	result *Prediction
	ahead  *tracker
	future *graph.Data // with a row for each of the result's
	loaded graph.Span

	past      *job.Data // nil with no data
	inputRows []int     // where each sequence's inputs start
	ended     []float64
	beliefs   []Column
	outputs   [][]Column // for each of the graph's observed columns
	mixtures  []*mixture
	paths     *paths // nil if all is exact
}

// Forecast predicts the rows that follow each sequence of the data. With nil data, it predicts the
// first rows of a new sequence.
func Forecast(ctx context.Context, m *job.Model, data *job.Data, options ForecastOptions) (*Prediction, error) {
	f, err := newForecaster(m, data, options)
	if err != nil {
		return nil, err
	}
	fresh, done := f.ahead.newTrack(), make([]bool, len(f.inputRows))
	if data != nil {
		if err := f.followData(ctx, done); err != nil {
			return nil, err
		}
	}
	for sequence := range done {
		if fresh.reset(); !done[sequence] { // it has no scored row
			if err := f.forecast(ctx, sequence, fresh, true); err != nil {
				return nil, err
			}
		}
	}
	return f.result, f.summarize()
}

// followData forecasts each sequence as the filter reaches its last row, and marks it done.
func (f *forecaster) followData(ctx context.Context, done []bool) error {
	rows, err := f.past.Bind(f.Graph)
	if err != nil {
		return err
	}
	behind, err := newTracker(f.model)
	if err != nil {
		return err
	}
	scored, sequence := f.past.Map(f.Conditioned), 0
	return behind.sweep(ctx, rows, func(k *track, row int) error {
		for scored.Scored(sequence).To <= row {
			sequence++
		}
		if err := behind.step(k, row); err != nil || row < scored.Scored(sequence).To-1 {
			return err
		}
		done[sequence] = true
		return f.forecast(ctx, sequence, k, false)
	}, nil)
}

// forecast predicts one sequence, from the track at its last row.
func (f *forecaster) forecast(ctx context.Context, sequence int, k *track, fresh bool) (err error) {
	if f.inputs != nil {
		starting := 0
		if fresh {
			starting = 1
		}
		if err := f.checkInputs(graph.Span{From: f.inputRows[sequence], To: f.inputRows[sequence] + f.Steps}, starting); err != nil {
			return err
		}
	}
	if f.result.Simulated != nil {
		f.startPaths(sequence, k, fresh)
	}
	goesOn := 0.0
	for row := sequence * f.Steps; row < (sequence+1)*f.Steps; row++ {
		if !math.IsInf(goesOn, -1) {
			chance, err := f.step(k, row)
			if err = cmp.Or(err, ctx.Err()); err != nil {
				return err
			}
			goesOn += chance
		}
		if f.ended != nil {
			f.ended[row] = max(-math.Expm1(goesOn), 0)
		}
	}
	return nil
}

// step predicts one row, and returns the log chance that the sequence goes on to it.
func (f *forecaster) step(k *track, row int) (goesOn float64, err error) {
	if row < f.loaded.From || row >= f.loaded.To {
		f.loaded = graph.Span{From: row, To: min(row+f.model.BlockRows(), f.future.Rows())}
		if err := cmp.Or(f.summarize(), f.ahead.loadInputs(f.future, f.loaded)); err != nil {
			return 0, err
		}
	}
	if goesOn, err = f.ahead.advance(k, row); err != nil || math.IsInf(goesOn, -1) {
		return goesOn, err
	}
	f.ahead.report(k, f.beliefs, row)
	if k.linear != nil {
		err = f.predictLinear(k, row)
	}
	for _, x := range f.mixtures {
		if k.linear == nil && f.exact(x.Factor, row%f.Steps) {
			x.add(row, &k.belief)
		}
	}
	if err == nil && f.paths != nil {
		err = f.simulate(row)
	}
	return goesOn, err
}

func (f *forecaster) predictLinear(k *track, row int) error {
	means, sds := k.linear.Predict(f.ahead.row(row))
	reach := -distuv.UnitNormal.Quantile((1 - f.Level) / 2)
	for column, outputs := range f.outputs {
		if len(outputs) == 0 {
			continue
		}
		mean, sd := means[column], sds[column]
		if math.IsNaN(mean+sd) || math.IsInf(mean+sd, 0) {
			return f.ahead.explain(row, false, errOverflow)
		}
		setRow(outputs, row, mean, sd, mean-reach*sd, mean+reach*sd)
	}
	return nil
}

func setRow(columns []Column, row int, values ...float64) {
	for i, value := range values {
		columns[i].Values[row] = value
	}
}

// summarize describes the rows that the mixtures have gathered.
func (f *forecaster) summarize() error {
	for _, x := range f.mixtures {
		if len(x.rows) == 0 {
			continue
		}
		x.fill(f.future)
		var err error
		if outputs := f.outputs[x.Columns[0]]; isSymbolic(f.Graph, x.Factor) {
			err = x.symbols(len(outputs), func(symbol, j int, chance float64) { outputs[symbol].Values[x.rows[j]] = chance })
		} else {
			err = f.summarizeNumbers(x)
		}
		if x.clear(); err != nil {
			return err
		}
	}
	return nil
}

func (f *forecaster) summarizeNumbers(x *mixture) (err error) {
	if err := x.moments(); err != nil {
		return err
	}
	var ends [2]kernel.Matrix
	for i, level := range []float64{(1 - f.Level) / 2, (1 + f.Level) / 2} {
		if ends[i], err = x.quantiles(level); err != nil {
			return err
		}
	}
	for i, column := range x.Columns[:x.Observed] {
		for j, row := range x.rows {
			setRow(f.outputs[column], row, x.mean.At(i, j), x.sd.At(i, j), ends[0].At(i, j), ends[1].At(i, j))
		}
	}
	return nil
}
