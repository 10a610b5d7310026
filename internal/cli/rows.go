package cli

import (
	"cmp"
	"io"
	"slices"

	"github.com/hmmrun/hmmrun/internal/job"
	"github.com/hmmrun/hmmrun/internal/table"
)

// field is an output column with a cell for each scored row.
type field struct {
	name   string
	append func(dst []byte, row int) []byte
}

func numberField(name string, values []float64) field {
	return field{name, func(dst []byte, row int) []byte { return table.AppendNumber(dst, values[row]) }}
}

// textCells returns each text as a CSV cell.
func textCells(texts []string) [][]byte {
	cells := make([][]byte, len(texts))
	for i, text := range texts {
		cells[i] = table.AppendText(nil, text)
	}
	return cells
}

// sheet writes CSV with one row for each input row, in input order, after its sequence and time.
type sheet struct {
	data      *job.Data
	rows      *job.Rows
	order     []int
	echoed    []string // the names of the leading columns
	sequences [][]byte // nil if they are not echoed
	timed     bool
}

func newSheet(m *job.Model, data *job.Data) *sheet {
	s := &sheet{data: data, rows: data.Map(m.Graph.Conditioned), order: data.InputOrder()}
	source := m.Spec.Source.Data
	if source.Sequence != "" || len(data.Sequences) > 1 {
		s.echoed, s.sequences = []string{cmp.Or(source.Sequence, "file")}, textCells(data.Sequences)
	}
	if s.timed = source.Time != ""; s.timed {
		s.echoed = append(s.echoed, source.Time)
	}
	return s
}

func (s *sheet) len() int {
	if s.order != nil {
		return len(s.order)
	}
	return s.data.Rows
}

func (s *sheet) header(fields []field) []string {
	header := slices.Clone(s.echoed)
	for _, f := range fields {
		header = append(header, f.name)
	}
	return distinct(header, len(s.echoed))
}

// appendRow appends the i-th input row. A row that lags take as given has empty cells.
func (s *sheet) appendRow(dst []byte, i int, fields []field) []byte {
	if s.order != nil {
		i = s.order[i]
	}
	if s.sequences != nil {
		dst = append(append(dst, s.sequences[s.rows.Sequence(i)]...), ',')
	}
	if s.timed {
		dst = append(s.data.AppendTime(dst, i), ',')
	}
	row := s.rows.Row(i)
	for _, f := range fields {
		if row >= 0 {
			dst = f.append(dst, row)
		}
		dst = append(dst, ',')
	}
	if row < 0 && len(s.echoed)+len(fields) == 1 {
		return append(dst[:len(dst)-1], `""`...) // readers skip an empty line
	}
	return dst[:len(dst)-1]
}

func (s *sheet) write(w io.Writer, fields []field, threads int) error {
	return table.WriteRows(w, s.header(fields), s.len(), threads, func(dst []byte, i int) []byte { return s.appendRow(dst, i, fields) })
}

// distinct renames any of the first echoed names that a later column also has.
func distinct(header []string, echoed int) []string {
	for i := range echoed {
		for slices.Contains(header[i+1:], header[i]) {
			header[i] += "_"
		}
	}
	return header
}
