package main

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/hmmrun/hmmrun/plugins/check"
)

func TestFamily(t *testing.T) {
	for _, result := range check.Family(zip, nil) {
		if result.Verdict != check.Passed {
			t.Error(result)
		}
	}
}

func TestMaximizeInvertsTheExpectedStatistics(t *testing.T) {
	for _, want := range [][]float64{{0.3, 2}, {0.9, 0.05}, {0.01, 400}, {0, 3}} {
		mean, _ := zip.Moments(want)
		got := make([]float64, 2)
		maximize(got, []float64{mean, math.Exp(logDensity(0, want))})
		if !floats.EqualApprox(got, want, 1e-8) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestMaximizeAtTheEdges(t *testing.T) {
	for _, means := range [][]float64{{0, 1}, {0.5, 0.5}, {4, 0}} { // all zeros, only 0 and 1, no zeros
		p := make([]float64, 2)
		if maximize(p, means); p[0] != 0 || p[1] <= 0 || math.Abs(p[1]-means[0]) > 1e-9 {
			t.Errorf("%v gave %v", means, p)
		}
	}
}
