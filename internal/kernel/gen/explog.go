package main

import (
	"math"
	"math/big"
	"slices"
	"sync"

	x86 "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
)

// ln 2 in two parts, the first so short that its product with an exponent is exact.
const (
	ln2High = 0x1.62e42feep-1
	ln2Low  = math.Ln2 - ln2High
)

// economize lowers a series to so many terms, with nearly the least error on [-radius, radius]:
// it cancels each higher term with a multiple of the Chebyshev polynomial of that degree.
func economize(term func(n int) float64, radius float64, terms int) []float64 {
	series := make([]float64, terms+10)
	for n := range series {
		series[n] = term(n)
	}
	for n := len(series) - 1; n >= terms; n-- {
		c := series[n]
		for k := 0; 2*k <= n; k++ {
			series[n-2*k] -= c
			c *= -radius * radius * float64((n-2*k)*(n-2*k-1)) / float64(4*(k+1)*(n-k-1))
		}
	}
	return series[:terms]
}

// polynomial hoists the coefficients, lowest first, and returns what evaluates them.
func (set isa) polynomial(coefficients []float64) func(b block, x pack) pack {
	var hoisted []pack
	for _, c := range slices.Backward(coefficients) {
		hoisted = append(hoisted, set.hoist(literal(c)))
	}
	return func(b block, x pack) pack {
		p := b.copy(hoisted[0])
		for _, c := range hoisted[1:] {
			b.mulAdd(p, x, c)
		}
		return p
	}
}

func (b block) shift(instruction func(...op), x pack, bits operand.U8) pack {
	return b.apply(instruction, x, pack{bits})
}

// sixteenths holds 2^(i/16). Square roots, unlike powers, round alike on every machine.
var sixteenths = sync.OnceValue(func() address {
	var words []uint64
	for i := range 16 {
		power := new(big.Float).SetPrec(200).SetInt64(1 << i)
		for range 4 {
			power.Sqrt(power)
		}
		value, _ := power.Float64()
		words = append(words, math.Float64bits(value))
	}
	return table("sixteenths", words...)
})

// newExponential returns what computes e^x for x ≤ 710, spoiling x, as 2^n·(1 + r·p(r)) with
// r = x - n·ln 2. Adding a large number rounds n and leaves it in the low bits: to sixteenths on
// AVX-512, which can look up 2^(i/16) in two registers, and to whole numbers on AVX2.
// There the bits give 2^(n-1), since 2^1024 has none, and the other factor is doubled.
func newExponential(set isa) func(b block, x pack) pack {
	factor := pick(set, 2.0, 1.0)
	taylor := func(n int) float64 { return factor / math.Gamma(float64(n+2)) }
	p := set.polynomial(economize(taylor, math.Ln2/pick(set, 2.0, 32.0), pick(set, 11, 6)))
	rounder := set.hoist(literal(pick[float64](set, 0x1.8p52+1022, 0x1.8p48)))
	log2e, cutoff := set.hoist(literal(math.Log2E)), set.hoist(limit("ExpCutoff"))
	high, low := set.hoist(literal(ln2High)), set.hoist(literal(ln2Low))
	var powers pack
	if set == avx512 {
		powers = set.block(2).load(sixteenths())
	}
	return func(b block, x pack) pack {
		keep, bits := b.compare(x, notLess, cutoff), b.copy(rounder)
		b.addProduct(bits, x, log2e)
		n := b.sub(bits, rounder)
		b.subProduct(x, n, high)
		b.subProduct(x, n, low)
		if set == avx2 {
			y := b.mulAdd(p(b, x), x, pack{literal(factor)})
			return b.apply(x86.VANDPD, b.mul(y, b.shift(x86.VPSLLQ, bits, 52)), keep)
		}
		b.update(bits, x86.VPERMI2PD, powers[:1], powers[1:])
		y := b.mulAdd(b.mul(p(b, x), x), bits, bits)
		return b.each(func(v int, dst op) { x86.VSCALEFPD_Z(n[v], y[v], keep[v], dst) })
	}
}

func exp(set isa) {
	exponential, overflow := newExponential(set), set.block(1).broadcast(literal(710))
	set.mapSlices(pick(set, 2, 4), func(b block, in []pack) pack {
		return exponential(b, b.apply(x86.VMINPD, overflow, in[0])) // in this order NaN survives
	}, "x")
}

// logarithm writes x as 2^n·(1+f), with √½ ≤ 1+f < √2. With s = f/(2+f),
// log(1+f) = 2·atanh s = f - s·(f - s²·p(s²)), where p(z) = 2/3 + 2z/5 + 2z²/7 + ….
func logarithm(set isa) {
	var even []float64
	atanh := func(n int) float64 { return float64(1-n%2) * 2 / float64(n+3) }
	for pair := range slices.Chunk(economize(atanh, 3-2*math.Sqrt2, 13), 2) {
		even = append(even, pair[0])
	}
	p := set.polynomial(even)
	set.mapSlices(2, func(b block, in []pack) pack {
		x := in[0]
		n, f := b.splitExponent(x)
		s := b.apply(x86.VDIVPD, f, b.add(f, b.number(2)))
		z, rest := b.mul(s, s), b.copy(f)
		b.subProduct(rest, z, p(b, z))
		b.subProduct(f, s, rest)
		b.addProduct(f, n, b.number(ln2Low))
		b.addProduct(f, n, b.number(ln2High))
		b.replace(f, b.compare(x, notLess, b.number(math.Inf(1))), x)
		b.replace(f, b.compare(x, equal, b.number(0)), b.number(math.Inf(-1)))
		b.replace(f, b.compare(x, less, b.number(0)), b.number(math.NaN()))
		return f
	}, "x")
}

// number is a literal for one use, as an instruction's last operand.
func (b block) number(value float64) pack { return b.set.hoist(literal(value)) }

// splitExponent returns n and f such that a positive x is 2^n·(1+f), with √½ ≤ 1+f < √2.
func (b block) splitExponent(x pack) (n, f pack) {
	const bias = 0x1p52 + 1023 // a small integer in the low bits of 2^52 adds itself to it
	subnormal, normal, offset := b.compare(x, less, b.number(0x1p-1022)), b.copy(x), b.fill(literal(bias))
	b.replace(normal, subnormal, b.mul(x, b.number(0x1p54)))
	b.replace(offset, subnormal, b.number(bias+54))
	root := math.Float64bits(math.Sqrt2 / 2)
	bits := b.apply(x86.VPADDQ, normal, b.set.hoist(literalBits(math.Float64bits(1)-root)))
	n = b.sub(b.apply(x86.VORPD, b.shift(x86.VPSRLQ, bits, 52), b.number(0x1p52)), offset)
	fraction := b.apply(x86.VANDPD, bits, b.set.hoist(literalBits(1<<52-1)))
	return n, b.sub(b.apply(x86.VPADDQ, fraction, b.set.hoist(literalBits(root))), b.number(1))
}
