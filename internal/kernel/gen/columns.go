package main

import (
	x86 "github.com/mmcloughlin/avo/build"
)

// m is the argument that the column kernels work on in place.
const m matrix = "m"

// rewrite replaces each row of a block of m by change(row), moving the other cursors along.
func rewrite(b block, j integer, change func(row pack) pack, others ...cursor) {
	c := m.column(j)
	m.eachRow(func() { b.store(c.here(), change(b.load(c.here()))) }, append(others, c)...)
}

func (b block) reciprocal(x pack) pack { return b.apply(x86.VDIVPD, b.broadcast(literal(1)), x) }

// divideColumns stores the sums of a block of m, and divides by them.
func divideColumns(b block, j integer, sums pack) {
	b.store(slice("sums").at(j), sums)
	scale := b.reciprocal(sums)
	rewrite(b, j, func(row pack) pack { return b.mul(row, scale) })
}

func normalize(set isa) {
	set.across(m.cols, 4, func(b block, j integer) {
		sums, c := b.fill(limit("Tiny")), m.column(j)
		m.eachRow(func() { b.addTo(sums, b.load(c.here())) }, c)
		divideColumns(b, j, sums)
	})
}

func absorb(set isa) {
	set.across(m.cols, 4, func(b block, j integer) {
		sums, floor := b.fill(limit("Tiny")), b.broadcast(limit("Floor"))
		likelihood := matrix("likelihood").column(j)
		rewrite(b, j, func(row pack) pack {
			b.addTo(sums, b.mulAdd(row, b.load(likelihood.here()), floor))
			return row
		}, likelihood)
		divideColumns(b, j, sums)
	})
}

func smooth(set isa) {
	set.across(m.cols, pick(set, 2, 4), func(b block, j integer) {
		scale, tiny := b.reciprocal(b.load(slice("sums").at(j))), b.broadcast(limit("Tiny"))
		evidence, filtered := matrix("evidence").column(j), matrix("filtered").column(j)
		likelihood := matrix("likelihood").column(j)
		rewrite(b, j, func(beta pack) pack {
			// β comes last, in the fused step, so that no subnormal product is ever formed.
			ratio := b.mul(b.load(likelihood.here()), scale)
			smoothed := b.mulAdd(b.load(filtered.here()), beta, tiny)
			b.store(evidence.here(), b.mulAdd(ratio, beta, tiny))
			return smoothed
		}, evidence, filtered, likelihood)
	})
}

func absorbMax(set isa) {
	set.across(m.cols, 4, func(b block, j integer) {
		shifts, logLikelihood := b.fill(limit("Lowest")), matrix("logLikelihood").column(j)
		rewrite(b, j, func(row pack) pack {
			b.addTo(row, b.load(logLikelihood.here()))
			b.raise(shifts, row)
			return row
		}, logLikelihood)
		b.store(slice("shifts").at(j), shifts)
		rewrite(b, j, func(row pack) pack { return b.sub(row, shifts) })
	})
}

func expShifted(set isa) {
	exponential := newExponential(set)
	set.across(m.cols, pick(set, 2, 4), func(b block, j integer) {
		b = b.widened()
		shifts, c := b.fill(limit("Lowest")), m.column(j)
		m.eachRow(func() { b.raise(shifts, b.load(c.here())) }, c)
		stored := slice("shifts").at(j) // the exponential needs their registers
		b.store(stored, shifts)
		rewrite(b, j, func(row pack) pack { return exponential(b, b.sub(row, b.load(stored))) })
	})
}

// contest finds the first maximum among the rows that it is offered.
type contest struct {
	block
	values, best, row, one pack
}

func newContest(b block, start pack) contest {
	return contest{b, start, b.zero(), b.single().zero(), b.broadcast(literalBits(1))}
}

func (c contest) offer(x pack) {
	c.replace(c.best, c.compare(x, greater, c.values), c.row)
	c.raise(c.values, x)
	c.single().update(c.row, x86.VPADDQ, c.row, c.one)
}

func argMax(set isa) {
	set.across(m.cols, pick(set, 2, 4), func(b block, j integer) {
		in := m.column(j)
		c := newContest(b, b.load(in.here()))
		m.eachRow(func() { c.offer(b.load(in.here())) }, in)
		b.store(slice("best").at(j), c.best)
		b.store(slice("values").at(j), c.values)
	})
}

func diagonalNorm(set isa) {
	const x matrix = "x"
	set.across(x.cols, pick(set, 4, 8), func(b block, j integer) {
		norm, in := b.fill(scalar("constant")), x.column(j)
		centers, scales, d := slice("centers").data(), slice("scales").data(), clone(imm(0))
		x.eachRow(func() {
			t := b.sub(b.load(in.here()), b.broadcast(element(centers, d)))
			b.subProduct(norm, b.mul(t, b.broadcast(element(scales, d))), t)
			x86.INCQ(d)
		}, in)
		b.store(slice("dst").at(j), norm)
	})
}
