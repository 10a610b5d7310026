package table

import "math"

// A parser turns chunks of one file into blocks. It holds the last block, and reuses its memory.
type parser struct {
	*layout
	fields []field
	cursor // after a chunk, the counts of its rows and lines

	columns     []cells        // by Want
	symbols     []*symbolCells // by Want; nil for numbers
	numbers     []*numberCells
	absent      []*cells
	sequence    *sequenceCells
	times       *timeCells
	conventions conventions
	marks       places
	// blanks counts the empty rows after the block's last. They are rows only if another follows.
	blanks int
	fault  *fault // what stopped the block short
	inner  int    // line ends inside the cells of this row
	last   []byte // the chunk from its last row on
}

// A field is one column of the file, with all the uses made of it.
type field struct {
	name string
	uses []interface{ add(field []byte) error }
	// One of these is set if it is the only use. Most such cells are read in one scan.
	plain    *numberCells
	sequence *sequenceCells
}

func newParser(o *options, l *layout) *parser {
	n := len(o.Columns)
	p := &parser{
		layout: l, fields: make([]field, len(l.names)),
		columns: make([]cells, n), symbols: make([]*symbolCells, n), conventions: make(conventions, n+2),
	}
	numbers := func(i int) numberReader { return numberReader{&p.conventions[i], &p.cursor, l.sep != ';'} }
	for i, want := range o.Columns {
		switch at := l.wanted[i]; {
		case at < 0:
			p.absent = append(p.absent, &p.columns[i])
		case want.Kind == Symbols || want.Kind == Either && o.eitherAsText:
			p.symbols[i] = newSymbolCells(&p.columns[i], want, o.missing)
			p.use(at, p.symbols[i])
		default:
			c := &numberCells{cells: &p.columns[i], numberReader: numbers(i), spellings: o.missing, want: i, either: want.Kind == Either, sep: l.sep}
			p.numbers, c.column = append(p.numbers, c), l.names[at]
			if p.use(at, c); len(p.fields[at].uses) == 1 && o.missing.values == nil {
				p.fields[at].plain = c
			}
		}
	}
	if l.sequenceField >= 0 {
		p.sequence = newSequenceCells()
		if p.use(l.sequenceField, p.sequence); len(p.fields[l.sequenceField].uses) == 1 {
			p.fields[l.sequenceField].sequence = p.sequence
		}
	}
	if l.timeField >= 0 {
		p.times = &timeCells{numbers: numbers(n), order: &p.conventions[n+1], layout: o.timeLayout, typed: l.typed}
		p.conventions[n].column, p.conventions[n+1].column = l.names[l.timeField], l.names[l.timeField]
		p.use(l.timeField, p.times)
	}
	return p
}

func (p *parser) use(at int, use interface{ add([]byte) error }) {
	p.fields[at] = field{name: p.names[at], uses: append(p.fields[at].uses, use)}
}

// reset starts a block from the given conventions alone, and so not from whichever blocks this
// parser happened to get: that keeps the result the same on any number of threads.
func (p *parser) reset(given conventions) {
	p.cursor, p.marks, p.blanks, p.inner, p.fault = cursor{}, p.marks[:0], 0, 0, nil
	for i := range p.conventions {
		c := &p.conventions[i]
		*c = convention{column: c.column, settled: given[i].settled, proof: given[i].proof}
	}
	for i := range p.columns {
		p.columns[i] = cells{values: p.columns[i].values[:0]}
		if p.symbols[i] != nil {
			p.symbols[i].reset()
		}
	}
	for _, c := range p.numbers {
		c.trusted = c.mark(p.sep)
	}
	if p.sequence != nil {
		p.sequence.runs, p.sequence.mask = p.sequence.runs[:0], 0
		p.sequence.reset()
	}
	if p.times != nil {
		p.times.reset()
	}
}

func (p *parser) parse(b []byte, given conventions) {
	p.reset(given)
	offset := -1 // line − row, as of the last mark
	for i := 0; i < len(b); p.line++ {
		if c := b[i]; c <= '"' || c == p.sep {
			if end, fields, empty := emptyRecord(b, i, p.sep); empty && !p.isSpaceSymbol(b[i:end]) {
				if p.keepsEmpty && fields >= p.width {
					p.blanks++
				}
				i = nextLine(b, end)
				continue
			}
		}
		if p.blanks > 0 {
			p.marks.add(mark{row: p.row, line: p.line - p.blanks})
			for j := range p.columns {
				p.columns[j].addMissing(p.blanks)
			}
			p.row, p.blanks, offset = p.row+p.blanks, 0, -1
		}
		if p.line-p.row != offset {
			offset = p.line - p.row
			p.marks.add(mark{row: p.row, line: p.line})
		}
		p.last = b[i:]
		if i = p.record(b, i); p.fault != nil {
			break
		}
		p.row++
	}
	for _, c := range p.absent {
		c.addMissing(p.row - len(c.values))
	}
}

// endsInTotal reports whether the block's last row is labelled as a sum of the others.
func (p *parser) endsInTotal() bool {
	end, _, err := fieldEnd(p.last, 0, p.sep)
	return err == nil && p.fields[0].uses == nil && !p.totalIsLabel && isTotal(bare(p.last[:end]))
}

// isSpaceSymbol reports whether a line of spaces is a symbol that a file's only column lists.
func (p *parser) isSpaceSymbol(line []byte) bool {
	if p.sep != noSeparator || len(line) == 0 || len(p.fields[0].uses) != 1 {
		return false
	}
	c, ok := p.fields[0].uses[0].(*symbolCells)
	if !ok {
		return false
	}
	id, _ := c.id(line)
	return id >= 0
}

func (c *cells) addMissing(n int) {
	for range n {
		c.values = append(c.values, math.NaN())
	}
	c.missing += n
}
