package main

import (
	"fmt"
	"go/constant"
	"go/types"
	"math"

	"github.com/mmcloughlin/avo/attr"
	x86 "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

type (
	op      = operand.Op
	address = operand.Mem
	// A pack has one operand for each vector of a block, or a single one for all of them.
	// Working a pack at a time interleaves independent chains of instructions.
	pack []op
)

func (p pack) at(v int) op { return p[v%len(p)] }

// isa is an instruction set.
type isa struct {
	name  string
	lanes int
}

var (
	avx2   = isa{"AVX2", 4}
	avx512 = isa{"AVX512", 8}
)

// pick returns the value that suits the instruction set.
func pick[T any](set isa, forAVX2, forAVX512 T) T {
	if set == avx2 {
		return forAVX2
	}
	return forAVX512
}

// block is a run of adjacent values, held in some vector registers.
type block struct {
	set     isa
	vectors int
	used    int // lanes of each register that are loaded and stored; loading zeroes the others
	width   int // lanes of each register
}

func (set isa) block(vectors int) block { return block{set, vectors, set.lanes, set.lanes} }

// narrow is one vector of few lanes, in the smallest register that holds it.
func (set isa) narrow(lanes int) block { return block{set, 1, lanes, max(lanes, 2)} }

func (b block) size() int { return b.vectors * b.used }

// widened has full registers, to combine with values made outside the loop.
func (b block) widened() block { b.width = b.set.lanes; return b }

func (b block) single() block { b.vectors = 1; return b }

// view returns the low lanes of a vector register.
func view(r op, lanes int) op {
	vector := r.(reg.Vec)
	return map[int]reg.Register{1: vector.AsX(), 2: vector.AsX(), 4: vector.AsY(), 8: vector.AsZ()}[lanes]
}

// each makes a pack of new registers, which define must set.
func (b block) each(define func(v int, dst op)) pack {
	p := make(pack, b.vectors)
	for v := range p {
		p[v] = view(x86.ZMM(), b.width)
		define(v, p[v])
	}
	return p
}

// overwrite emits an instruction that sets all of dst, where avo would think that part of it lives on.
func overwrite(dst op, opcode string, inputs []op, operands ...op) {
	x86.Instruction(&ir.Instruction{Opcode: opcode, Operands: operands, Inputs: inputs, Outputs: []op{dst}})
}

func move(lanes int) string {
	if lanes == 1 {
		return "VMOVSD"
	}
	return "VMOVUPD"
}

func (b block) load(from address) pack {
	return b.each(func(v int, dst op) {
		source := from.Offset(8 * v * b.used)
		overwrite(dst, move(b.used), []op{source}, source, view(dst, b.used))
	})
}

func (b block) store(to address, p pack) {
	for v := range b.vectors {
		source, dst := view(p.at(v), b.used), to.Offset(8*v*b.used)
		overwrite(dst, move(b.used), []op{source}, source, dst)
	}
}

func (b block) zero() pack {
	return b.each(func(_ int, dst op) { overwrite(dst, "VXORPD", nil, view(dst, 2), view(dst, 2), view(dst, 2)) })
}

// fill sets every lane of every vector to the value at an address.
func (b block) fill(from address) pack {
	return b.each(func(_ int, dst op) {
		if b.width == 2 {
			x86.VMOVDDUP(from, dst)
		} else {
			x86.VBROADCASTSD(from, dst)
		}
	})
}

// broadcast is fill for an operand that is only read.
func (b block) broadcast(from address) pack { return b.single().fill(from) }

// apply returns instruction(x, y), in Intel's order: x-y for a subtraction. y may be in memory.
func (b block) apply(instruction func(...op), x, y pack) pack {
	return b.each(func(v int, dst op) { instruction(y.at(v), x.at(v), dst) })
}

// update is apply with the result in dst.
func (b block) update(dst pack, instruction func(...op), x, y pack) {
	for v := range b.vectors {
		instruction(y.at(v), x.at(v), dst[v])
	}
}

func (b block) add(x, y pack) pack { return b.apply(x86.VADDPD, x, y) }
func (b block) sub(x, y pack) pack { return b.apply(x86.VSUBPD, x, y) }
func (b block) mul(x, y pack) pack { return b.apply(x86.VMULPD, x, y) }

func (b block) addTo(total, x pack)         { b.update(total, x86.VADDPD, total, x) }
func (b block) addProduct(total, x, y pack) { b.update(total, x86.VFMADD231PD, x, y) }
func (b block) subProduct(total, x, y pack) { b.update(total, x86.VFNMADD231PD, x, y) }

// mulAdd does x = x·y + z, and returns x.
func (b block) mulAdd(x, y, z pack) pack { b.update(x, x86.VFMADD213PD, y, z); return x }

// raise does: if x > best { best = x }.
func (b block) raise(best, x pack) { b.update(best, x86.VMAXPD, x, best) }

func (b block) copy(x pack) pack {
	return b.each(func(v int, dst op) { x86.VMOVUPD(x.at(v), dst) })
}

// Predicates of VCMPPD. Only notLess holds for NaN.
const (
	equal   operand.U8 = 0x00
	less    operand.U8 = 0x11
	notLess operand.U8 = 0x15
	greater operand.U8 = 0x1e
)

// compare returns masks, for replace.
func (b block) compare(x pack, predicate operand.U8, y pack) pack {
	masks := make(pack, b.vectors)
	for v := range masks {
		masks[v] = pick[op](b.set, view(x86.ZMM(), b.width), x86.K())
		x86.VCMPPD(predicate, y.at(v), x.at(v), masks[v])
	}
	return masks
}

// replace does: if mask { dst = x }.
func (b block) replace(dst, masks, x pack) {
	for v := range b.vectors {
		if b.set == avx2 {
			x86.VBLENDVPD(masks[v], x.at(v), dst[v], dst[v])
		} else {
			x86.VBLENDMPD(x.at(v), dst[v], masks[v], dst[v])
		}
	}
}

// pairSums returns a register of two lanes: the sum of all of x, and that of y. It spoils both.
func (set isa) pairSums(x, y pack) pack {
	one := set.block(1)
	for v := 1; v < len(x); v++ {
		one.addTo(x, x[v:])
		if y[0] != x[0] {
			one.addTo(y, y[v:])
		}
	}
	sums := one.add(one.apply(x86.VUNPCKLPD, x, y), one.apply(x86.VUNPCKHPD, x, y))
	for lanes := set.lanes / 2; lanes >= 2; lanes /= 2 {
		half := set.narrow(lanes)
		upper := half.each(func(_ int, dst op) {
			overwrite(dst, "VEXTRACT"+set.part(lanes), sums, operand.U8(1), sums[0], dst)
		})
		sums = half.add(pack{view(sums[0], lanes)}, upper)
	}
	return sums
}

// part is how VINSERT and VEXTRACT spell a number of lanes.
func (set isa) part(lanes int) string { return pick(set, "F128", fmt.Sprint("F64X", lanes)) }

var literals = map[uint64]address{}

// literal returns the address of an AVX2 vector's worth of copies of value.
func literal(value float64) address { return literalBits(math.Float64bits(value)) }

func literalBits(bits uint64) address {
	if _, ok := literals[bits]; !ok {
		literals[bits] = table(fmt.Sprintf("x%016x", bits), bits, bits, bits, bits)
	}
	return literals[bits]
}

func table(name string, words ...uint64) address {
	start := x86.GLOBL(name, attr.RODATA|attr.NOPTR)
	for i, word := range words {
		x86.DATA(8*i, operand.U64(word))
	}
	return start
}

// limit returns the address of one of package kernel's constants.
func limit(name string) address {
	value, _ := constant.Float64Val(target.Scope().Lookup(name).(*types.Const).Val())
	return literal(value)
}

// hoist makes a literal ready for use in a loop, as an instruction's last operand.
// AVX-512 has registers to spare for it; AVX2 reads it from memory.
func (set isa) hoist(value address) pack {
	if set == avx2 {
		return pack{value}
	}
	return set.block(1).broadcast(value)
}
