package main

import (
	"fmt"

	x86 "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// integer is a general register. There are few, so kernels read arguments again where they need them.
type integer = reg.Register

func read(c gotypes.Component) integer { return x86.Load(c, x86.GP64()) }

func clone(x op) integer {
	r := x86.GP64()
	x86.MOVQ(x, r)
	return r
}

func imm(n int) op { return operand.I32(n) }

func at(pointer integer) address { return address{Base: pointer} }

func element(pointer, index integer) address { return address{Base: pointer, Index: index, Scale: 8} }

func pointerTo(a address) integer {
	r := x86.GP64()
	x86.LEAQ(a, r)
	return r
}

// scalar returns the address of an argument.
func scalar(name string) address { return must(x86.Param(name).Resolve()).Addr }

// slice is the name of a slice argument.
type slice string

func (s slice) data() integer        { return read(x86.Param(string(s)).Base()) }
func (s slice) length() integer      { return read(x86.Param(string(s)).Len()) }
func (s slice) at(j integer) address { return element(s.data(), j) }

// matrix is the name of a *Matrix argument.
type matrix string

func field(argument, name string) gotypes.Component {
	return x86.Dereference(x86.Param(argument)).Field(name)
}

func (m matrix) data() integer { return read(field(string(m), "Data").Base()) }
func (m matrix) rows() integer { return read(field(string(m), "Rows")) }
func (m matrix) cols() integer { return read(field(string(m), "Cols")) }

// stride is in bytes.
func (m matrix) stride() integer {
	r := read(field(string(m), "Stride"))
	x86.SHLQ(operand.U8(3), r)
	return r
}

// row returns a pointer to row i.
func (m matrix) row(i integer) integer {
	r := m.stride()
	x86.IMULQ(i, r)
	x86.ADDQ(m.data(), r)
	return r
}

// cursor walks down a matrix.
type cursor struct{ pointer, stride integer }

func (m matrix) column(j integer) cursor { return cursor{pointerTo(element(m.data(), j)), m.stride()} }

func (c cursor) here() address { return at(c.pointer) }
func (c cursor) down()         { x86.ADDQ(c.stride, c.pointer) }

// band addresses several rows at once, four from each pointer.
type band struct {
	pointers []integer
	rows     []address
}

func newBand(top, stride integer, height int) band {
	var b band
	var triple integer
	if height > 3 {
		triple = pointerTo(address{Base: stride, Index: stride, Scale: 2})
	}
	for i := 0; i < height; i += 4 {
		if i > 0 {
			top = pointerTo(address{Base: top, Index: stride, Scale: 4})
		}
		b.pointers = append(b.pointers, top)
		b.rows = append(b.rows, at(top), address{Base: top, Index: stride, Scale: 1},
			address{Base: top, Index: stride, Scale: 2}, address{Base: top, Index: triple, Scale: 1})
	}
	b.rows = b.rows[:height]
	return b
}

func (b band) right(columns int) {
	for _, pointer := range b.pointers {
		x86.ADDQ(imm(8*columns), pointer)
	}
}

var labels int

func newLabel() operand.LabelRef {
	labels++
	return operand.LabelRef(fmt.Sprint("l", labels))
}

func place(label operand.LabelRef) { x86.Label(string(label)) }

// repeat runs body count times, using up the register.
func repeat(count integer, body func()) {
	top, done := newLabel(), newLabel()
	x86.TESTQ(count, count)
	x86.JLE(done)
	place(top)
	body()
	x86.DECQ(count)
	x86.JNE(top)
	place(done)
}

// eachRow runs body for each row of m, moving the cursors down.
func (m matrix) eachRow(body func(), cursors ...cursor) {
	repeat(m.rows(), func() {
		body()
		for _, c := range cursors {
			c.down()
		}
	})
}

// cover runs body over 0 ≤ i < n, in as many steps of each size in turn as will fit.
// n returns a new register each time, and the last step is 1.
func cover(n func() integer, steps []int, body func(i integer, step int)) {
	i, done := clone(imm(0)), newLabel()
	left := n()
	for _, step := range steps {
		top, next := newLabel(), newLabel()
		x86.CMPQ(left, imm(step))
		x86.JLT(next)
		place(top)
		body(i, step)
		x86.ADDQ(imm(step), i)
		x86.MOVQ(n(), left)
		x86.SUBQ(i, left)
		x86.JEQ(done)
		x86.CMPQ(left, imm(step))
		x86.JGE(top)
		place(next)
	}
	place(done)
}

// countdown returns the steps n, n-1, … 1.
func countdown(n int) (steps []int) {
	for ; n > 0; n-- {
		steps = append(steps, n)
	}
	return steps
}

// across covers n columns with blocks of so many vectors, then of half as many, and so on, and
// what remains with single values.
func (set isa) across(n func() integer, vectors int, body func(b block, j integer)) {
	var steps []int
	for ; vectors > 0; vectors /= 2 {
		steps = append(steps, vectors*set.lanes)
	}
	cover(n, append(steps, 1), func(j integer, step int) {
		if step == 1 {
			body(set.narrow(1), j)
		} else {
			body(set.block(step/set.lanes), j)
		}
	})
}

// held turns a register into a bound for cover.
func held(n integer) func() integer { return func() integer { return clone(n) } }

func leave() {
	x86.VZEROUPPER()
	x86.RET()
}

// checked emits a kernel that returns false as soon as one of its calls of require fails.
func checked(body func()) {
	result := must(x86.ReturnIndex(0).Resolve()).Addr
	body()
	x86.MOVB(operand.U8(1), result)
	leave()
	place(outOfRange)
	x86.MOVB(operand.U8(0), result)
}

const outOfRange = operand.LabelRef("outOfRange")

// require checks that 0 ≤ index < bound.
func require(index, bound integer) {
	x86.CMPQ(index, bound)
	x86.JCC(outOfRange)
}
