package special

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats/scalar"
	"gonum.org/v1/gonum/integrate/quad"
	"gonum.org/v1/gonum/mathext"
)

func TestAgainstOtherFormulas(t *testing.T) {
	for _, x := range []float64{1e-3, 0.4, 1, 7, 19.9, 20, 35, 400} {
		check := func(name string, got, want float64) {
			if !scalar.EqualWithinAbsOrRel(got, want, 1e-10, 1e-9) {
				t.Errorf("%s at %v is %v, want %v", name, x, got, want)
			}
		}
		check("Digamma", Digamma(x), mathext.Digamma(x))
		check("Trigamma", Trigamma(x), mathext.Zeta(2, x))
		check("Rising", NewRising(x).Log(3), math.Log((x+1)*(x+2)/(x*x)))
		check("LogBeta", LogBeta(x, 2.5), mathext.Lbeta(x, 2.5))
		for order := range 2 {
			f := func(a float64) float64 { return math.Exp(x*(math.Cos(a)-1)) * math.Cos(float64(order)*a) / math.Pi }
			check("ScaledBessel", ScaledBessel(order, x), quad.Fixed(f, 0, math.Pi, 200, nil, 0))
		}
	}
}

func TestLargeArgumentsKeepTheirDigits(t *testing.T) {
	if got := NewRising(1e9).Log(3); math.Abs(got-3e-9) > 1e-14 {
		t.Errorf("Rising is %v", got)
	}
	if got := LogMinusDigamma(1e12); math.Abs(got*2e12-1) > 1e-10 {
		t.Errorf("LogMinusDigamma is %v", got)
	}
	if got := LogFactorial(1024) - LogFactorial(1023); math.Abs(got-math.Log(1024)) > 1e-10 {
		t.Errorf("1024!/1023! is %v", math.Exp(got))
	}
}

func TestInverseBesselRatio(t *testing.T) {
	for _, x := range []float64{1e-9, 1e-3, 1, 2.5, 30, 4e4, 6e4, 1e8} {
		if got := InverseBesselRatio(ScaledBessel(1, x) / ScaledBessel(0, x)); math.Abs(got/x-1) > 1e-6 {
			t.Errorf("got %v, want %v", got, x)
		}
	}
}

func TestIncompleteBetaLimitsJoinTheGeneralCase(t *testing.T) {
	const under, over = 1e6 - 1e-6, 1e6 + 1e-6
	for _, other := range []float64{0.5, 900, 4e6} {
		x := 1.001 * other / (other + over)
		want := IncompleteBeta(other, under, x, 1-x)
		got, mirrored := IncompleteBeta(other, over, x, 1-x), 1-IncompleteBeta(over, other, 1-x, x)
		if math.Abs(got-want) > 1e-6 || math.Abs(mirrored-want) > 1e-6 {
			t.Errorf("with %v: got %v and %v, want %v", other, got, mirrored, want)
		}
	}
}
