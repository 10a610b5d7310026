package kernel

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"
)

// preciseExp squares the series of e^(x/2^20) twenty times.
func preciseExp(x float64) *big.Float {
	number := func(x float64) *big.Float { return big.NewFloat(x).SetPrec(160) }
	total, term := number(1), number(1)
	for n := 1.0; n < 12; n++ {
		total.Add(total, term.Quo(term.Mul(term, number(x/(1<<20))), number(n)))
	}
	for range 20 {
		total.Mul(total, total)
	}
	return total
}

// excess returns x/y - 1.
func excess(x float64, y *big.Float) float64 {
	ratio := new(big.Float).Quo(big.NewFloat(x), y)
	result, _ := ratio.Sub(ratio, big.NewFloat(1)).Float64()
	return result
}

func ulp(x float64) float64 { return math.Nextafter(math.Abs(x), math.Inf(1)) - math.Abs(x) }

func TestExpAndLogAreAccurate(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	var exponents, positives []float64
	exponents, positives = append(exponents, 709.78), append(positives, math.MaxFloat64)
	for range 1500 {
		u := random.Float64()
		exponents = append(exponents, ExpCutoff+1285*u, 4*u-2, (u-0.5)/100)
		positives = append(positives, math.Ldexp(1+u, random.IntN(2097)-1074), 0.5+1.5*u, 1+(u-0.5)/1000)
	}
	eachSet(t, func(t *testing.T) {
		got := make([]float64, len(exponents))
		var worstExp, worstLog float64
		Exp(got, exponents)
		for j, y := range got {
			worstExp = max(worstExp, math.Abs(excess(y, preciseExp(exponents[j])))*y/ulp(y))
		}
		Log(got, positives)
		for j, y := range got {
			worstLog = max(worstLog, math.Abs(excess(positives[j], preciseExp(y)))/ulp(y))
		}
		t.Logf("worst errors: Exp %.2f ulp, Log %.2f ulp", worstExp, worstLog)
		if !(worstExp <= 2 && worstLog <= 2) {
			t.Fail()
		}
	})
}

func TestExpAndLogAtTheEdges(t *testing.T) {
	inf, nan := math.Inf(1), math.NaN()
	cases := []struct {
		name   string
		kernel func(dst, x []float64)
		pairs  [][2]float64
	}{
		{"Exp", Exp, [][2]float64{
			{0, 1}, {5e-324, 1}, {-inf, 0}, {inf, inf}, {nan, nan}, {709.79, inf}, {1e300, inf},
			{ExpCutoff - 1e-9, 0}, {-745, 0}, {-1e300, 0},
		}},
		{"Log", Log, [][2]float64{
			{1, 0}, {2, math.Ln2}, {0, -inf}, {math.Copysign(0, -1), -inf}, {inf, inf}, {nan, nan},
			{-1, nan}, {-5e-324, nan}, {-inf, nan},
		}},
	}
	eachSet(t, func(t *testing.T) {
		for _, c := range cases {
			for _, pair := range c.pairs {
				x := slices.Repeat(pair[:1], 41)
				c.kernel(x, x)
				if slices.Compare(x, slices.Repeat(pair[1:], len(x))) != 0 {
					t.Errorf("%s(%v) = %v, want %v", c.name, pair[0], x, pair[1])
				}
			}
		}
	})
}
