//go:build unix

// These tests cover the example and the Python module that it stands on.
package example_test

import (
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/hmmrun/hmmrun/emissions"
	"github.com/hmmrun/hmmrun/internal/kernel"
	"github.com/hmmrun/hmmrun/plugins"
	"github.com/hmmrun/hmmrun/plugins/check"
)

// python returns an interpreter with the libraries, puts it first on the PATH and lets it find the module.
func python(t *testing.T) string {
	for _, name := range []string{"python3", "/usr/bin/python3"} {
		if path, err := exec.LookPath(name); err == nil && exec.Command(path, "-c", "import grpc, google.protobuf, numpy").Run() == nil {
			module, err := filepath.Abs("../../python")
			if err != nil {
				t.Fatal(err)
			}
			t.Setenv("PATH", filepath.Dir(path)+":"+os.Getenv("PATH"))
			t.Setenv("PYTHONPATH", module)
			t.Setenv("PYTHONDONTWRITEBYTECODE", "1")
			return path
		}
	}
	t.Skip("no python3 has grpcio, protobuf and numpy")
	return ""
}

func open(t *testing.T, path string) []emissions.Family {
	registry := plugins.NewRegistry(plugins.Options{})
	t.Cleanup(registry.Close)
	families, err := registry.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	return families
}

// script starts a plugin that serves these distributions.
func script(t *testing.T, interpreter, distributions string) []emissions.Family {
	path := filepath.Join(t.TempDir(), "plugin")
	text := fmt.Sprintf("#!%s\nimport numpy as np\nfrom hmmrun_plugin import Distribution, serve\nserve(%s)\n", interpreter, distributions)
	if err := os.WriteFile(path, []byte(text), 0o755); err != nil {
		t.Fatal(err)
	}
	return open(t, path)
}

func configure(t *testing.T, family emissions.Family, states int) emissions.Emission {
	emission, err := family.Configure(emissions.Setup{States: states, Columns: []emissions.Column{{Name: "x", Center: 1, Scale: 1, Resolution: 0.01}}})
	if err != nil {
		t.Fatal(err)
	}
	return emission
}

func block(values ...float64) emissions.Block {
	return emissions.Block{Matrix: kernel.Dense(values, 1, len(values))}
}

func TestExample(t *testing.T) {
	python(t)
	family := open(t, "hmmrun-emission-inverse_gaussian")[0]
	if report := check.Family(family, nil); report.Failed() || strings.Count(report.String(), "skip") != 1 {
		t.Errorf("\n%v", report)
	}

	// The maximum has a closed form: the mean, and 1/mean(1/x - 1/mean).
	emission, params := configure(t, family, 1), make([]float64, 2)
	err := emission.Start(params, nil, block(1, 2, 6), block(1, 1, 1).Matrix, 0)
	if err != nil || math.Abs(params[0]-3) > 0.01 || math.Abs(params[1]-4.5) > 0.01 {
		t.Errorf("started at %v, %v", params, err)
	}
	if cell, _ := errors.AsType[*emissions.CellError](emission.Check(block(1, math.NaN(), 0))); cell == nil || cell.Row != 2 {
		t.Errorf("zero was refused as %v", cell)
	}
}

const logistic = `Distribution("logistic", "reals", {"locations": "location", "scales": "positive"},
	lambda x, m, s: -abs(x - m) / s - 2 * np.log1p(np.exp(-abs(x - m) / s)) - np.log(s))`

func TestOtherSupportsAndConstraints(t *testing.T) {
	for _, family := range script(t, python(t), logistic+`,
		Distribution("geometric", "counts", {"p": "probability"}, lambda x, p: np.log(p) + x * np.log1p(-p),
			cdf=lambda x, p: 1 - (1 - p) ** (x + 1))`) {
		if report := check.Family(family, nil); report.Failed() {
			t.Errorf("%s\n%v", family.Describe().Name, report)
		}
	}
}

