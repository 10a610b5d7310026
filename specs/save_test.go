package specs

import (
	"flag"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line, parsed later, wins
	m.Run()
}

// forgetSource clears all that tells where a spec came from.
func forgetSource(s *Spec) *Spec {
	s.Path, s.Files, s.Arrays = "", nil, nil
	if s.Data != nil {
		s.Data.Range = hcl.Range{}
	}
	var forget func([]Parent, *Body, *Emission)
	forget = func(given []Parent, body *Body, emission *Emission) {
		body.Range = hcl.Range{}
		for i := range given {
			given[i].Range = hcl.Range{}
		}
		for i := range body.Fixed {
			body.Fixed[i].Range = hcl.Range{}
		}
		for _, a := range body.Attributes {
			a.Range, a.NameRange = hcl.Range{}, hcl.Range{}
		}
		if emission != nil {
			forget(nil, &emission.Body, nil)
		}
	}
	for _, model := range s.Models {
		model.Range = hcl.Range{}
		for _, latent := range model.Latents {
			forget(latent.Given, &latent.Body, latent.Duration)
		}
		for _, observed := range model.Observed {
			forget(observed.Given, &observed.Body, observed.Emission)
		}
	}
	return s
}

var (
	texts   = rapid.OneOf(rapid.String(), rapid.StringOf(rapid.RuneFrom([]rune("$%{}~\"\\\n\r\x00 e\u0301"))))
	numbers = rapid.Float64Range(-math.MaxFloat64, math.MaxFloat64)
	arrays  = rapid.Custom(func(t *rapid.T) Array {
		array, count := Array{}, 1
		for _, n := range rapid.SliceOfN(rapid.IntRange(1, 3), 0, 3).Draw(t, "shape") {
			array.Shape, count = append(array.Shape, n), count*n
		}
		array.Values = rapid.SliceOfN(numbers, count, count).Draw(t, "values")
		return array
	})
	values = rapid.OneOf(arrays.AsAny(), texts.AsAny(), rapid.Bool().AsAny(), rapid.SliceOf(texts).AsAny(), rapid.MapOf(texts, rapid.SliceOf(texts)).AsAny())
	bodies = rapid.Custom(func(t *rapid.T) (body Body) {
		for i, value := range rapid.SliceOfN(values, 0, 3).Draw(t, "values") {
			body.Attributes = append(body.Attributes, &Attribute{Name: fmt.Sprint("a", i*9), Value: value})
		}
		if rapid.Bool().Draw(t, "fixed") {
			body.Fixed = []Fixed{{Name: "a0"}, {Name: "a9", Index: []int{1, 0}}}
		}
		return body
	})
)

func TestRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		latent := "z" + texts.Draw(t, "latent")
		spec := &Spec{
			Data: &Data{Paths: []string{"-", "a.csv"}, Time: texts.Draw(t, "time"), Missing: rapid.SliceOf(texts).Draw(t, "missing")},
			Models: []*Model{{
				Name:    "hmm[" + texts.Draw(t, "variant") + "]",
				Fit:     Fit{Seed: rapid.Ptr(rapid.Uint64(), true).Draw(t, "seed"), Tolerance: rapid.Ptr(rapid.Float64Range(0, 1), true).Draw(t, "tolerance")},
				Latents: []*Latent{{Kind: "chain", Name: latent, Body: bodies.Draw(t, "latent"), Duration: &Emission{Family: "poisson"}}},
				Observed: []*Observed{{
					Name: "x", Given: []Parent{{Latent: latent, Previous: true}, {Latent: latent}},
					Emission: &Emission{Family: "gaussian", Body: bodies.Draw(t, "emission")},
				}},
				Result: &Result{LogLikelihood: numbers.Draw(t, "score"), Observations: 9, Iterations: 2, Converged: true, Trace: []float64{-2, -1}},
			}},
		}
		source, _, err := spec.Source(".")
		must(t, err)
		loaded, err := Parse(source, "spec.hcl", nil)
		must(t, err)
		again, _, err := loaded.Source(".")
		must(t, err)
		equal(t, string(again), string(source))
		equal(t, forgetSource(loaded), spec)
		tidy, err := Tidy(source, "spec.hcl")
		must(t, err)
		equal(t, string(tidy), string(source))
	})
}

func holding(values ...any) *Spec {
	latent := &Latent{Kind: "chain", Name: "z"}
	for i, value := range values {
		latent.Attributes = append(latent.Attributes, &Attribute{Name: fmt.Sprint("a", i), Value: value})
	}
	return &Spec{Models: []*Model{{Name: "m", Latents: []*Latent{latent}}}}
}

func TestLargeArraysGoToFiles(t *testing.T) {
	table := func(rows int) Array {
		array := Array{Shape: []int{rows, 10, 10}, Values: make([]float64, rows*100)}
		for i := range array.Values {
			array.Values[i] = -1 / float64(i+3)
		}
		return array
	}
	var many []any
	for range 30 {
		many = append(many, table(100))
	}
	for _, spec := range []*Spec{holding(table(100), table(101)), holding(many...)} {
		path := filepath.Join(t.TempDir(), "out.hcl")
		must(t, spec.Save(path))
		loaded, err := Load(path, nil)
		must(t, err)
		equal(t, len(loaded.Arrays), 1)
		equal(t, forgetSource(loaded), spec)
	}
}

func TestSaveRefusesNaN(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out.hcl")
	if err := holding(number(math.NaN())).Save(path); err == nil || exists(path) {
		t.Errorf("got %v", err)
	}
}

func TestDataPathsFollowTheFile(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.MkdirAll("runs[1]/deep/er", 0o777))
	must(t, os.WriteFile("runs[1]/a.csv", nil, 0o666))
	data, err := os.Stat("runs[1]/a.csv")
	must(t, err)
	folders := []string{".", "runs[1]", "runs[1]/deep", t.TempDir()}
	if os.Symlink("runs[1]/deep/er", "link") == nil {
		folders = append(folders, "link")
	}
	spec, err := Parse([]byte(`data { path = ["a.csv", "*.csv"] }`+"\n"+withValue("1")), "runs[1]/spec.hcl", nil)
	must(t, err)
	for _, folder := range folders {
		must(t, spec.Save(filepath.Join(folder, "out.hcl")))
		loaded, err := Load(filepath.Join(folder, "out.hcl"), nil)
		must(t, err)
		matches, _ := filepath.Glob(loaded.Data.Paths[1])
		equal(t, len(matches), 1)
		for _, path := range []string{loaded.Data.Paths[0], matches[0]} {
			found, err := os.Stat(path)
			must(t, err)
			equal(t, os.SameFile(found, data), true)
		}
	}
}
