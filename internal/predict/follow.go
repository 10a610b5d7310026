package predict

import (
	"context"
	"errors"
	"io"
	"math"
	"slices"

	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/internal/job"
	"github.com/hmmrun/hmmrun/internal/table"
)

// Answers holds Filter's columns for some rows of a stream. They are NaN for a row that lags take as given.
type Answers struct {
	Sequences, Times []string
	Columns          []Column
}

// follower filters a stream. It gathers the rows that have already arrived into a batch, since a
// call to a family may be costly, and keeps only a track and the lags of each sequence.
type follower struct {
	*tracker
	emit      func(*Answers) error
	readers   []cellReader
	sequences map[string]*followed
	limit     int

	batch   [][]float64 // for each of the graph's columns
	pending []pendingRow
	answers Answers
}

type followed struct {
	*track
	rows   int
	recent [][]float64 // the last rows' cells, by row modulo their count
}

type pendingRow struct {
	sequence *followed
	record   table.Record
	first    bool
	answer   int // its place among the answers, or -1 for an absent time
}

// cellReader makes one of the graph's columns from a record.
type cellReader struct {
	graph.Column
	want   int
	encode func(string) (float64, error)
}

// Follow is Filter for rows that are yet to arrive. It calls emit whenever it would otherwise wait,
// and answers every row before a bad one.
func Follow(ctx context.Context, m *job.Model, emit func(*Answers) error) error {
	request, err := m.Spec.Request([]*job.Model{m})
	if err != nil {
		return err
	}
	f, err := newFollower(m, request.Columns, emit)
	if err != nil {
		return err
	}
	stream, err := table.OpenStream(request)
	if err != nil {
		return err
	}
	defer stream.Close()
	for err == nil {
		var record *table.Record
		if record, err = stream.Next(); err == nil {
			err = f.take(ctx, record)
		}
		if err != nil || !stream.Buffered() {
			if earlier := f.flush(ctx); earlier != nil {
				return earlier
			}
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func newFollower(m *job.Model, wants []table.Want, emit func(*Answers) error) (*follower, error) {
	model, err := m.Ready()
	if err != nil {
		return nil, err
	}
	f := &follower{emit: emit, sequences: map[string]*followed{}, limit: model.BlockRows()}
	f.batch, f.answers.Columns = make([][]float64, len(m.Graph.Columns)), blankColumns(StateNames(m.Graph), f.limit)
	for _, column := range m.Graph.Columns {
		want := slices.IndexFunc(wants, func(w table.Want) bool {
			return w.Name == column.Name && (w.Kind == table.Symbols) == (column.Symbols != nil)
		})
		f.readers = append(f.readers, cellReader{column, want, column.Encoder()})
	}
	f.tracker, err = newTracker(model)
	return f, err
}

// take adds a record to the batch, after any absent times before it.
func (f *follower) take(ctx context.Context, record *table.Record) error {
	s := f.sequences[record.Sequence]
	if s == nil {
		s = &followed{track: f.newTrack(), recent: make([][]float64, f.Graph.Conditioned+1)}
		f.sequences[record.Sequence] = s
	}
	for absent := record.Absent; absent >= 0; absent-- {
		cells := s.recent[s.rows%len(s.recent)][:0]
		for i := range f.readers {
			value, err := f.readers[i].read(record, absent > 0)
			if err != nil {
				return err
			}
			cells = append(cells, value)
		}
		s.recent[s.rows%len(s.recent)] = cells
		if f.add(s, record, absent > 0); max(len(f.pending), len(f.answers.Times)) == f.limit {
			if err := f.flush(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *cellReader) read(record *table.Record, absent bool) (float64, error) {
	cell := &record.Cells[r.want]
	switch {
	case absent || cell.Missing:
		return math.NaN(), nil
	case r.Symbols == nil && !math.IsNaN(cell.Number):
		return cell.Number, nil
	}
	value, err := r.encode(cell.Text)
	if err != nil {
		return 0, cellError(record.Place(), r.Name, err)
	}
	return value, nil
}

// add queues the sequence's newest row.
func (f *follower) add(s *followed, record *table.Record, absent bool) {
	answer := -1
	if a := &f.answers; !absent {
		answer, a.Sequences, a.Times = len(a.Times), append(a.Sequences, record.Sequence), append(a.Times, record.Time)
		for _, column := range a.Columns {
			column.Values[answer] = math.NaN()
		}
	}
	if s.rows >= f.Graph.Conditioned {
		for i := range f.readers {
			f.batch[i] = append(f.batch[i], s.recent[(s.rows-f.readers[i].Lag)%len(s.recent)][i])
		}
		f.pending = append(f.pending, pendingRow{s, *record, s.rows == f.Graph.Conditioned, answer})
	}
	s.rows++
}

// flush answers the batch, as far as its first bad row, and empties it.
func (f *follower) flush(ctx context.Context) error {
	done, failure := f.answer(graph.Span{To: len(f.pending)})
	a := &f.answers
	if bad := slices.IndexFunc(f.pending[done:], func(p pendingRow) bool { return p.answer >= 0 }); bad >= 0 {
		a.Times = a.Times[:f.pending[done+bad].answer]
	}
	var err error
	if a.Sequences = a.Sequences[:len(a.Times)]; len(a.Times) > 0 {
		err = f.emit(a)
	}
	a.Sequences, a.Times, f.pending = a.Sequences[:0], a.Times[:0], f.pending[:0]
	for i := range f.batch {
		f.batch[i] = f.batch[i][:0]
	}
	return errors.Join(failure, err, ctx.Err())
}

// answer filters some pending rows, and returns the first that it could not.
func (f *follower) answer(rows graph.Span) (int, error) {
	if rows.Len() == 0 {
		return rows.To, nil
	}
	data := f.view(rows)
	err := f.Graph.Check(data)
	if middle := rows.From + rows.Len()/2; err != nil && rows.Len() > 1 {
		if done, err := f.answer(graph.Span{From: rows.From, To: middle}); err != nil {
			return done, err
		}
		return f.answer(graph.Span{From: middle, To: rows.To})
	}
	if err == nil {
		err = f.load(data, graph.Span{To: rows.Len()})
	}
	if err != nil {
		return rows.From, err
	}
	for row := range rows.Len() {
		p := &f.pending[rows.From+row]
		if err := f.step(p.sequence.track, row); err != nil {
			return rows.From + row, err
		}
		if p.answer >= 0 {
			f.report(p.sequence.track, f.answers.Columns, p.answer)
		}
	}
	return rows.To, nil
}

// view returns some pending rows as data. Its Starts only mark first rows: the rows before the
// first of those are of sequences that began earlier.
func (f *follower) view(rows graph.Span) *graph.Data {
	pending := graph.In(f.pending, rows)
	data := &graph.Data{Starts: []int{-1}, Evict: func() {}, Locate: func(row int) string {
		if pending[row].answer < 0 {
			return "an absent time before " + pending[row].record.Place()
		}
		return pending[row].record.Place()
	}}
	for row := range pending {
		if pending[row].first {
			data.Starts = append(data.Starts, row)
		}
	}
	data.Starts = append(data.Starts, len(pending))
	for _, values := range f.batch {
		values = graph.In(values, rows)
		data.Columns, data.Gaps = append(data.Columns, values), append(data.Gaps, slices.ContainsFunc(values, math.IsNaN))
	}
	return data
}
