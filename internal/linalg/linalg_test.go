package linalg

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

func TestAgreesWithGonum(t *testing.T) {
	a := []float64{4, 1, -1, 1, 3, 0.5, -1, 0.5, 2}
	var want mat.Dense
	if err := want.Inverse(mat.NewDense(3, 3, a)); err != nil {
		t.Fatal(err)
	}
	l, w, inverse, x := slices.Clone(a), make([]float64, 9), make([]float64, 9), []float64{0, 1, 0}
	if !Cholesky(l, 3, 0) {
		t.Fatal("a positive definite matrix was refused")
	}
	InvertLower(w, l, 3)
	Gram(inverse, w, 3)
	Solve(l, x)
	if !floats.EqualApprox(inverse, want.RawMatrix().Data, 1e-14) || !floats.EqualApprox(x, want.RawRowView(1), 1e-14) {
		t.Errorf("the inverse is %v and its middle row %v, want %v", inverse, x, want.RawMatrix().Data)
	}
	if got := LogDet(l, 3); math.Abs(got+math.Log(mat.Det(&want))) > 1e-14 {
		t.Errorf("the log-determinant is %v", got)
	}
}

func TestDropsARepeatedVariable(t *testing.T) {
	l, x := []float64{1, 2, 0, 2, 4, 0, 0, 0, 4}, []float64{3, 6, 8}
	if Cholesky(l, 3, 1e-12) {
		t.Error("a singular matrix passed as positive definite")
	}
	if Solve(l, x); !slices.Equal(x, []float64{3, 0, 2}) {
		t.Errorf("the solution is %v", x)
	}
}
