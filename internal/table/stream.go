package table

import (
	"errors"
	"fmt"
	"io"
	"math"
)

// A Stream gives the rows of the files in input order, each as soon as its line has arrived.
// It keeps one chunk of text, and each sequence's last time.
//
// It cannot look ahead, so a doubtful cell such as 03/04/2020 must be settled by the rows before
// it, the rows that arrived with it, or the request.
type Stream struct {
	options *options
	opened  int // files so far
	in      *input
	rows    int // given so far from this file
	found   conventions
	err     error // comes after the block's rows

	block  *parser
	chunk  []byte
	line   int   // where the block starts
	blanks int   // empty rows before the block that are still to be given
	row    int   // the next row of the block
	run    int   // the run of that row
	used   int32 // rows given from that run

	record    Record
	firstTime string
	dates     bool
	last      map[string]*moment // by sequence
}

// A Record is one row of a Stream. It is valid until the next call of Next.
type Record struct {
	Sequence string // the cell in the sequence column, or else the file
	Time     string // as it was written
	Absent   int    // how many rows the step puts between this one and its sequence's last
	Cells    []Cell // one for each Want

	file *file
	line int
}

// A Cell is one value of a Record. A cell of kind Either has its Text, and its Number if it is one.
type Cell struct {
	Number  float64 // NaN if there is none
	Text    string  // the symbol
	Missing bool
}

// Place says where the row came from, as in "data.csv, line 5".
func (r *Record) Place() string { return r.file.at(r.line) }

type moment struct {
	value float64
	text  string
}

// OpenStream opens the first file, and waits for its header and its first row.
func OpenStream(r Request) (*Stream, error) {
	o, err := newOptions(r)
	if err != nil {
		return nil, err
	}
	o.eitherAsText = true
	s := &Stream{options: o, last: map[string]*moment{}}
	s.record.Cells = make([]Cell, len(o.Columns))
	if err := s.openNext(); err != nil {
		return nil, err
	}
	return s, nil
}

// Close closes the file that is being read.
func (s *Stream) Close() error {
	s.in.close()
	return nil
}

// Has reports whether the file that is being read has the column of a Want.
func (s *Stream) Has(want int) bool { return s.in.wanted[want] >= 0 }

// Buffered reports whether Next would return without waiting for input.
func (s *Stream) Buffered() bool { return s.row < s.block.row || s.err != nil }

// Next returns the next row, or io.EOF after the last.
func (s *Stream) Next() (*Record, error) {
	for !s.Buffered() {
		s.err = s.advance()
	}
	if s.row >= s.block.row {
		return nil, s.err
	}
	s.rows++
	r := &s.record
	r.file, r.Sequence = s.in.file, s.in.name
	if s.blanks > 0 {
		r.line = s.line - s.blanks
		for i := range r.Cells {
			r.Cells[i] = Cell{Number: math.NaN(), Missing: true}
		}
		s.blanks--
		return r, nil
	}
	if err := s.fillRecord(); err != nil {
		s.err, s.row = err, s.block.row
		return nil, err
	}
	s.row++
	return r, nil
}

func (s *Stream) openNext() error {
	o := s.options
	in, err := o.open(o.files[s.opened], o.openPath, true)
	if err != nil {
		return err
	}
	s.in, s.block, s.found = in, newParser(o, in.layout), o.conventions(in.file)
	s.opened, s.line, s.rows, s.row, s.blanks = s.opened+1, in.firstLine, 0, 0, 0
	return nil
}

// advance parses the next chunk. Its error, if any, belongs after the rows that it leaves.
func (s *Stream) advance() (err error) {
	p := s.block
	s.line, s.blanks = s.line+p.line, s.blanks+p.blanks
	p.cursor, p.blanks, s.row, s.run, s.used = cursor{}, 0, 0, 0, 0
	switch s.chunk, err = s.in.next(s.chunk, p.sep); {
	case err == nil:
		return s.parse()
	case !errors.Is(err, io.EOF):
		return p.chunkError(err, s.line)
	case s.rows == 0:
		return noRows(p.file)
	case s.opened == len(s.options.files):
		return io.EOF
	}
	s.in.close()
	return s.openNext()
}

func (s *Stream) parse() error {
	p := s.block
	for {
		p.parse(s.chunk, s.found)
		misread, doubt, bad := p.conventions.settle(p.file, func(_ int, r reading) reading {
			if r.ofDates() {
				return unknown
			}
			return p.decimal
		})
		if copy(s.found, p.conventions); misread {
			continue
		}
		if bad != nil {
			p.row, p.fault = doubt.row, bad
		}
		if p.fault == nil {
			return nil
		}
		p.fault.line += s.line
		return p.fault.in(p.file)
	}
}

func (s *Stream) fillRecord() error {
	p, r := s.block, &s.record
	_, line := p.marks.find(s.row)
	r.line = s.line + line
	for i := range r.Cells {
		r.Cells[i] = s.cell(i)
	}
	if p.sequence != nil {
		run := p.sequence.runs[s.run]
		r.Sequence = p.sequence.texts[run.sequence]
		if s.used++; s.used == run.rows {
			s.run, s.used = s.run+1, 0
		}
	}
	if p.times == nil {
		return nil
	}
	r.Time = string(p.times.cell(s.row))
	if err := s.follow(moment{p.times.values[s.row], r.Time}); err != nil {
		return (&fault{r.line, s.options.Time, err}).in(r.file)
	}
	return nil
}

func (s *Stream) cell(want int) Cell {
	v, symbols := s.block.columns[want].values[s.row], s.block.symbols[want]
	if v != v || symbols == nil {
		return Cell{Number: v, Missing: v != v}
	}
	cell := Cell{Number: math.NaN(), Text: symbols.texts[int(v)]}
	if s.options.Columns[want].Kind == Either {
		if v, ok := parseNumber([]byte(cell.Text), max(decimalPoint, s.in.decimal)); ok && !math.IsInf(v, 0) {
			cell.Number = v
		}
	}
	return cell
}

// follow checks a row's time against the last of its sequence, and counts the steps between them.
func (s *Stream) follow(now moment) error {
	o, r := s.options, &s.record
	if s.firstTime == "" {
		s.firstTime, s.dates = now.text, s.block.times.dates
	}
	if s.dates != s.block.times.dates {
		return mixedTimes(now.text, s.firstTime)
	}
	last := s.last[r.Sequence]
	if r.Absent = 0; last == nil {
		s.last[r.Sequence] = &moment{now.value, now.text}
		return o.step.suits(s.dates)
	}
	before := *last
	*last = now
	if now.value < before.value || now.value == before.value && compareFinely([]byte(now.text), []byte(before.text), o.timeLayout) <= 0 {
		return fmt.Errorf("the time %s is not later than %s before it; "+
			"rows are answered as they arrive, so each sequence must come in order of time", show(now.text), show(before.text))
	}
	if o.step.size == 0 {
		return nil
	}
	var onStep bool
	if r.Absent, onStep = o.step.absent(before.value, now.value); !onStep {
		return o.step.offError(now.text, before.text)
	}
	if r.Absent > maxAdded {
		return tooManyAdded(now.text, before.text, maxAdded)
	}
	return nil
}
