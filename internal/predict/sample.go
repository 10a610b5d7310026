package predict

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/inference"
	"github.com/hmmrun/hmmrun/internal/job"
	"github.com/hmmrun/hmmrun/internal/table"
)

// SampleOptions says what to draw.
type SampleOptions struct {
	// Length is the rows of each sequence, unless it ends sooner. With Inputs, 0 means as many as they have.
	Length int
	// Sequences is how many to draw. 0 means one, or else one for each that the Inputs name.
	Sequences int
	Inputs    *Inputs
	Seed      uint64
}

// Sampler draws sequences, a batch of rows at a time.
//
// The rows that lags take as given each have a state of their own, from the initial chances, so that
// the chain starts where a fit starts it: at the first scored row.
type Sampler struct {
	*drawer
	SampleOptions
	// Cut counts the sequences so far that reached Length, although they could have ended by themselves.
	Cut int

	spans   []graph.Span // of the inputs, for each sequence, or one for all
	stepper *inference.Stepper
	linear  *inference.LinearSampler
	future  *graph.Data // with a row for each of the inputs'
	loaded  graph.Span

	sequence, position int
	walker             inference.Walker
	sequences          []int // of each row
	end                int   // of the last batch
}

// Batch is some drawn rows, in order. It is valid until the next is drawn.
type Batch struct {
	Sequences, Positions []int
	Values               [][]float64 // for each of the sampler's Header
}

// NewSampler checks all that can be checked before a row is drawn.
func NewSampler(m *job.Model, options SampleOptions) (*Sampler, error) {
	r, err := newRecipe(m)
	if err != nil {
		return nil, err
	}
	if err := r.give(options.Inputs); err != nil {
		return nil, err
	}
	// The draws follow the size of a batch, so that depends on the spec alone.
	rows := r.Conditioned + min(max(1<<20/len(r.variables), 16), 1<<14)
	s := &Sampler{SampleOptions: options, sequences: make([]int, rows), end: r.Conditioned}
	s.drawer = newDrawer(r, rows, rand.New(rand.NewPCG(options.Seed, sampleStream)), "a sample")
	if err := s.plan(); err != nil {
		return nil, err
	}
	if r.Engine == graph.LinearGaussian {
		s.linear = inference.NewLinearSampler(r.model, s.random)
		return s, nil
	}
	s.stepper, err = r.model.NewStepper()
	return s, err
}

// plan settles the number of sequences, and the rows of each.
func (s *Sampler) plan() error {
	in := s.inputs
	if s.Length < 0 || s.Length == 0 && in == nil || s.Sequences < 0 {
		return errors.New("a sample needs at least one row, and one sequence")
	}
	if in == nil {
		s.Sequences, s.spans = max(s.Sequences, 1), []graph.Span{{To: s.Length}}
		return nil
	}
	if s.Sequences = cmp.Or(s.Sequences, len(in.Sequences)); len(in.Sequences) > 1 && s.Sequences > len(in.Sequences) {
		return fmt.Errorf("%s has inputs for only %d sequences; without a sequence column, all would share the same", in.name(), len(in.Sequences))
	}
	for i := range min(s.Sequences, len(in.Sequences)) {
		rows, err := in.rows(i, s.Length)
		if err == nil {
			err = s.checkInputs(rows, s.Conditioned+1)
		}
		if err != nil {
			return err
		}
		s.spans = append(s.spans, rows)
	}
	s.future = s.recipe.future(in.Rows, func(row int) int { return row })
	return nil
}

// Longest returns the most rows that a sequence can have.
func (s *Sampler) Longest() int {
	return slices.MaxFunc(s.spans, func(a, b graph.Span) int { return cmp.Compare(a.Len(), b.Len()) }).Len()
}

// SequenceName returns the name that the inputs give a sequence, or else its number, from 1.
func (s *Sampler) SequenceName(i int) string {
	if in := s.inputs; in != nil && in.Named && s.Sequences <= len(in.Sequences) {
		return in.Sequences[i]
	}
	return strconv.Itoa(i + 1)
}

// Header describes the columns, with no values: the latents, what the model draws, and its inputs.
// A latent whose name is another column's, or is reserved, gets an underscore after it.
func (s *Sampler) Header(reserved ...string) (columns []*table.Column) {
	taken := func(v *variable, name string) bool {
		return slices.Contains(reserved, name) || slices.ContainsFunc(s.variables, func(other *variable) bool { return other != v && other.Name == name })
	}
	for i, v := range s.variables {
		column := &table.Column{Name: v.Name, Kind: v.Kind, Symbols: v.Symbols}
		for i < len(s.states) && v.maker == nil && taken(v, column.Name) {
			column.Name += "_"
		}
		columns = append(columns, column)
	}
	return columns
}

