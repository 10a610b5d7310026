package main

import (
	"math"

	x86 "github.com/mmcloughlin/avo/build"
)

// semiring is what a matrix product adds and multiplies with.
type semiring struct {
	empty      func(b block) pack
	accumulate func(b block, total, x, y pack)
}

var (
	sumProduct = semiring{block.zero, block.addProduct}
	maxSum     = semiring{
		func(b block) pack { return b.fill(literal(math.Inf(-1))) },
		func(b block, best, x, y pack) {
			for v := range b.vectors { // one at a time, to need only one spare register
				b.single().raise(best[v:], b.single().add(x, y[v:]))
			}
		},
	}
)

// maxPlus adds as x·1 + y, which is exact, where there is a register for the 1:
// AMD's adders also take the maxima, while its multipliers would idle.
func maxPlus(set isa) {
	s := maxSum
	if set == avx512 {
		one := set.hoist(literal(1))
		s.accumulate = func(b block, best, x, y pack) {
			if b.used == 1 {
				maxSum.accumulate(b, best, x, y)
				return
			}
			for v := range b.vectors {
				b.single().raise(best[v:], b.single().mulAdd(b.single().copy(y[v:]), one, x))
			}
		}
	}
	s.dense(set)
}

// tile is some rows of one block of the product of the arguments a and b, held in registers.
type tile struct {
	semiring
	block
	totals []pack
	left   band
	right  cursor
}

// eachTile covers a block of columns with tiles as high as the registers allow.
func (s semiring) eachTile(b block, j integer, body func(t tile, i integer)) {
	height := 8
	if b.vectors == tileVectors(b.set) {
		height = 6
	}
	const left, right matrix = "a", "b"
	cover(left.rows, countdown(height), func(i integer, rows int) {
		t := tile{s, b, nil, newBand(left.row(i), left.stride(), rows), right.column(j)}
		for range rows {
			t.totals = append(t.totals, s.empty(b))
		}
		body(t, i)
	})
}

func tileVectors(set isa) int { return pick(set, 2, 4) }

// step adds one term to each of the tile's rows from first on.
func (t tile) step(first int) {
	y := t.load(t.right.here())
	for r := first; r < len(t.totals); r++ {
		t.accumulate(t.block, t.totals[r], t.broadcast(t.left.rows[r]), y)
	}
	t.left.right(1)
	t.right.down()
}

func (s semiring) dense(set isa) {
	const dst, right matrix = "dst", "b"
	set.across(dst.cols, tileVectors(set), func(b block, j integer) {
		out := dst.column(j)
		s.eachTile(b, j, func(t tile, _ integer) {
			repeat(right.rows(), func() { t.step(0) })
			for _, total := range t.totals {
				b.store(out.here(), total)
				out.down()
			}
		})
	})
}

func triangularNorm(set isa) {
	set.across(matrix("b").cols, tileVectors(set), func(b block, j integer) {
		out := at(pointerTo(slice("dst").at(j)))
		b.store(out, b.broadcast(scalar("constant")))
		sumProduct.eachTile(b, j, func(t tile, i integer) {
			repeat(clone(i), func() { t.step(0) })
			for r := range t.totals {
				t.step(r)
			}
			norm := b.load(out)
			for _, y := range t.totals {
				b.subProduct(norm, y, y)
			}
			b.store(out, norm)
		})
	})
}

func (s semiring) sparse(set isa) {
	const dst, right matrix = "dst", "b"
	checked(func() {
		set.across(dst.cols, 4, func(b block, j integer) {
			out, in, height := dst.column(j), right.column(j), right.rows()
			starts := read(field("a", "Starts").Base())
			index, values := read(field("a", "Index").Base()), read(field("a", "Values").Base())
			dst.eachRow(func() {
				total := s.empty(b)
				eachEntry(starts, func(e integer) {
					row := x86.GP64()
					x86.MOVLQSX(address{Base: index, Index: e, Scale: 4}, row)
					require(row, height)
					x86.IMULQ(in.stride, row)
					y := b.load(address{Base: in.pointer, Index: row, Scale: 1})
					s.accumulate(b, total, b.broadcast(element(values, e)), y)
				})
				b.store(out.here(), total)
			}, out)
		})
	})
}

// eachEntry runs body for starts[0] ≤ e < starts[1], and moves starts on.
func eachEntry(starts integer, body func(e integer)) {
	e, end, top, done := x86.GP64(), x86.GP64(), newLabel(), newLabel()
	x86.MOVLQSX(at(starts), e)
	x86.MOVLQSX(at(starts).Offset(4), end)
	x86.ADDQ(imm(4), starts)
	x86.CMPQ(e, end)
	x86.JCC(done)
	x86.CMPQ(end, must(field("a", "Values").Len().Resolve()).Addr)
	x86.JHI(outOfRange)
	place(top)
	body(e)
	x86.INCQ(e)
	x86.CMPQ(e, end)
	x86.JCS(top)
	place(done)
}
