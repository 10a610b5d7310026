package job

import (
	"context"
	"fmt"
	"sync"

	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/internal/table"
	"github.com/hmmrun/hmmrun/specs"
)

// Data is a table that holds what some models need. It is safe for concurrent use.
type Data struct {
	*table.Table
	// Schema describes the columns, as a fit needs.
	Schema func() graph.Schema

	budget budget
	bound  sync.Map // from *graph.Graph to *graph.Data
}

// NewData wraps a table whose columns answer the given wants.
func NewData(t *table.Table, wants []table.Want) *Data {
	return &Data{Table: t, Schema: sync.OnceValue(func() graph.Schema { return graph.Summarize(t, wants) })}
}

// UseFiles makes the spec read other files than its data block names.
func (s *Spec) UseFiles(paths ...string) {
	var data specs.Data
	if s.Source.Data != nil {
		data = *s.Source.Data
	}
	data.Paths = paths
	s.Source.Data = &data
}

// HasData reports whether the spec names any files.
func (s *Spec) HasData() bool { return s.Source.Data != nil && len(s.Source.Data.Paths) > 0 }

// Wants returns the columns that the models need.
func Wants(models []*Model) []table.Want {
	var graphs []*graph.Graph
	for _, m := range models {
		graphs = append(graphs, m.Graph)
	}
	return graph.Wants(graphs...)
}

// Request says how to read what the models need from the spec's files.
func (s *Spec) Request(models []*Model) (table.Request, error) {
	if !s.HasData() {
		return table.Request{}, fmt.Errorf(`%s names no data: add data { path = "file.csv" }, or pass --data`, s.Source.Path)
	}
	d := s.Source.Data
	return table.Request{
		Paths: d.Paths, Stdin: s.Stdin, Sequence: d.Sequence, Time: d.Time, TimeFormat: d.TimeFormat, Step: d.Step,
		Encoding: d.Encoding, Decimal: d.Decimal, Missing: d.Missing,
		Columns: Wants(models), Threads: s.Threads, MemoryLimit: s.MemoryLimit,
	}, nil
}

// Read reads what the models need from the spec's files.
func (s *Spec) Read(ctx context.Context, models []*Model) (*Data, error) {
	request, err := s.Request(models)
	if err != nil {
		return nil, err
	}
	t, err := table.Read(ctx, request)
	if err != nil {
		return nil, err
	}
	return NewData(t, request.Columns), nil
}

// Bind returns the rows that a graph scores.
func (d *Data) Bind(g *graph.Graph) (*graph.Data, error) {
	if bound, ok := d.bound.Load(g); ok {
		return bound.(*graph.Data), nil
	}
	bound, err := g.Bind(d.Table, g.Conditioned)
	if err == nil {
		d.bound.Store(g, bound)
	}
	return bound, err
}

// Rows maps the table's rows to those that a graph scores.
type Rows struct {
	table  graph.Data // of which only the Starts are set
	skip   int
	scored []int // before each sequence, if rows are skipped
}

// Map returns the map for a graph that skips the first rows of each sequence.
func (d *Data) Map(skip int) *Rows {
	r := &Rows{table: graph.Data{Starts: d.Starts}, skip: skip, scored: []int{0}}
	for i := 0; skip > 0 && i < r.table.Sequences(); i++ {
		r.scored = append(r.scored, r.scored[i]+max(r.table.Sequence(i).Len()-skip, 0))
	}
	return r
}

// Sequence returns the sequence of one of the table's rows.
func (r *Rows) Sequence(row int) int { return r.table.SequenceOf(row) }

// Scored returns the scored rows of one of the table's sequences.
func (r *Rows) Scored(sequence int) graph.Span {
	if r.skip == 0 {
		return r.table.Sequence(sequence)
	}
	return graph.Span{From: r.scored[sequence], To: r.scored[sequence+1]}
}

// Row returns where one of the table's rows lies among the scored ones, or -1 if it is only given.
func (r *Rows) Row(row int) int {
	if r.skip == 0 {
		return row
	}
	i := r.Sequence(row)
	if offset := row - r.table.Starts[i] - r.skip; offset >= 0 {
		return r.scored[i] + offset
	}
	return -1
}
