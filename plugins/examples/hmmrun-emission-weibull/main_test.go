package main

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/hmmrun/hmmrun/plugins/check"
)

func TestFamily(t *testing.T) {
	if report := check.Family(weibull, nil); report.Failed() {
		t.Errorf("\n%v", report)
	}
}

func TestDensityIsTheTextbookOne(t *testing.T) {
	for _, x := range []float64{0.01, 2, 9} {
		got, want := weibull.LogDensity(x, []float64{1.7, 3}), distuv.Weibull{K: 1.7, Lambda: 3}.LogProb(x)
		if math.Abs(got-want) > 1e-12 {
			t.Errorf("at %v: got %v, want %v", x, got, want)
		}
	}
}
