package plugins_test

import (
	"fmt"
	"math"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/hmmrun/hmmrun/emissions"
	"github.com/hmmrun/hmmrun/internal/kernel"
	"github.com/hmmrun/hmmrun/plugins"
)

// The test binary plays every child process. Run as hmmrun-emission-NAME it is a plugin with
// the fault NAME; with the argument "serve" it serves the built-ins; with "host" it is a host.
func TestMain(m *testing.M) {
	name, isPlugin := strings.CutPrefix(strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe"), "hmmrun-emission-")
	switch {
	case isPlugin:
		playPlugin(name)
	case len(os.Args) == 2 && os.Args[1] == "serve":
		plugins.Serve(emissions.Builtin()...)
	case len(os.Args) == 4 && os.Args[1] == "host":
		playHost(os.Args[2], os.Args[3])
	default:
		os.Exit(m.Run())
	}
}

func playPlugin(name string) {
	fmt.Fprintln(os.Stderr, "warming up")
	switch name {
	case "dies_early":
		os.Exit(3)
	case "never_starts":
		time.Sleep(time.Hour)
	case "greets":
		fmt.Println("hello\nworld")
	case "version_two":
		fmt.Println("1|2|unix|/nowhere|grpc")
		time.Sleep(time.Hour)
	case "misnamed":
		name = "other"
	}
	plugins.Serve(toy{name: name})
}

// playHost makes a call for each line of its standard input.
func playHost(dir, name string) {
	family, err := plugins.NewRegistry(plugins.Options{Dirs: []string{dir}}).Family(name)
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	for word := ""; err == nil; {
		fmt.Println("ready", family.Describe().Summary)
		if _, err = fmt.Scanln(&word); err == nil {
			err = exercise(family)
		}
	}
	fmt.Println(err)
}

// toy scores x in state k as params[k]·x, and misbehaves as its name says.
type toy struct {
	name   string
	states int
	params []float64
}

func (t toy) Describe() emissions.Description {
	description := emissions.Description{Name: t.name, Summary: fmt.Sprint(os.Getpid())}
	if t.name == "bad_description" {
		description.Attributes = []emissions.Attribute{{Name: "size", Kind: "integer"}}
	}
	return description
}

func (t toy) Configure(setup emissions.Setup) (emissions.Emission, error) {
	if setup.Numbers["size"] < 0 {
		return nil, fmt.Errorf("wrapped: %w", &emissions.AttributeError{Attribute: "size", Reason: "is negative"})
	}
	t.states = setup.States
	return t, nil
}

func (t toy) Layout() emissions.Layout {
	parameter := emissions.Parameter{Name: "slopes", Constraint: emissions.Real}
	if t.name == "bad_layout" {
		parameter.Shape = []int{1 << 40, 1 << 40}
	}
	return emissions.Layout{Parameters: []emissions.Parameter{parameter}, Statistics: t.states}
}

func (toy) Check(rows emissions.Block) error {
	for j, x := range rows.Row(0) {
		if x < 0 {
			return &emissions.CellError{Row: j, Reason: "is negative"}
		}
	}
	return nil
}

func (toy) Start([]float64, []bool, emissions.Block, emissions.Matrix, uint64) error { return nil }

func (t toy) At(params []float64) (emissions.Density, error) {
	t.params = params
	return t, nil
}

func (t toy) LogLikelihood(dst emissions.Matrix, rows emissions.Block) error {
	switch t.name {
	case "exits":
		fmt.Fprintln(os.Stderr, "out of cheese")
		os.Exit(7)
	case "panics":
		panic("out of cheese")
	case "hangs":
		fmt.Fprintln(os.Stderr, "thinking")
		time.Sleep(time.Hour)
	case "prints":
		fmt.Println("x is", rows.At(0, 0))
		time.Sleep(time.Second)
	case "short":
		dst.Cols--
	}
	for k := range dst.Rows {
		kernel.Affine(dst.Row(k), t.params[k], rows.Row(0)[:dst.Cols], 0)
	}
	if wrong, ok := map[string]float64{"nan": math.NaN(), "infinite": math.Inf(1)}[t.name]; ok {
		dst.Set(1, 0, math.Inf(-1))
		dst.Set(1, 1, wrong)
	}
	return t.Check(rows)
}

func (t toy) Accumulate(stats []float64, _ emissions.Block, _ emissions.Matrix) error {
	if t.name == "nan_statistic" {
		stats[1] = math.NaN()
	}
	return nil
}

func (t toy) Maximize(next []float64, _ []bool, _ []float64) error {
	if t.name == "nan_step" {
		next[0] = math.NaN()
	}
	return nil
}

func (t toy) Collapsed() ([]bool, error) {
	if t.name == "few_flags" {
		t.states--
	}
	return make([]bool, t.states), nil
}

func (toy) Sample(emissions.Block, []int, uint64) error {
	return fmt.Errorf("no sampler: %w", emissions.ErrUnsupported)
}
func (toy) Moments(_, _ emissions.Matrix, _ emissions.Block) error { return emissions.ErrUnsupported }
func (toy) CDF(emissions.Matrix, emissions.Block) error            { return emissions.ErrUnsupported }

// install returns a folder with the test binary under each plugin's name.
func install(t testing.TB, names ...string) string {
	dir := t.TempDir()
	for _, name := range names {
		if runtime.GOOS == "windows" {
			name += ".exe"
		}
		ok(t, os.Symlink(must(os.Executable()), filepath.Join(dir, "hmmrun-emission-"+name)))
	}
	return dir
}

func open(t testing.TB, options plugins.Options) *plugins.Registry {
	registry := plugins.NewRegistry(options)
	t.Cleanup(registry.Close)
	return registry
}

func isolated(t testing.TB) *plugins.Registry {
	return open(t, plugins.Options{Isolate: []string{must(os.Executable()), "serve"}})
}

func setup(states, columns int) emissions.Setup {
	setup := emissions.Setup{States: states}
	for c := range columns {
		setup.Columns = append(setup.Columns, emissions.Column{Name: fmt.Sprint("x", c), Scale: 1})
	}
	return setup
}

func block(values ...float64) emissions.Block {
	return emissions.Block{Matrix: kernel.Dense(values, 1, len(values))}
}

// exercise takes a toy through one EM iteration.
func exercise(family emissions.Family) error {
	emission, err := family.Configure(setup(2, 1))
	if err != nil {
		return err
	}
	density, err := emission.At([]float64{1, 2})
	if err != nil {
		return err
	}
	rows, logs, stats := block(4, 5, 6), kernel.NewMatrix(2, 3), make([]float64, 2)
	if err := density.LogLikelihood(logs, rows); err != nil {
		return err
	}
	if err := density.Accumulate(stats, rows, logs); err != nil {
		return err
	}
	return density.Maximize([]float64{1, 2}, nil, stats)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func ok(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mentions(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("want an error with %q, got: %v", part, err)
		}
	}
	t.Log(err)
}
