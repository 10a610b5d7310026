package main

import (
	"math"

	x86 "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
)

// transpose reads count (1 or 2) adjacent values at each address, one address for each lane of b.
// It returns a vector of the first values and, for a count of 2, one of the second.
func (b block) transpose(from []address, count int) []pack {
	if b.used == 1 {
		var values []pack
		for c := range count {
			values = append(values, b.load(from[0].Offset(8*c)))
		}
		return values
	}
	var halves [2]pack // the pairs for the even lanes, and for the odd
	for lane, source := range from {
		if lane < 2 {
			halves[lane] = block{b.set, 1, count, b.width}.load(source)
			continue
		}
		pair, half := op(source), halves[lane%2][0]
		if count == 1 {
			pair = b.set.narrow(1).load(source)[0]
		}
		overwrite(half, "VINSERT"+b.set.part(2), []op{pair, half}, operand.U8(lane/2), pair, half, half)
	}
	values := []pack{b.apply(x86.VUNPCKLPD, halves[0], halves[1])}
	if count == 2 {
		values = append(values, b.apply(x86.VUNPCKHPD, halves[0], halves[1]))
	}
	return values
}

// indices loads and checks n indices.
func indices(from address, n int, bound integer) []integer {
	first := pointerTo(from)
	loaded := make([]integer, n)
	for lane := range loaded {
		loaded[lane] = clone(at(first).Offset(8 * lane))
		require(loaded[lane], bound)
	}
	return loaded
}

// eachTransposed passes to body, for each i < n, the vector of every pointer's element i.
func (b block) eachTransposed(pointers []integer, n func() integer, body func(row pack)) {
	cover(n, []int{2, 1}, func(i integer, count int) {
		var from []address
		for _, pointer := range pointers {
			from = append(from, element(pointer, i))
		}
		for _, row := range b.transpose(from, count) {
			body(row)
		}
	})
}

// offsetBound is one more than the last offset at which a column of m fits in s.
func offsetBound(s slice, m matrix) integer {
	bound := s.length()
	x86.SUBQ(m.rows(), bound)
	x86.INCQ(bound)
	return bound
}

func gather(set isa) {
	const dst, src = matrix("dst"), slice("src")
	checked(func() {
		set.across(dst.cols, 1, func(b block, j integer) {
			pointers, start := indices(slice("offsets").at(j), b.used, offsetBound(src, dst)), src.data()
			for _, pointer := range pointers {
				x86.LEAQ(element(start, pointer), pointer)
			}
			out := dst.column(j)
			b.eachTransposed(pointers, dst.rows, func(row pack) {
				b.store(out.here(), row)
				out.down()
			})
		})
	})
}

func backtrack(set isa) {
	const left, right, states = matrix("a"), matrix("b"), slice("states")
	checked(func() {
		set.across(right.cols, 1, func(b block, j integer) {
			pointers, start, stride := indices(states.at(j), b.used, left.rows()), left.data(), left.stride()
			for _, pointer := range pointers {
				x86.IMULQ(stride, pointer)
				x86.ADDQ(start, pointer)
			}
			c, in := newContest(b, b.fill(literal(math.Inf(-1)))), right.column(j)
			b.eachTransposed(pointers, right.rows, func(row pack) {
				c.offer(b.add(row, b.load(in.here())))
				in.down()
			})
			b.store(states.at(j), c.best)
		})
	})
}

// scatterAdd has rows in its lanes, and goes through the columns in order for each band of rows.
func scatterAdd(set isa) {
	const dst, src = slice("dst"), matrix("src")
	checked(func() {
		bound, offsets := offsetBound(dst, src), slice("offsets").data()
		cover(src.rows, pick(set, []int{4, 2, 1}, []int{8, 4, 2, 1}), func(i integer, height int) {
			b, in, out := set.narrow(height), newBand(src.row(i), src.stride(), height), pointerTo(dst.at(i))
			cover(src.cols, []int{2, 1}, func(j integer, count int) {
				for c, column := range b.transpose(in.rows, count) {
					offset := clone(element(offsets, j).Offset(8 * c))
					require(offset, bound)
					b.store(element(out, offset), b.add(column, b.load(element(out, offset))))
				}
				in.right(count)
			})
		})
	})
}
