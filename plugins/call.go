package plugins

import (
	"context"
	"slices"

	"github.com/hmmrun/hmmrun/emissions"
	"github.com/hmmrun/hmmrun/internal/kernel"
	"github.com/hmmrun/hmmrun/plugins/internal/memory"
	"github.com/hmmrun/hmmrun/plugins/protocol"
)

// access says which way an array's values travel.
type access int

const (
	read access = 1 << iota
	written
)

// call is a Call under construction, with the shared memory that it has borrowed.
type call struct {
	*protocol.Call
	process  *process
	borrowed []memory.Block
	copyBack [][2]emissions.Matrix // the caller's matrix, and its shared copy
	values   int
	err      error
}

func (p *process) newCall(method protocol.Method) *call {
	return &call{Call: &protocol.Call{Method: method}, process: p}
}

// matrix passes m by position if it lies in the shared memory, and as a copy otherwise.
func (c *call) matrix(m emissions.Matrix, how access) *protocol.Matrix {
	ref := &protocol.Matrix{Rows: uint64(m.Rows), Columns: uint64(m.Cols)}
	if m.Rows == 0 || m.Cols == 0 {
		return ref
	}
	c.values += m.Rows * m.Cols
	if position, found := c.process.arena.Find(m.Data); found {
		ref.Offset, ref.Stride = uint64(position), uint64(m.Stride)
		return ref
	}
	stride := ((m.Cols+7)/8 | 1) * 8 // an odd number of cache lines
	block, err := c.process.arena.Take(m.Rows * stride)
	if err != nil {
		c.err = err
		return ref
	}
	c.borrowed = append(c.borrowed, block)
	shared := emissions.Matrix{Data: block.Data, Rows: m.Rows, Cols: m.Cols, Stride: stride}
	if how&read != 0 {
		shared.CopyFrom(m)
	} else {
		shared.ColRange(m.Cols-1, m.Cols).CopyFrom(m.ColRange(m.Cols-1, m.Cols)) // see markEnds
	}
	if how&written != 0 {
		c.copyBack = append(c.copyBack, [2]emissions.Matrix{m, shared})
	}
	ref.Offset, ref.Stride = uint64(block.Position), uint64(stride)
	return ref
}

func (c *call) vector(v []float64, how access) *protocol.Matrix {
	return c.matrix(kernel.Dense(v, 1, len(v)), how)
}

func (c *call) setRows(rows emissions.Block, how access) {
	c.Rows, c.Gaps = c.matrix(rows.Matrix, how), rows.Gaps
}

func (c *call) setHeld(held []bool) {
	if !slices.Contains(held, true) {
		return
	}
	flags := make([]float64, len(held))
	for i := range held {
		if held[i] {
			flags[i] = 1
		}
	}
	c.Held = c.vector(flags, read)
}

// send makes the call, and delivers its results.
func (c *call) send() (*protocol.Reply, error) {
	defer func() {
		for _, block := range c.borrowed {
			c.process.arena.Return(block)
		}
	}()
	if err := context.Cause(c.process.alive); err != nil {
		return nil, err
	} else if c.err != nil {
		return nil, c.err
	}
	c.MemorySize = uint64(c.process.arena.Size())
	reply, err := c.process.exchange(c.Call, c.values)
	if err != nil {
		return nil, err
	}
	for _, pair := range c.copyBack {
		pair[0].CopyFrom(pair[1])
	}
	return reply, nil
}
