package kernel

import "math"

// Exp sets dst[j] = e^x[j], or 0 below ExpCutoff; dst may be x.
func Exp(dst, x []float64) {
	require(len(dst) == len(x), badShape)
	exp(dst, x)
}

// powersOfTwo holds the bits of 2^(i/64).
var powersOfTwo = func() (table [64]uint64) {
	for i := range table {
		table[i] = math.Float64bits(math.Exp2(float64(i) / 64))
	}
	return table
}()

// expGo computes 2^(n/64)·e^r, with r = x - n·ln 2/64. It is much faster than calling math.Exp.
func expGo(dst, x []float64) {
	const (
		rounder = 0x1.8p52        // adding it rounds n and leaves it in the low bits
		high    = 0x1.62e42feep-7 // ln 2/64, cut so short that n·high is exact
		low     = math.Ln2/64 - high
	)
	for j, value := range x[:len(dst)] {
		switch {
		case value < ExpCutoff:
			dst[j] = 0
		case value < 709:
			rounded := value*(64*math.Log2E) + rounder
			n, bits := rounded-rounder, math.Float64bits(rounded)
			r := value - n*high - n*low
			power := math.Float64frombits(powersOfTwo[bits%64] + bits>>6<<52)
			square := r * r
			dst[j] = power + power*(r+square*(1.0/2+r*(1.0/6)+square*(1.0/24+r*(1.0/120))))
		default: // on amd64, math.Exp overflows a little early
			dst[j] = math.Exp(value-1) * math.E
		}
	}
}

// Log sets dst[j] = log x[j]; dst may be x.
func Log(dst, x []float64) {
	require(len(dst) == len(x), badShape)
	log(dst, x)
}

func logGo(dst, x []float64) {
	for j, value := range x[:len(dst)] {
		if value < 0x1p-1022 { // on amd64, math.Log misreads a subnormal's exponent
			dst[j] = math.Log(value*0x1p54) - 54*math.Ln2
		} else {
			dst[j] = math.Log(value)
		}
	}
}
