package plugins_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"unsafe"

	"gonum.org/v1/gonum/floats"

	"github.com/hmmrun/hmmrun/emissions"
	"github.com/hmmrun/hmmrun/internal/kernel"
	"github.com/hmmrun/hmmrun/plugins"
)

type allocator interface {
	Allocate(n int) (data []float64, release func())
}

// sharedMatrix lies in shared memory where the emission has any, off the start of its block.
func sharedMatrix(t testing.TB, emission emissions.Emission, rows, cols int) emissions.Matrix {
	source, shares := emission.(allocator)
	if !shares {
		return kernel.NewMatrix(rows, cols)
	}
	data, release := source.Allocate(rows * (cols + 8))
	t.Cleanup(release)
	if uintptr(unsafe.Pointer(&data[0]))%64 != 0 {
		t.Fatal("the memory is not aligned")
	}
	return kernel.Dense(data, rows, cols+8).ColRange(8, cols+8)
}

func randomise(m emissions.Matrix, random *rand.Rand) emissions.Matrix {
	for i := range m.Rows {
		for j := range m.Cols {
			m.Set(i, j, random.Float64())
		}
	}
	return m
}

// everything calls each method of a diagonal Gaussian, and returns all that came back.
func everything(t *testing.T, emission emissions.Emission, states, columns, n int, matrix func(rows, cols int) emissions.Matrix) []float64 {
	random := rand.New(rand.NewPCG(1, 1))
	rows := emissions.Block{Matrix: randomise(matrix(columns, n), random), Gaps: true}
	rows.Set(0, n/2, math.NaN())
	weights, logs := randomise(matrix(states, n), random), matrix(states, n)
	means, variances, chances := matrix(states*columns, n), matrix(states*columns, n), matrix(states*columns, n)
	params, held := make([]float64, 2*states*columns), make([]bool, 2*states*columns)
	params[1], held[1] = 0.25, true
	stats := make([]float64, emission.Layout().Statistics)

	ok(t, emission.Check(rows))
	ok(t, emission.Start(params, held, rows, weights, 7))
	density, next := must(emission.At(params)), slices.Clone(params)
	ok(t, density.LogLikelihood(logs, rows))
	ok(t, density.LogLikelihood(logs.ColRange(0, 0), emissions.Block{Matrix: rows.ColRange(0, 0)}))
	ok(t, density.Accumulate(stats, rows, logsAsWeights(logs, matrix)))
	ok(t, density.Accumulate(stats, rows, weights))
	ok(t, density.Maximize(next, held, stats))
	drawn := make([]int, n)
	drawn[n-1] = states - 1
	ok(t, density.Sample(rows, drawn, 9))
	ok(t, density.Moments(means, variances, rows))
	ok(t, density.CDF(chances, rows))

	all := slices.Concat(params, next, []float64{float64(len(must(density.Collapsed())))})
	for _, m := range []emissions.Matrix{logs, rows.Matrix, means, variances, chances} {
		for i := range m.Rows {
			all = append(all, m.Row(i)...)
		}
	}
	return all
}

func logsAsWeights(logs emissions.Matrix, matrix func(rows, cols int) emissions.Matrix) emissions.Matrix {
	weights := matrix(logs.Rows, logs.Cols)
	for k := range logs.Rows {
		kernel.Exp(weights.Row(k), logs.Row(k))
	}
	return weights
}

func diagonal(registry *plugins.Registry, states, columns int) emissions.Emission {
	s := setup(states, columns)
	s.Texts = map[string]string{"covariance": "diag"}
	return must(must(registry.Family("gaussian")).Configure(s))
}

func TestIsolatedFamilyGivesTheSameResults(t *testing.T) {
	registry := isolated(t)
	for _, size := range [][3]int{{2, 1, 5}, {3, 2, 20011}, {40, 30, 50}} {
		states, columns, n := size[0], size[1], size[2]
		local, remote := diagonal(open(t, plugins.Options{}), states, columns), diagonal(registry, states, columns)
		if local.Layout().Remote || !remote.Layout().Remote {
			t.Error("only the isolated family is remote")
		}
		want := everything(t, local, states, columns, n, kernel.NewMatrix)
		shared := func(rows, cols int) emissions.Matrix { return sharedMatrix(t, remote, rows, cols) }
		for _, matrix := range []func(int, int) emissions.Matrix{kernel.NewMatrix, shared} {
			if got := everything(t, remote, states, columns, n, matrix); !floats.EqualApprox(got, want, 1e-10) {
				t.Errorf("%v: the results differ", size)
			}
		}
	}
	for _, family := range emissions.Builtin() {
		want := family.Describe()
		if got := must(registry.Family(want.Name)).Describe(); fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("%v became %v", want, got)
		}
	}
}

