package table

import (
	"errors"
	"io"
)

// A chunkReader is one thread's share of a file.
type chunkReader struct {
	*fileReader
	block *parser
	chunk []byte
	err   error
}

func (c *chunkReader) take() bool {
	if c.stopped {
		return false
	}
	if c.err = c.ctx.Err(); c.err == nil {
		c.chunk, c.err = c.in.next(c.chunk, c.sep)
	}
	c.stopped = c.err != nil
	return !errors.Is(c.err, io.EOF)
}

func (c *chunkReader) work() {
	if c.err != nil {
		return
	}
	if c.block == nil {
		c.block = newParser(c.options, c.layout)
	}
	c.block.parse(c.chunk, c.given)
}

func (c *chunkReader) deliver() error {
	if c.err != nil {
		return c.chunkError(c.err, c.line)
	}
	p := c.block
	bad := p.fault
	if bad != nil {
		bad.line += c.line
	}
	for i := range c.found {
		if clash := c.found[i].join(&p.conventions[i], c.line); clash != nil && (bad == nil || clash.line < bad.line) {
			if bad = clash; i < len(c.Columns) && c.Columns[i].Kind == Either {
				bad.cause = notNumbers{i}
			}
		}
	}
	if bad != nil {
		return bad.in(c.file)
	}
	if p.row > 0 {
		if c.in.size > 0 {
			c.builder.expect(p.row+p.blanks, len(c.chunk))
		}
		if err := c.builder.add(p, c.line, c.blanks); err != nil {
			return err
		}
		c.blanks, c.total = 0, p.endsInTotal()
	}
	c.line, c.blanks = c.line+p.line, c.blanks+p.blanks
	return nil
}

func (f *file) chunkError(err error, line int) error {
	if errors.Is(err, errLongLine) {
		return (&fault{line: line, cause: err}).in(f)
	}
	return f.readError(err)
}
