package table

import (
	"math"
	"slices"
)

// A builder joins blocks into a table.
type builder struct {
	*options
	table   *Table
	bytes   int64 // the size of the input, until expect has used it
	columns []columnBuilder

	sequences vocabulary
	runs      []run

	times     store[float64]
	texts     store[byte]
	firstTime string
	packed    []byte
}

type columnBuilder struct {
	store[float64]
	symbols vocabulary
	missing int
	present bool
}

func newBuilder(o *options, bytes int64) *builder {
	t := &Table{Files: o.files, memory: arena{limit: o.MemoryLimit}}
	b := &builder{options: o, table: t, bytes: bytes, columns: make([]columnBuilder, len(o.Columns))}
	for _, s := range b.stores() {
		s.arena = &t.memory
	}
	b.texts.arena = &t.memory
	return b
}

// stores returns the stores that have a value for each row.
func (b *builder) stores() (all []*store[float64]) {
	for i := range b.columns {
		all = append(all, &b.columns[i].store)
	}
	if b.Time != "" {
		all = append(all, &b.times)
	}
	return all
}

func (b *builder) close() {
	for _, s := range b.stores() {
		s.close()
	}
	b.texts.close()
}

// expect sizes the columns from the first block, so that they are usually never copied.
func (b *builder) expect(rows, bytes int) {
	if b.table.Rows > 0 {
		return
	}
	expected := int(1.1 * float64(b.bytes) * float64(rows) / float64(bytes))
	if canMap && !b.table.memory.fits(int64(expected/2)*8*int64(len(b.stores()))) {
		b.table.memory.spilled.Store(true) // so far over the limit that memory is not worth filling first
	}
	for _, s := range b.stores() {
		// A wild guess must not ask the system for more than it has.
		s.expected = min(expected, 1<<28)
		if b.MemoryLimit > 0 {
			s.expected = min(s.expected, int(b.MemoryLimit)/8/len(b.stores()))
		}
	}
}

// add appends some empty rows and then a block, which starts on the given line.
func (b *builder) add(p *parser, line, blanks int) error {
	t := b.table
	if blanks > 0 {
		t.places.add(mark{t.Rows, line - blanks, p.file})
	}
	t.Rows += blanks
	for _, m := range p.marks {
		t.places.add(mark{t.Rows + m.row, line + m.line, p.file})
	}
	for i := range b.columns {
		if err := b.columns[i].add(p, i, blanks); err != nil {
			return err
		}
	}
	if p.times != nil {
		if err := b.addTimes(p, line); err != nil {
			return err
		}
	}
	t.Rows += p.row
	if p.sequence == nil {
		b.addRun(b.sequences.id(p.name), blanks+p.row)
		return nil
	}
	ids := p.sequence.share(&b.sequences)
	for _, r := range p.sequence.runs {
		b.addRun(ids[r.sequence], int(r.rows))
	}
	if len(b.runs) > 2*len(b.sequences.texts)+piece {
		return t.canReorder(t.Rows) // refuse before the runs themselves outgrow the limit
	}
	return nil
}

func (b *builder) addRun(sequence int32, rows int) {
	for rows > 0 {
		if n := len(b.runs); n == 0 || b.runs[n-1].sequence != sequence || b.runs[n-1].rows == math.MaxInt32 {
			b.runs = append(b.runs, run{sequence: sequence})
		}
		last := &b.runs[len(b.runs)-1]
		more := min(rows, int(math.MaxInt32-last.rows))
		last.rows, rows = last.rows+int32(more), rows-more
	}
}

func (c *columnBuilder) add(p *parser, want, blanks int) error {
	values := p.columns[want].values
	if symbols := p.symbols[want]; symbols != nil {
		renumber(values, symbols.share(&c.symbols))
	}
	c.missing += blanks + p.columns[want].missing
	c.present = c.present || p.wanted[want] >= 0
	if err := c.repeat(math.NaN(), blanks); err != nil {
		return err
	}
	return c.store.add(values)
}

func renumber(values []float64, ids []int32) {
	for i, v := range values {
		if v == v {
			values[i] = float64(ids[int(v)])
		}
	}
}

func (b *builder) addTimes(p *parser, line int) error {
	t, c := b.table, p.times
	if t.Rows == 0 {
		t.dates, b.firstTime = c.dates, c.first.text
	}
	err := b.step.suits(t.dates)
	if c.dates != t.dates {
		err = mixedTimes(c.first.text, b.firstTime)
	}
	if err != nil {
		return (&fault{line + c.first.line, c.order.column, err}).in(p.file)
	}
	span := textSpan{row: t.Rows, spelling: c.spelling, kept: -1}
	if !c.oneSpelling {
		span.kept, b.packed = b.texts.length, c.pack(b.packed[:0])
		if err := b.texts.add(b.packed); err != nil {
			return err
		}
	}
	t.texts.spans = append(t.texts.spans, span)
	return b.times.add(c.values)
}

func (b *builder) finish() (_ *Table, err error) {
	t := b.table
	for i, want := range b.Columns {
		column, err := b.columns[i].finish(want)
		if err != nil {
			return nil, err
		}
		t.Columns = append(t.Columns, column)
	}
	if b.Time != "" {
		if t.times, err = b.times.finish(); err != nil {
			return nil, err
		}
		if t.texts.bytes, err = b.texts.finish(); err != nil {
			return nil, err
		}
	}
	t.Sequences = b.sequences.texts
	runs := b.runs
	b.runs = nil
	if err := t.arrange(runs, b.options); err != nil {
		return nil, err
	}
	t.Evict()
	return t, nil
}

func (c *columnBuilder) finish(want Want) (*Column, error) {
	values, err := c.store.finish()
	column := &Column{Name: want.Name, Values: values, Missing: c.missing, Absent: !c.present}
	if err != nil || want.Kind != Symbols {
		return column, err
	}
	column.Kind, column.Symbols = Symbols, slices.Clone(c.symbols.texts)
	SortSymbols(column.Symbols)
	ranks := make([]int32, len(column.Symbols))
	for rank, symbol := range column.Symbols {
		ranks[c.symbols.id(symbol)] = int32(rank)
	}
	for part := range slices.Chunk(values, piece) {
		renumber(part, ranks)
		c.arena.evict()
	}
	return column, nil
}
