// Command gen writes the assembly of package kernel, for AVX2 and AVX-512 from the same code.
//
// A kernel called name becomes nameAVX2, nameAVX512, and a name that jumps to one of those or to
// the hand-written nameGo. Kernels trust the shapes that their wrappers have checked; those that
// read indices check them, and return whether all were in range.
package main

import (
	"flag"
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"log"
	"os"
	"regexp"

	"github.com/mmcloughlin/avo/attr"
	x86 "github.com/mmcloughlin/avo/build"
)

type kernel struct {
	name, signature string
	emit            func(isa)
}

var kernels = []kernel{
	{"matMul", "(dst, a, b *Matrix)", sumProduct.dense},
	{"maxPlus", "(dst, a, b *Matrix)", maxPlus},
	{"sparseMul", "(dst *Matrix, a *Sparse, b *Matrix) bool", sumProduct.sparse},
	{"sparseMaxPlus", "(dst *Matrix, a *Sparse, b *Matrix) bool", maxSum.sparse},
	{"triangularNorm", "(dst []float64, a, b *Matrix, constant float64)", triangularNorm},
	{"diagonalNorm", "(dst []float64, x *Matrix, centers, scales []float64, constant float64)", diagonalNorm},
	{"addOuter", "(dst, a, b *Matrix, band int)", addOuter},
	{"addMoments", "(first, second []float64, x *Matrix, centers, weights []float64)", addMoments},
	{"expShifted", "(m *Matrix, shifts []float64)", expShifted},
	{"normalize", "(m *Matrix, sums []float64)", normalize},
	{"absorb", "(m, likelihood *Matrix, sums []float64)", absorb},
	{"smooth", "(m, evidence, filtered, likelihood *Matrix, sums []float64)", smooth},
	{"absorbMax", "(m, logLikelihood *Matrix, shifts []float64)", absorbMax},
	{"argMax", "(best []int, values []float64, m *Matrix)", argMax},
	{"backtrack", "(states []int, a, b *Matrix) bool", backtrack},
	{"gather", "(dst *Matrix, src []float64, offsets []int) bool", gather},
	{"scatterAdd", "(dst []float64, src *Matrix, offsets []int) bool", scatterAdd},
	{"exp", "(dst, x []float64)", exp},
	{"log", "(dst, x []float64)", logarithm},
	{"sum", "(x []float64) float64", sum},
	{"dot", "(x, y []float64) float64", dot},
	{"addScaled", "(dst []float64, a float64, x []float64)", addScaled},
	{"affine", "(dst []float64, a float64, x []float64, b float64)", affine},
	{"mul", "(dst, x, y []float64)", mul},
	{"peak", "(rounds int) int", peak},
}

// target holds the types and constants that the assembly shares with package kernel.
var target = loadTarget("../matrix.go", "../limits.go")

func main() {
	for _, k := range kernels {
		for _, set := range []isa{avx2, avx512} {
			x86.Function(k.name + set.name)
			x86.Attributes(attr.NOSPLIT)
			x86.SignatureExpr(k.spelledOut())
			k.emit(set)
			leave()
		}
	}
	x86.Generate()
	checkRegisters(flag.Lookup("out").Value.String())
	writeDispatch()
}

// spelledOut is the signature with package kernel's types replaced by their definitions.
// avo could load the package itself, but only while it compiles, which needs this program's output.
func (k kernel) spelledOut() string {
	return "func" + regexp.MustCompile(`\b[A-Z]\w+`).ReplaceAllStringFunc(k.signature, func(name string) string {
		return target.Scope().Lookup(name).Type().Underlying().String()
	})
}

func loadTarget(paths ...string) *types.Package {
	positions := token.NewFileSet()
	var files []*ast.File
	for _, path := range paths {
		files = append(files, must(parser.ParseFile(positions, path, nil, 0)))
	}
	config := types.Config{Importer: importer.Default()}
	return must(config.Check("kernel", positions, files, nil))
}

// checkRegisters fails if AVX2 code has more than 16 vectors live: avo would hand it the
// registers that only AVX-512 has, and on such a machine the tests would still pass.
func checkRegisters(path string) {
	functions := regexp.MustCompile(`(?s)TEXT ·(\w+AVX2)\(.*?(// func|$)`)
	upper := regexp.MustCompile(`\b([XY](1[6-9]|[23]\d)|[ZK]\d+)\b`)
	for _, match := range functions.FindAllSubmatch(must(os.ReadFile(path)), -1) {
		if register := upper.Find(match[0]); register != nil {
			log.Fatalf("%s uses %s", match[1], register)
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(fmt.Errorf("generating kernels: %w", err))
	}
	return value
}