func toyEmission(t *testing.T, states int) (*plugins.Registry, emissions.Emission) {
	registry := open(t, plugins.Options{Dirs: []string{install(t, "idle")}})
	return registry, must(must(registry.Family("idle")).Configure(setup(states, 1)))
}

func TestTypedErrorsSurvive(t *testing.T) {
	registry, emission := toyEmission(t, 2)
	_, err := must(registry.Family("idle")).Configure(emissions.Setup{Numbers: map[string]float64{"size": -1}})
	if got, _ := errors.AsType[*emissions.AttributeError](err); got == nil || *got != (emissions.AttributeError{Attribute: "size", Reason: "is negative"}) {
		t.Errorf("Configure: %v", err)
	}
	rows, density := block(make([]float64, 50000)...), must(emission.At([]float64{1, 2}))
	rows.Set(0, 45678, -1)
	for _, err := range []error{emission.Check(rows), density.LogLikelihood(kernel.NewMatrix(2, rows.Cols), rows)} {
		if got, _ := errors.AsType[*emissions.CellError](err); got == nil || *got != (emissions.CellError{Row: 45678, Reason: "is negative"}) {
			t.Errorf("a cell: %#v", err)
		}
	}
	err = density.Sample(block(1), []int{0}, 1)
	if mentions(t, err, "no sampler"); !errors.Is(err, emissions.ErrUnsupported) {
		t.Errorf("Sample: %#v", err)
	}
}

// There are more densities than a plugin remembers, each too long to travel with every call.
func TestConcurrentCallsOnForgottenDensities(t *testing.T) {
	const states = 1100
	_, emission := toyEmission(t, states)
	densities := make([]emissions.Density, 300)
	for i := range densities {
		densities[i] = must(emission.At(slices.Repeat([]float64{float64(i)}, states)))
	}
	var callers sync.WaitGroup
	for caller := range 6 {
		callers.Go(func() {
			logs := kernel.NewMatrix(states, 1)
			for i, density := range densities {
				if err := density.LogLikelihood(logs, block(float64(caller))); err != nil || logs.At(states-1, 0) != float64(i*caller) {
					t.Errorf("%d × %d gave %v, %v", i, caller, logs.At(states-1, 0), err)
					return
				}
			}
		})
	}
	callers.Wait()
}

func TestMemoryGrowsAndOutlastsClose(t *testing.T) {
	registry, emission := toyEmission(t, 1)
	density := must(emission.At([]float64{3}))
	var kept []emissions.Matrix
	for _, n := range []int{10, 600_000, 1_200_000} {
		m := sharedMatrix(t, emission, 2, n)
		m.Set(0, n-1, 2)
		ok(t, density.LogLikelihood(m.RowRange(1, 2), emissions.Block{Matrix: m.RowRange(0, 1)}))
		kept = append(kept, m)
	}
	registry.Close()
	for _, m := range kept {
		if got := m.At(1, m.Cols-1); got != 6 {
			t.Errorf("got %v", got)
		}
	}
}

// BenchmarkBlock times the two calls that an E-step makes for each block, on every core.
func BenchmarkBlock(b *testing.B) {
	const states, columns = 8, 4
	for name, registry := range map[string]*plugins.Registry{"local": open(b, plugins.Options{}), "isolated": isolated(b)} {
		emission := diagonal(registry, states, columns)
		density := must(emission.At(slices.Repeat([]float64{1}, 2*states*columns)))
		for _, n := range []int{300, 1 << 16} {
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				b.RunParallel(func(pb *testing.PB) {
					random := rand.New(rand.NewPCG(1, 1))
					rows := emissions.Block{Matrix: randomise(sharedMatrix(b, emission, columns, n), random)}
					logs, weights := sharedMatrix(b, emission, states, n), randomise(sharedMatrix(b, emission, states, n), random)
					stats := make([]float64, emission.Layout().Statistics)
					for pb.Next() {
						if err := errors.Join(density.LogLikelihood(logs, rows), density.Accumulate(stats, rows, weights)); err != nil {
							b.Error(err)
						}
					}
				})
			})
		}
	}
}
