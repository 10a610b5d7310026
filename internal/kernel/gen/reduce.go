package main

import (
	x86 "github.com/mmcloughlin/avo/build"
)

// addOuter takes dot products of a few rows of a with a few of b at a time.
func addOuter(set isa) {
	const dst, left, right matrix = "dst", "a", "b"
	cover(left.rows, countdown(pick(set, 3, 4)), func(i integer, height int) {
		reach, all := read(x86.Param("band")), right.rows()
		x86.LEAQ(address{Base: reach, Index: i, Scale: 1, Disp: height - 1}, reach)
		x86.CMPQ(reach, all)
		x86.CMOVQGT(all, reach)
		cover(held(reach), countdown(4), func(k integer, width int) {
			xs, ys := newBand(left.row(i), left.stride(), height), newBand(right.row(k), right.stride(), width)
			totals := set.dotProducts(xs, ys, left.cols())
			out := cursor{pointerTo(element(dst.row(i), k)), dst.stride()}
			for _, row := range totals {
				for c := 0; c < width; c += 2 {
					pair, to := set.narrow(min(2, width-c)), out.here().Offset(8*c)
					pair.store(to, pair.add(set.pairSums(row[c], row[c+pair.used-1]), pair.load(to)))
				}
				out.down()
			}
		})
	})
}

// dotProducts returns, for each row of xs and each of ys, vectors whose lanes add up to their dot product.
func (set isa) dotProducts(xs, ys band, n integer) [][]pack {
	vectors := 1
	if len(xs.rows)*len(ys.rows) <= 4 { // too few sums to hide the latency of one
		vectors = 2
	}
	totals := make([][]pack, len(xs.rows))
	for r := range totals {
		for range ys.rows {
			totals[r] = append(totals[r], set.block(vectors).zero())
		}
	}
	set.across(held(n), vectors, func(b block, _ integer) {
		b = b.widened()
		var x []pack
		for _, row := range xs.rows {
			x = append(x, b.load(row))
		}
		for c, row := range ys.rows {
			y := b.load(row)
			for r := range x {
				b.addProduct(totals[r][c], x[r], y)
			}
		}
		xs.right(b.size())
		ys.right(b.size())
	})
	return totals
}

func addMoments(set isa) {
	const x matrix = "x"
	vectors, weights, n := pick(set, 2, 4), slice("weights").data(), x.cols()
	cover(x.rows, []int{1}, func(d integer, _ int) {
		first, second := set.block(vectors).zero(), set.block(vectors).zero()
		row, center := x.row(d), set.block(1).broadcast(slice("centers").at(d))
		set.across(held(n), vectors, func(b block, j integer) {
			b = b.widened()
			t := b.sub(b.load(element(row, j)), center)
			weighted := b.mul(t, b.load(element(weights, j)))
			b.addTo(first, weighted)
			b.addProduct(second, weighted, t)
		})
		one, sums := set.narrow(1), set.pairSums(first, second)
		for lane, value := range []pack{sums, one.apply(x86.VUNPCKHPD, sums, sums)} {
			to := []slice{"first", "second"}[lane].at(d)
			one.store(to, one.add(value, one.load(to)))
		}
	})
}

// total returns from the kernel the sum of what term adds, over the length of x.
func (set isa) total(term func(b block, total pack, j integer)) {
	total := set.block(4).zero()
	set.across(held(slice("x").length()), 4, func(b block, j integer) { term(b.widened(), total, j) })
	set.narrow(1).store(must(x86.ReturnIndex(0).Resolve()).Addr, set.pairSums(total, total))
}

func sum(set isa) {
	x := slice("x").data()
	set.total(func(b block, total pack, j integer) { b.addTo(total, b.load(element(x, j))) })
}

func dot(set isa) {
	x, y := slice("x").data(), slice("y").data()
	set.total(func(b block, total pack, j integer) {
		b.addProduct(total, b.load(element(x, j)), b.load(element(y, j)))
	})
}

func peak(set isa) {
	b := set.block(12)
	totals, zero := b.zero(), b.single().zero()
	repeat(read(x86.Param("rounds")), func() { b.addProduct(totals, zero, zero) })
	x86.Store(clone(imm(2*b.size())), x86.ReturnIndex(0))
}
