// Package predict runs a fitted model forward in time: it filters, forecasts, draws samples and
// takes residuals.
//
// It names no family and no kind of model. A row's inputs are known before the row is, so they
// belong to the prediction of it; its labels and observed cells are evidence. A cell with no value
// is NaN.
package predict

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/hmmrun/hmmrun/emissions"
	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/inference"
)

// Column is one named column of a result.
type Column struct {
	Name   string
	Values []float64
}

func blanks(n int) []float64 { return slices.Repeat([]float64{math.NaN()}, n) }

func blankColumns(names []string, rows int) []Column {
	columns := make([]Column, len(names))
	for i, name := range names {
		columns[i] = Column{name, blanks(rows)}
	}
	return columns
}

// StateNames names what is known of the latents at a row: each state's chance or, for a linear
// latent, each dimension's mean and standard deviation.
func StateNames(g *graph.Graph) (names []string) {
	for _, l := range g.Latents {
		for _, state := range l.States {
			names = append(names, l.Name+"."+state)
		}
		for axis := range l.Dimension {
			name := l.Name + "." + strconv.Itoa(axis)
			names = append(names, name, name+".sd")
		}
	}
	return names
}

// lacking says which family lacks which part, if that is what err means.
func lacking(err error, f *graph.Factor, part, purpose string) error {
	switch {
	case err == nil:
		return nil
	case err.Error() == emissions.ErrUnsupported.Error():
		return fmt.Errorf("%s: the family %s has no %s, needed for %s", f.Name, f.Family, part, purpose)
	case errors.Is(err, emissions.ErrUnsupported):
		return fmt.Errorf("%s: the family %s has no %s, needed for %s (%w)", f.Name, f.Family, part, purpose, err)
	}
	return fmt.Errorf("%s: %w", f.Name, err)
}

// tracker takes tracks through loaded rows, by whichever engine the model has.
type tracker struct {
	*inference.Model
	stepper *inference.Stepper // nil for a linear latent
	data    *graph.Data
	cells   []float64 // of one row
	chances []float64 // of one latent
}

// track is what the rows so far say of one sequence's latents.
type track struct {
	belief inference.Belief
	linear *inference.LinearFilter
}

func newTracker(m *inference.Model) (t *tracker, err error) {
	t = &tracker{Model: m, cells: make([]float64, len(m.Graph.Columns)), chances: make([]float64, graph.MaxStates)}
	if m.Graph.Engine != graph.LinearGaussian {
		t.stepper, err = m.NewStepper()
	}
	return t, err
}

func (t *tracker) newTrack() *track {
	if t.stepper == nil {
		return &track{linear: inference.NewLinearFilter(t.Model)}
	}
	return &track{}
}

func (k *track) reset() {
	if k.belief.Reset(); k.linear != nil {
		k.linear.Reset()
	}
}

func (t *tracker) load(data *graph.Data, rows graph.Span) error {
	if t.data = data; t.stepper == nil {
		return nil
	}
	return t.stepper.Load(data, rows)
}

func (t *tracker) loadInputs(data *graph.Data, rows graph.Span) error {
	if t.data = data; t.stepper == nil {
		return nil
	}
	return t.stepper.LoadInputs(data, rows)
}

// row returns a row's cells, until the next call.
func (t *tracker) row(row int) []float64 {
	for i, column := range t.data.Columns {
		t.cells[i] = column[row]
	}
	return t.cells
}

// advance moves to a row, and returns the log chance that the sequence goes on to it.
func (t *tracker) advance(k *track, row int) (float64, error) {
	if k.linear != nil {
		k.linear.Advance()
		return 0, nil
	}
	goesOn, err := t.stepper.Advance(&k.belief, row)
	return goesOn, t.explain(row, true, err)
}

// observe takes in the row that a track has advanced to.
func (t *tracker) observe(k *track, row int) error {
	if k.linear != nil {
		if score := k.linear.Observe(t.row(row)); math.IsNaN(score) {
			return t.explain(row, false, errOverflow)
		}
		return nil
	}
	return t.explain(row, t.stepper.Observe(&k.belief, row), nil)
}

var errOverflow = errors.New("the model's values grow too large for a number to hold")

// step is advance and then observe.
func (t *tracker) step(k *track, row int) error {
	if k.linear != nil {
		k.linear.Advance()
		return t.observe(k, row)
	}
	possible, err := t.stepper.Step(&k.belief, row)
	return t.explain(row, possible, err)
}

func (t *tracker) explain(row int, possible bool, err error) error {
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", t.data.Locate(row), err)
	case !possible:
		return &inference.ImpossibleError{Where: t.data.Locate(row)}
	}
	return nil
}

// report writes a track to one row of the columns that StateNames names.
func (t *tracker) report(k *track, columns []Column, row int) {
	if k.linear != nil {
		means, sds := k.linear.State()
		for axis := range means {
			columns[2*axis].Values[row], columns[2*axis+1].Values[row] = means[axis], sds[axis]
		}
		return
	}
	for i, l := range t.Graph.Latents {
		k.belief.Marginal(t.chances[:len(l.States)], i)
		for state := range l.States {
			columns[state].Values[row] = t.chances[state]
		}
		columns = columns[len(l.States):]
	}
}

// sweep loads the data block by block, and has visit take one track through each block's rows.
// The track is reset before each sequence. After each block it calls done, unless that is nil.
func (t *tracker) sweep(ctx context.Context, data *graph.Data, visit func(k *track, row int) error, done func(graph.Span) error) error {
	k, next := t.newTrack(), 0
	for from, length := 0, t.BlockRows(); from < data.Rows(); from += length {
		rows := graph.Span{From: from, To: min(from+length, data.Rows())}
		err := t.load(data, rows)
		for row := rows.From; row < rows.To && err == nil; row++ {
			if row == data.Starts[next] {
				k.reset()
				next++
			}
			err = visit(k, row)
		}
		if err == nil && done != nil {
			err = done(rows)
		}
		if data.Evict(); err != nil || ctx.Err() != nil {
			return errors.Join(err, ctx.Err())
		}
	}
	return nil
}
