package specs

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

var update = flag.Bool("update", false, "rewrite the golden messages")

type fataler interface {
	Helper()
	Fatalf(string, ...any)
}

func must(t fataler, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func equal(t fataler, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got %#v, want %#v", got, want)
	}
}

func refused(t *testing.T, err error, want string) {
	t.Helper()
	var specError *Error
	if !errors.As(err, &specError) || !strings.Contains(err.Error(), want) || len(err.Error()) > 20_000 {
		t.Errorf("want a short error with %q, got %.600v", want, err)
	}
}

func withValue(expression string) string {
	return "model \"m\" {\n latent \"chain\" \"z\" {\n x = " + expression + "\n }\n}\n"
}

func valueOf(source string, vars map[string]string) (any, error) {
	spec, err := Parse([]byte(source), "spec.hcl", vars)
	if err != nil {
		return nil, err
	}
	return spec.Models[0].Latents[0].Get("x").Value, nil
}

func number(x float64) Array    { return Array{Values: []float64{x}} }
func vector(x ...float64) Array { return Array{Shape: []int{len(x)}, Values: x} }

func TestGoldenMessages(t *testing.T) {
	t.Chdir("testdata/bad")
	paths, _ := filepath.Glob("*.hcl")
	for _, path := range paths {
		_, err := Load(path, nil)
		got := strings.ReplaceAll(fmt.Sprintln(err), "The system cannot find the file specified.", "no such file or directory")
		golden := strings.TrimSuffix(path, "hcl") + "txt"
		if *update {
			must(t, os.WriteFile(golden, []byte(got), 0o666))
		}
		if want, _ := os.ReadFile(golden); got != string(want) {
			t.Errorf("%s gives:\n%s", path, got)
		}
	}
}

var expressions = map[string]any{
	`-2.5e-3`:                           number(-0.0025),
	`[[1, 2], [3, 1 - 0.9]]`:            Array{Shape: []int{2, 2}, Values: []float64{1, 2, 3, 0.1}},
	`[]`:                                []string{},
	`[1, "b", true]`:                    []string{"1", "b", "true"},
	`{ a = ["x", 1], "b c" = 2 }`:       map[string][]string{"a": {"x", "1"}, "b c": {"2"}},
	`"e\u0301"`:                         "e\u0301",
	`"a${"b"}"`:                         "ab",
	`"${"b"}"`:                          "b",
	`"%{if true}b%{endif}"`:             "b",
	`"%{for i in [1, 2]}${i}%{endfor}"`: "12",
	`[for i in range(2) : "s${i}"]`:     []string{"s0", "s1"},
	`range(0, 0.3, 0.1)`:                vector(0, 0.1, 0.2),
	`range(3, 1)`:                       vector(3, 2),
	`concat([min(3, 2)], [max([1, 5]...), length([0])])`:             vector(2, 5, 1),
	`false && [][0] || 2 >= 1`:                                       true,
	`{ a = [4, 5] }.a[0 + 1]`:                                        number(5),
	`[for k, v in { a = 1, b = 2 } : k if v > 1]`:                    []string{"b"},
	`[for i in range(2) : [for j in range(2) : i == j ? 0.9 : 0.1]]`: Array{Shape: []int{2, 2}, Values: []float64{0.9, 0.1, 0.1, 0.9}},
}

func TestValues(t *testing.T) {
	for expression, want := range expressions {
		if got, err := valueOf(withValue(expression), nil); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s = %#v (%v), want %#v", expression, got, err, want)
		}
	}
}

func TestVariables(t *testing.T) {
	for _, c := range []struct {
		declaration, given string
		want               any
	}{
		{"default = 2", "3", number(3)},
		{"default = 2", ".5", number(0.5)},
		{"default = 2", `["a", "b"]`, []string{"a", "b"}},
		{`default = "a"`, "3", "3"},
		{"type = string", "[1]", "[1]"},
		{"type = list(number)", `[1, "2"]`, vector(1, 2)},
		{"", "2024-01-31", "2024-01-31"},
		{"", "true", true},
	} {
		got, err := valueOf(`variable "k" { `+c.declaration+" }\n"+withValue("var.k"), map[string]string{"k": c.given})
		must(t, err)
		equal(t, got, c.want)
	}
	source := "variable \"size\" { type = number }\n" + withValue("var.size")
	_, err := valueOf(source, map[string]string{"size": "big"})
	refused(t, err, "is not a number")
	_, err = valueOf(source, map[string]string{"size": "1", "sise": "2"})
	refused(t, err, `Did you mean "size"?`)
}

