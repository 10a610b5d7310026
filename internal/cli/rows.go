package cli

import (
	"io"
	"math"
	"slices"

	"github.com/hmmrun/hmmrun/internal/job"
	"github.com/hmmrun/hmmrun/internal/predict"
	"github.com/hmmrun/hmmrun/internal/table"
)

// field is an output column with a cell for each scored row.
type field struct {
	name   string
	append func(dst []byte, row int) []byte
	// everyRow says that the cell is the same in every row, even one that is not scored.
	everyRow bool
}

func numberField(name string, values []float64) field {
	return field{name: name, append: func(dst []byte, row int) []byte { return table.AppendNumber(dst, values[row]) }}
}

// textCells returns each text as a CSV cell.
func textCells(texts []string) [][]byte {
	cells := make([][]byte, len(texts))
	for i, text := range texts {
		cells[i] = table.AppendText(nil, text)
	}
	return cells
}

func columnFields(columns []predict.Column) (fields []field) {
	for _, column := range columns {
		fields = append(fields, numberField(column.Name, column.Values))
	}
	return fields
}

// appendColumns appends one row of some columns, with commas between.
func appendColumns(dst []byte, columns []predict.Column, row int) []byte {
	for _, column := range columns {
		if value := column.Values[row]; math.IsInf(value, 1) {
			dst = append(dst, "Inf,"...) // a spreadsheet would take +Inf for a formula
		} else {
			dst = append(table.AppendNumber(dst, value), ',')
		}
	}
	return dst[:len(dst)-1]
}

// keys names the leading columns of a result, which say what a row is about. Either may be empty.
type keys struct{ sequence, time string }

// newKeys returns the keys for data with that many sequences.
func newKeys(m *job.Model, sequences int) (k keys) {
	if source := m.Spec.Source.Data; source != nil {
		k = keys{source.Sequence, source.Time}
	}
	if k.sequence == "" && sequences > 1 {
		k.sequence = "file"
	}
	return k
}

func (k keys) names() []string {
	return slices.DeleteFunc([]string{k.sequence, k.time}, func(name string) bool { return name == "" })
}

func (k keys) header(others []string) []string {
	return distinct(append(k.names(), others...), len(k.names()))
}

// sheet writes CSV with one row for each input row, in input order, after its sequence and time.
type sheet struct {
	keys      keys
	data      *job.Data
	rows      *job.Rows
	order     []int
	sequences [][]byte
}

func newSheet(m *job.Model, data *job.Data) *sheet {
	return &sheet{newKeys(m, len(data.Sequences)), data, data.Map(m.Graph.Conditioned), data.InputOrder(), textCells(data.Sequences)}
}

func (s *sheet) len() int {
	if s.order != nil {
		return len(s.order)
	}
	return s.data.Rows
}

func (s *sheet) header(fields []field) []string {
	var names []string
	for _, f := range fields {
		names = append(names, f.name)
	}
	return s.keys.header(names)
}

// tableRow returns the table's row for the i-th input row.
func (s *sheet) tableRow(i int) int {
	if s.order != nil {
		return s.order[i]
	}
	return i
}

// appendRow appends the i-th input row. A row that lags take as given has empty cells.
func (s *sheet) appendRow(dst []byte, i int, fields []field) []byte {
	if i%(1<<14) == 0 {
		s.data.Evict()
	}
	if i = s.tableRow(i); s.keys.sequence != "" {
		dst = append(append(dst, s.sequences[s.rows.Sequence(i)]...), ',')
	}
	if from := len(dst); s.keys.time != "" {
		if dst = s.data.AppendTime(dst, i); slices.ContainsFunc(dst[from:], mayNeedQuotes) {
			dst = table.AppendText(dst[:from], string(dst[from:]))
		}
		dst = append(dst, ',')
	}
	row := s.rows.Row(i)
	for _, f := range fields {
		if row >= 0 || f.everyRow {
			dst = f.append(dst, row)
		}
		dst = append(dst, ',')
	}
	return dst[:len(dst)-1]
}

func mayNeedQuotes(c byte) bool { return c < '-' || c > ':' }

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
