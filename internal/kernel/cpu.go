package kernel

import (
	"os"
	"runtime"
	"slices"

	"golang.org/x/sys/cpu"
)

//go:generate go run -C gen . -out ../kernels_amd64.s

type instructionSet uint8

const (
	plain instructionSet = iota
	avx2
	avx512
)

var setNames = []string{plain: "go", avx2: "avx2", avx512: "avx512"}

// active is read by the assembly on every call.
var active = choose(supported(), os.Getenv("HMMRUN_KERNELS"))

// Set names the instruction set in use: "avx512", "avx2" or "go". It is the best that the
// processor has, unless the environment variable HMMRUN_KERNELS names a lower one.
func Set() string { return setNames[active] }

func supported() instructionSet {
	switch x86 := &cpu.X86; {
	case runtime.GOARCH != "amd64" || !x86.HasAVX2 || !x86.HasFMA:
		return plain
	case x86.HasAVX512F && x86.HasAVX512DQ && x86.HasAVX512VL:
		return avx512
	}
	return avx2
}

func choose(best instructionSet, wanted string) instructionSet {
	if i := slices.Index(setNames, wanted); i >= 0 {
		return min(best, instructionSet(i))
	}
	return best
}

// peakGo repeats a round of arithmetic that touches no memory, and returns the operations in one.
// Benchmarks measure the other kernels against it.
func peakGo(rounds int) int {
	a, b, c, d, e, f, g, h := 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0
	x := 1 / float64(rounds+1)
	for range rounds {
		a, b, c, d, e, f, g, h = a*x+x, b*x+x, c*x+x, d*x+x, e*x+x, f*x+x, g*x+x, h*x+x
	}
	runtime.KeepAlive(a+b+c+d+e+f+g+h > 0)
	return 16
}