const sample = `# Two variants.
data {
  path    = ["a.csv", "-"]
  step    = 1
  missing = [-999]
}
fit {
  restarts = 3
  seed     = 18446744073709551615
}
model "hmm" {
  for_each = range(2, 4)
  fit { restarts = each.value }
  latent "chain" "z" {
    states = each.value
    fixed  = [transition[1][0]]
  }
  observed "x" {
    given = [latent.z.previous, latent.z]
    emission "gaussian" {}
  }
}
`

func TestDeclarations(t *testing.T) {
	spec, err := Parse([]byte(sample), filepath.Join("in", "spec.hcl"), nil)
	must(t, err)
	forgetSource(spec)
	equal(t, spec.Data, &Data{Paths: []string{filepath.Join("in", "a.csv"), "-"}, Step: "1", Missing: []string{"-999"}})
	equal(t, len(spec.Models), 2)
	for i, model := range spec.Models {
		equal(t, model, &Model{
			Name: fmt.Sprintf("hmm[%d]", i+2),
			Fit:  Fit{Restarts: new(i + 2), Seed: new(uint64(1<<64 - 1))},
			Latents: []*Latent{{Kind: "chain", Name: "z", Body: Body{
				Attributes: []*Attribute{{Name: "states", Value: number(float64(i + 2))}},
				Fixed:      []Fixed{{Name: "transition", Index: []int{1, 0}}},
			}}},
			Observed: []*Observed{{Name: "x", Given: []Parent{{Latent: "z", Previous: true}, {Latent: "z"}}, Emission: &Emission{Family: "gaussian"}}},
		})
	}
}

func TestVariantNames(t *testing.T) {
	for forEach, want := range map[string]string{
		`["full", "diag"]`:       "hmm[full] hmm[diag] ",
		`{ small = 2, big = 9 }`: "hmm[small] hmm[big] ",
		`[[1, 2], [3, 4]]`:       "hmm[0] hmm[1] ",
	} {
		spec, err := Parse([]byte(strings.NewReplacer("range(2, 4)", forEach, "restarts = each.value", "").Replace(sample)), "spec.hcl", nil)
		must(t, err)
		got := ""
		for _, model := range spec.Models {
			got += model.Name + " "
		}
		equal(t, got, want)
	}
}

func TestEncodings(t *testing.T) {
	want, err := Parse([]byte(sample), "spec.hcl", nil)
	must(t, err)
	windows := strings.ReplaceAll(sample, "\n", "\r\n")
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	must(t, err)
	for _, source := range []string{windows, "\uFEFF" + sample, wide, strings.ReplaceAll(sample, "\n", "\r")} {
		got, err := Parse([]byte(source), "spec.hcl", nil)
		must(t, err)
		equal(t, got.Models, want.Models)
	}
	_, err = valueOf(withValue("\"caf\xe9\""), nil)
	refused(t, err, "UTF-8")
}

func TestTidy(t *testing.T) {
	got, err := Tidy([]byte("fit {\r\nseed=1 # why\r\n}\r\n"), "spec.hcl")
	must(t, err)
	equal(t, string(got), "fit {\n  seed = 1 # why\n}\n")
	_, err = Tidy([]byte("fit {"), "spec.hcl")
	refused(t, err, "spec.hcl line 1")
}

func FuzzParse(f *testing.F) {
	f.Add(sample)
	f.Add("variable \"k\" {\n type = map(set(number))\n default = { a = [1] }\n}\n" + withValue("var.k"))
	for expression := range expressions {
		f.Add(withValue(expression))
	}
	f.Fuzz(func(t *testing.T, source string) {
		spec, err := Parse([]byte(source), "spec.hcl", nil)
		if err != nil {
			refused(t, err, "Error: ")
			return
		}
		saved, arrays, err := spec.Source(".")
		must(t, err)
		if len(arrays) == 0 {
			again, err := Parse(saved, "spec.hcl", nil)
			must(t, err)
			equal(t, forgetSource(again).Models, forgetSource(spec).Models)
		}
	})
}
