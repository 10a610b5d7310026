package cluster

import (
	"context"
	"encoding/gob"
	"math"
	"slices"

	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/inference"
	"github.com/hmmrun/hmmrun/internal/table"
)

func init() {
	for _, q := range []question{survey{}, sample{}, outline{}, fetch{}, expect{}} {
		gob.Register(q)
	}
}

// survey asks for a shard's contents.
type survey struct{ Names bool }

type contents struct {
	Rows, Sequences int
	Checksum        uint32
	Columns         []table.Column // with no values
	Names           []string       // of the sequences, if asked for
}

func (q survey) answer(_ context.Context, s *openShard) (any, error) {
	c := contents{Rows: s.Rows, Sequences: len(s.Starts) - 1, Checksum: s.checksum}
	for _, column := range s.Columns {
		c.Columns = append(c.Columns, table.Column{Kind: column.Kind, Symbols: column.Symbols, Absent: column.Absent})
	}
	if q.Names {
		c.Names = s.Sequences
	}
	return c, nil
}

// sample asks for each column's first value, or else NaN, in each window of Step rows that the
// shard touches. Offsets holds each shard's first row among all.
type sample struct {
	Offsets []int
	Step    int
}

func (q sample) answer(_ context.Context, s *openShard) (any, error) {
	firsts := make([][]float64, len(s.Columns))
	for from := -(q.Offsets[s.index] % q.Step); from < s.Rows; from += q.Step {
		for i, column := range s.Columns {
			window := column.Values[max(from, 0):min(from+q.Step, s.Rows)]
			first := slices.IndexFunc(window, func(x float64) bool { return !math.IsNaN(x) })
			firsts[i] = append(firsts[i], window[max(first, 0)])
		}
	}
	return firsts, nil
}

// outline asks for the shape of the rows that the graph scores.
type outline struct{}

type shape struct {
	Starts       []int
	Gaps         []bool
	Observations float64
	// Landmarks are the first row and all that may prove rare in the whole data, in order.
	Landmarks []int
}

func (outline) answer(_ context.Context, s *openShard) (any, error) {
	g, e, err := s.bind()
	if err != nil {
		return nil, err
	}
	d := e.Data
	if d.Rows() == 0 {
		return shape{Starts: d.Starts}, nil
	}
	landmarks := append(inference.RareRows(g, d, nil), 0)
	slices.Sort(landmarks)
	return shape{d.Starts, d.Gaps, g.Observations(d, graph.Span{To: d.Rows()}), slices.Compact(landmarks)}, nil
}

// fetch asks for every Step-th row of each shard's Spans.
type fetch struct {
	Spans [][]graph.Span
	Step  int
}

type rows struct {
	Columns [][]float64
	Weights []float64
	Starts  []int
	Places  []string // each row's file and line
}

func (q fetch) answer(_ context.Context, s *openShard) (any, error) {
	_, e, err := s.bind()
	if err != nil {
		return nil, err
	}
	d := e.Data.Select(q.Spans[s.index], q.Step)
	r := rows{Columns: d.Columns, Weights: d.Weights, Starts: d.Starts}
	for row := range d.Rows() {
		r.Places = append(r.Places, d.Locate(row))
	}
	return r, nil
}

// expect asks for the E-step.
type expect struct{ Params []float64 }

type expectation struct {
	LogLikelihood float64
	Statistics    []float64
}

func (q expect) answer(ctx context.Context, s *openShard) (any, error) {
	g, e, err := s.bind()
	if err != nil {
		return nil, err
	}
	x := expectation{Statistics: make([]float64, g.Statistics)}
	if e.Data.Rows() > 0 {
		x.LogLikelihood, err = e.Expect(ctx, g, q.Params, x.Statistics)
	}
	return x, err
}