// The built-in families that have these densities give the values to expect.
func TestRegressionAgreesWithBuiltInFamilies(t *testing.T) {
	families := script(t, python(t), `
		Distribution("lognormal", "positives", {"log_means": "real", "log_sds": "positive"}, regressed="log_means",
			log_density=lambda x, m, s: -((np.log(x) - m) / s) ** 2 / 2 - np.log(x * s * np.sqrt(2 * np.pi))),
		Distribution("poisson", "counts", {"rates": "positive"}, regressed="rates",
			log_density=lambda x, r: x * np.log(r) - r - np.cumsum(np.log(np.maximum(np.arange(99), 1)))[x.astype(int)]),
		Distribution("binomial", "counts", {"probabilities": "probability"}, regressed="probabilities",
			log_density=lambda x, p: x * np.log(p) + (1 - x) * np.log1p(-p))`)
	builtin, nan := emissions.Builtin(), math.NaN()
	years, loads := []float64{2001, 2002, 2003, 2004, 2005, 2006, 2007, 2008, 2009, 2010}, []float64{1, -1, 0, 2, nan, -2, 1, 0, 1, -1}
	for i, x := range [][]float64{{2, 1, 3, 6, 4, nan, 5, 3, 9, 4}, {2, 1, 3, 6, 4, nan, 5, 3, 9, 4}, {0, 1, 1, 0, 1, nan, 1, 0, 1, 0}} {
		name := families[i].Describe().Name
		twin := slices.IndexFunc(builtin, func(f emissions.Family) bool { return f.Describe().Name == name })
		setup := emissions.Setup{
			States: 1, Columns: []emissions.Column{{Name: "x", Center: 3, Scale: 2, Resolution: 0.01}},
			Regressors: []emissions.Column{{Name: "year", Center: 2005, Scale: 3}, {Name: "load", Scale: 1}},
			Numbers:    map[string]float64{"trials": 1},
		}
		rows := emissions.Block{Matrix: kernel.Dense(slices.Concat(x, years, loads), 3, len(x)), Gaps: true}
		if name == "binomial" { // whose chance in year zero cannot be stored
			if _, err := climb(families[i], setup, rows, false); err == nil || !strings.Contains(err.Error(), "subtract about 2005") {
				t.Errorf("years gave %v", err)
			}
			floats.AddConst(-2000, rows.Row(1))
			setup.Regressors[0].Center = 5
		}
		for _, holdFirst := range []bool{false, true} {
			got, err := climb(families[i], setup, rows, holdFirst)
			want, failure := climb(builtin[twin], setup, rows, holdFirst)
			if err = errors.Join(err, failure); err != nil || !floats.EqualApprox(got, want, 1e-3) {
				t.Errorf("%s, holding the first parameter %v: got %v, want %v; %v", name, holdFirst, got, want, err)
			}
		}
	}
}

// climb fits one state, and returns each row's log-likelihood.
func climb(family emissions.Family, setup emissions.Setup, rows emissions.Block, holdFirst bool) ([]float64, error) {
	emission, err := family.Configure(setup)
	if err != nil {
		return nil, err
	}
	size := len(emission.Layout().Parameters) - 1 + len(setup.Regressors)
	params, held, logs := make([]float64, size), make([]bool, size), kernel.NewMatrix(1, rows.Cols)
	params[0], held[0] = 0.5, holdFirst
	weights := block(slices.Repeat([]float64{1}, rows.Cols)...).Matrix
	err = emission.Start(params, held, rows, weights, 0)
	for range 30 {
		density, failure := emission.At(params)
		if err = errors.Join(err, failure); err != nil {
			return nil, err
		}
		stats := make([]float64, emission.Layout().Statistics)
		params = slices.Clone(params)
		err = errors.Join(density.LogLikelihood(logs, rows), density.Accumulate(stats, rows, weights), density.Maximize(params, held, stats))
	}
	if holdFirst && params[0] != 0.5 {
		return nil, fmt.Errorf("a held parameter moved to %v", params[0])
	}
	return logs.Row(0), err
}

func TestStateOnOneValueStopsAtTheFloor(t *testing.T) {
	emission, params := configure(t, script(t, python(t), logistic)[0], 1), make([]float64, 2)
	if err := emission.Start(params, nil, block(2.5, 2.5, 2.5), block(1, 1, 1).Matrix, 0); err != nil {
		t.Fatal(err)
	}
	density, err := emission.At(params)
	if err != nil {
		t.Fatal(err)
	}
	if collapsed, _ := density.Collapsed(); !collapsed[0] || params[1] < 1e-4 {
		t.Errorf("at %v, collapsed is %v", params, collapsed)
	}
}

func TestFaults(t *testing.T) {
	interpreter := python(t)
	for body, want := range map[string]string{
		"x[1:]":      "log_density returned the wrong length: shape (2,) for 3 values",
		"1 // 0":     "ZeroDivisionError",
		"np.log(-x)": "returned NaN as the log-density of [1]",
		"print(x) or __import__('time').sleep(5)": "to standard output",
	} {
		family := script(t, interpreter, `Distribution("f", "counts", {"p": "real"}, lambda x, p: `+body+`)`)[0]
		density, err := configure(t, family, 1).At([]float64{1})
		if err == nil {
			err = density.LogLikelihood(kernel.NewMatrix(1, 3), block(1, 2, 3))
		}
		if t.Log(err); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: want %q", body, want)
		}
	}
}
