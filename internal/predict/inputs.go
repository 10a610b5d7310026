package predict

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/internal/job"
	"github.com/hmmrun/hmmrun/internal/table"
)

// Inputs holds the values of a model's inputs at rows that are to be forecast or drawn.
type Inputs struct {
	*table.Table
	// Named says that each sequence has rows of its own. Otherwise all share the same rows.
	Named bool
}

// ReadInputs reads a model's inputs from a file, in the manner of the spec's data block.
// The file may leave out the sequence column and the time column.
func ReadInputs(ctx context.Context, m *job.Model, path string) (*Inputs, error) {
	r, err := newRecipe(m)
	if err != nil {
		return nil, err
	}
	spec, source := *m.Spec, *m.Spec.Source
	spec.Source = &source
	spec.UseFiles(path)
	request, err := spec.Request(nil)
	if err != nil {
		return nil, err
	}
	for _, v := range r.given() {
		request.Columns = append(request.Columns, table.Want{Name: v.Name, Kind: v.Kind, Known: v.Symbols})
	}
	if request.Columns == nil {
		return nil, fmt.Errorf("the model %s has no inputs to take from %s", m.Graph.Name, path)
	}
	if err := dropAbsentKeys(&request); err != nil {
		return nil, err
	}
	t, err := table.Read(ctx, request)
	if err != nil {
		return nil, err
	}
	return &Inputs{t, request.Sequence != "" || len(t.Sequences) > 1}, nil
}

// dropAbsentKeys looks at the file's header, and asks for no sequence or time that it lacks.
func dropAbsentKeys(request *table.Request) error {
	peek := *request
	peek.Sequence, peek.Time, peek.Step, peek.Columns = "", "", "", slices.Clone(request.Columns)
	if request.Paths[0] == "-" && request.Stdin != nil {
		text, err := io.ReadAll(request.Stdin)
		if err != nil {
			return err
		}
		request.Stdin, peek.Stdin = bytes.NewReader(text), bytes.NewReader(text)
	}
	keys := slices.DeleteFunc([]*string{&request.Sequence, &request.Time}, func(key *string) bool { return *key == "" })
	for _, key := range keys {
		peek.Columns = append(peek.Columns, table.Want{Name: *key, Kind: table.Symbols, Optional: true})
	}
	stream, err := table.OpenStream(peek)
	if err != nil {
		return err
	}
	defer stream.Close()
	for i, key := range keys {
		if !stream.Has(len(request.Columns) + i) {
			*key = ""
		}
	}
	if request.Time == "" {
		request.Step = ""
	}
	return nil
}

// rows returns the first rows of one of the sequences, or all of them if length is 0.
func (in *Inputs) rows(sequence, length int) (graph.Span, error) {
	rows := graph.Span{From: in.Starts[sequence], To: in.Starts[sequence+1]}
	if rows.Len() < length {
		which := ""
		if in.Named {
			which = fmt.Sprintf(" for the sequence %q", in.Sequences[sequence])
		}
		return rows, fmt.Errorf("%s: %d rows of inputs are needed%s, but there are only %d", in.name(), length, which, rows.Len())
	}
	if length > 0 {
		rows.To = rows.From + length
	}
	return rows, nil
}

func (in *Inputs) name() string { return strings.Join(in.Files, ", ") }

func cellError(place, column string, err error) error {
	return fmt.Errorf("%s, column %q: %w", place, column, err)
}

// checkInputs reports a missing cell among some rows of the inputs, of which the first few have no
// row before them for a chain to move from.
func (r *recipe) checkInputs(rows graph.Span, starting int) error {
	for _, f := range r.Factors {
		from := rows.From
		if f.Role == graph.Switch {
			if l := r.Latents[f.Parents[len(f.Parents)-1].Latent]; l.Chain && !l.Mealy {
				from = min(from+starting, rows.To)
			}
		}
		for _, column := range f.Columns {
			v := r.sources[column]
			if v.input == nil {
				continue
			}
			if i := slices.IndexFunc(v.input[from:rows.To], math.IsNaN); i >= 0 {
				return cellError(r.inputs.Locate(from+i), v.Name, fmt.Errorf("the cell is missing, but %q needs this input", f.Name))
			}
		}
	}
	return nil
}