// Next draws a batch, or returns nil after the last.
func (s *Sampler) Next() (*Batch, error) {
	from := s.Conditioned // the rows before it are the last batch's, as lags
	s.copyRows(0, s.end-from, from)
	var waves [][]int // no row is a lag of another in its wave
	wave := 0
	for s.end = from; s.end < len(s.positions) && s.sequence < s.Sequences; {
		if goesOn, err := s.addRow(s.end); err != nil {
			return nil, err
		} else if !goesOn {
			s.sequence, s.position, wave = s.sequence+1, 0, 0
			continue
		}
		if wave == len(waves) {
			waves = append(waves, nil)
		}
		waves[wave] = append(waves[wave], s.end)
		s.end, s.position, wave = s.end+1, s.position+1, wave+min(s.Conditioned, 1)
	}
	if s.end == from {
		return nil, nil
	}
	for i := 0; i < len(waves) && s.linear == nil; i++ {
		if err := s.drawDiscrete(waves[i]); err != nil {
			return nil, err
		}
	}
	batch := &Batch{Sequences: s.sequences[from:s.end], Positions: s.positions[from:s.end]}
	for _, v := range s.variables {
		batch.Values = append(batch.Values, v.Values[from:s.end])
	}
	return batch, nil
}

// addRow draws the state of the sequence's next row, or reports that there is none.
func (s *Sampler) addRow(row int) (goesOn bool, err error) {
	span := s.spans[min(s.sequence, len(s.spans)-1)]
	inputRow, starts := span.From+s.position, s.position <= s.Conditioned
	if inputRow == span.To {
		return false, s.countCut()
	}
	s.sequences[row], s.positions[row] = s.sequence, s.position
	if s.inputs != nil {
		s.setInputs(row, inputRow)
	}
	if s.linear != nil {
		if starts {
			s.linear.Reset()
		}
		return true, s.drawLinear(s.linear, row)
	}
	if s.inputs != nil && (inputRow < s.loaded.From || inputRow >= s.loaded.To) {
		s.loaded = graph.Span{From: inputRow, To: min(inputRow+s.model.BlockRows(), s.inputs.Rows)}
		if err := s.stepper.LoadInputs(s.future, s.loaded); err != nil {
			return false, err
		}
	}
	if starts {
		s.walker = inference.Walker{}
	}
	goesOn, err = s.stepper.Walk(&s.walker, inputRow, s.random)
	s.walkers[row] = s.walker
	return goesOn, err
}

// countCut draws whether a sequence at its full length would have gone on. Inputs have no say in
// that, so any loaded row will do.
func (s *Sampler) countCut() error {
	if !s.Ends() {
		return nil
	}
	goesOn, err := s.stepper.Walk(&s.walker, s.loaded.From, s.random)
	if goesOn {
		s.Cut++
	}
	return err
}

// Sample draws whole sequences into memory, as the columns of a Sampler's Header. If the spec names
// a column of weights, that follows, with every weight 1.
func Sample(ctx context.Context, m *job.Model, options SampleOptions) (*table.Table, error) {
	s, err := NewSampler(m, options)
	if err != nil {
		return nil, err
	}
	columns, starts, rows := s.Header(), []int(nil), 0
	for {
		batch, err := s.Next()
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		} else if batch == nil {
			break
		}
		for i, values := range batch.Values {
			columns[i].Values = append(columns[i].Values, values...)
		}
		for _, position := range batch.Positions {
			if rows++; position == 0 {
				starts = append(starts, rows-1)
			}
		}
	}
	if data := m.Spec.Source.Data; data != nil && data.Weight != "" && s.find(data.Weight) == nil {
		columns = append(columns, &table.Column{Name: data.Weight, Values: slices.Repeat([]float64{1}, rows)})
	}
	return table.New(columns, append(starts, rows)), nil
}

// AsData returns the columns of a sample that some models read, ready to be fitted or scored.
func AsData(sample *table.Table, models ...*job.Model) (*job.Data, error) {
	wants := job.Wants(models)
	var columns []*table.Column
	for _, want := range wants {
		i := slices.IndexFunc(sample.Columns, func(c *table.Column) bool {
			return c.Name == want.Name && (want.Kind == table.Either || c.Kind == want.Kind)
		})
		if i < 0 {
			return nil, fmt.Errorf("the sample has no column %q of the kind that the model reads", want.Name)
		}
		columns = append(columns, sample.Columns[i])
	}
	return job.NewData(table.New(columns, sample.Starts), wants), nil
}
