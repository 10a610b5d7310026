package graph

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/hmmrun/hmmrun/emissions"
	"github.com/hmmrun/hmmrun/specs"
)

var update = flag.Bool("update", false, "rewrite the golden messages")

type builtin struct{}

func (builtin) Family(name string) (emissions.Family, error) {
	for _, family := range emissions.Builtin() {
		if family.Describe().Name == name {
			return family, nil
		}
	}
	return nil, errors.New("there is no such family")
}

// Specs here are written on one line, with semicolons for line ends.

func chain(name, body string) string { return fmt.Sprintf(`latent "chain" %q {;%s;};`, name, body) }
func mixture(body string) string     { return `latent "mixture" "z" {;` + body + ";};" }

func node(name, body, family, attributes string) string {
	return fmt.Sprintf(`observed %q {;%s;emission %q {;%s;};};`, name, body, family, attributes)
}

const onZ = "given = [latent.z]"

var gaussianX = node("x", onZ, "gaussian", "")

// hmm is a chain under one Gaussian; emitting is a plain chain of two states under one node.
func hmm(body string) string { return chain("z", body) + gaussianX }

func emitting(body, family, attributes string) string {
	return chain("z", "states = 2") + node("x", onZ+";"+body, family, attributes)
}

func compileBlocks(t *testing.T, data, blocks string, schema Schema) (*Graph, error) {
	t.Helper()
	source := "data {;" + data + `;};model "m" {;` + blocks + "};"
	spec, err := specs.Parse([]byte(strings.ReplaceAll(source, ";", "\n")), "spec.hcl", nil)
	if err != nil {
		t.Fatal(err)
	}
	return Compile(spec, spec.Models[0], builtin{}, schema)
}

const (
	sticky    = "states = 2;transition = [[0.9, 0.1], [0.2, 0.8]];"
	twoTables = `states = 2;inputs = ["a"];input_symbols = { a = ["p", "q"] };terminal = "learn";` +
		"transition = [[[0.8, 0.1], [0.1, 0.8]], [[0.5, 0.2], [0.2, 0.5]]];"
)

var mistakes = [][2]string{
	{"no states", hmm("")},
	{"half a state", hmm("states = 2.5")},
	{"too many states", hmm("states = 5000")},
	{"a state twice", hmm(`states = ["a", "a"]`)},
	{"an empty name", hmm(`states = ["", "a"]`)},
	{"a misspelt attribute", hmm("states = 2;transitions = 1")},
	{"a misspelt choice", hmm(`states = 2;topology = "leftright"`)},
	{"negative smoothing", hmm("states = 2;smoothing = -1")},
	{"a transition in a mixture", mixture(sticky) + gaussianX},
	{"a duration in a mixture", mixture(`states = 2;duration "poisson" {}`) + gaussianX},

	{"a short row", hmm("states = 2;initial = [1]")},
	{"a wrong sum", hmm("states = 2;transition = [[0.9, 0.1], [0.3, 0.8]]")},
	{"a negative chance", hmm("states = 2;initial = [1.5, -0.5]")},
	{"text for numbers", emitting("", "gaussian", `means = "low"`)},
	{"a zero variance", emitting("", "gaussian", `covariance = "diag";variances = [1, 0]`)},
	{"a negative rate", emitting("", "poisson", "rates = [1, -1]")},
	{"an asymmetric covariance", emitting(`columns = ["a", "b"]`, "gaussian", `covariance = "tied";covariances = [[1, 0.5], [0, 1]]`)},
	{"an indefinite covariance", emitting(`columns = ["a", "b"]`, "gaussian", `covariance = "tied";covariances = [[1, 2], [2, 1]]`)},
	{"variances of a full Gaussian", emitting("", "gaussian", "variances = [1, 1]")},
	{"probabilities with no symbols", emitting("", "multinomial", "probabilities = [[1, 0], [0, 1]]")},
	{"a table with no states", hmm(`labels = "tag";initial = [1, 0]`)},
	{"an unknown family", emitting("", "gauss", "")},
	{"no trials", emitting("", "binomial", "")},
	{"lags of symbols", emitting("lags = 1", "multinomial", "")},

	{"fixed: misspelt", hmm(sticky + "fixed = [transitoin]")},
	{"fixed: unwritten", hmm(sticky + "fixed = [initial]")},
	{"fixed: out of range", hmm(sticky + "fixed = [transition[2]]")},

	{"terminal: beyond 1", hmm("states = 2;terminal = [0, 2]")},
	{"terminal: a wrong sum", hmm(sticky + "terminal = [0, 0.1]")},
	{"terminal: all zero", hmm("states = 2;terminal = [0, 0]")},
	{"terminal: nothing left over", hmm(`states = 3;terminal = "learn";transition = [for i in range(3) : [0.7, 0.2, 0.1]];fixed = [transition]`)},
	{"terminal: tables that disagree", hmm(twoTables + "fixed = [transition]")},
	{"terminal: a last stay", hmm(`states = 2;topology = "left_right";terminal = [0, 0.2];duration "poisson" {}`)},

	{"stationary: with terminal", hmm(`states = 2;initial = "stationary";terminal = "learn"`)},
	{"stationary: two closed classes", hmm(`states = 3;initial = "stationary";transition = [[0.4, 0.3, 0.3], [0, 1, 0], [0, 0, 1]]`)},
	{"left_right: a move back", hmm(sticky + `topology = "left_right"`)},
	{"left_right: a late start", hmm(`states = 2;initial = [0.5, 0.5];topology = "left_right"`)},
	{"duration: a diagonal", hmm(sticky + `duration "poisson" {}`)},
	{"duration: one state", hmm(`states = 1;duration "poisson" {}`)},
	{"duration: no counts", hmm(`states = 2;duration "gaussian" {}`)},
	{"duration: inputs", hmm(`states = 2;inputs = ["u"];duration "poisson" {}`)},

	{"inputs: unlisted symbols", hmm(`states = 2;inputs = ["a"];transition = [[[1, 0], [0, 1]], [[0, 1], [1, 0]]]`)},
	{"inputs: symbols of no input", hmm(`states = 2;inputs = ["action"];input_symbols = { acton = ["p"] }`)},
	{"inputs: a wrong center", hmm(`states = 2;inputs = ["u"];center = [1, 2]`)},
	{"inputs: its own column", emitting(`inputs = ["x"]`, "gaussian", "")},
	{"inputs: its own effect", hmm(`states = 2;inputs = ["x"]`)},
	{"inputs: each other", emitting(`inputs = ["y"]`, "gaussian", "") + node("y", onZ+`;inputs = ["x"]`, "gaussian", "")},

	{"nothing observed", chain("z", "states = 2")},
	{"no given", chain("z", "states = 2") + node("x", "", "gaussian", "")},
	{"a column twice", hmm("states = 2") + node("y", onZ+`;columns = ["x"]`, "poisson", "")},
	{"its own parent", hmm("states = 2;given = [latent.z.previous]")},
	{"a mixture's past", mixture("states = 2") + node("x", "given = [latent.z.previous]", "gaussian", "")},
	{"no plan: a circle", hmm("states = 2;given = [latent.y]") + chain("y", "states = 2;"+onZ)},
	{"no plan: Mealy with a duration", chain("z", `states = 2;duration "poisson" {}`) + node("x", "given = [latent.z.previous, latent.z]", "gaussian", "")},
	{"too large: parents", chain("z", "states = 300") + chain("y", "states = 300") + node("x", "given = [latent.z, latent.y]", "gaussian", "")},
	{"too large: joint states", hmm("states = 300") + chain("y", "states = 300") + node("w", "given = [latent.y]", "gaussian", "")},
	{"too large: parameters", hmm("states = 400;given = [latent.y]") + chain("y", "states = 400")},
	{"too large: inputs", hmm(`states = 300;inputs = ["u"]`)},
}

func TestDiagnostics(t *testing.T) {
	const golden = "testdata/diagnostics.txt"
	var got strings.Builder
	for _, mistake := range mistakes {
		_, err := compileBlocks(t, "", mistake[1], nil)
		if err == nil {
			t.Fatalf("%s: no error", mistake[0])
		}
		fmt.Fprintf(&got, "# %s\n%s\n\n", mistake[0], strings.ReplaceAll(err.Error(), "\n\n", "\n"))
	}
	if *update {
		if err := os.WriteFile(golden, []byte(got.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(golden)
	if err != nil {
		t.Fatal(err)
	}
	if got.String() != string(want) {
		t.Errorf("the messages differ from %s; run with -update and read the difference", golden)
	}
}

func TestFreeParameters(t *testing.T) {
	const pair = `columns = ["a", "b"]`
	// Each sum is the start, the moves and any stops or coefficients, and then the emissions.
	for blocks, want := range map[string]int{
		hmm("states = 1"):                        2,
		hmm("states = 3"):                        2 + 6 + 6,
		mixture("states = 3") + gaussianX:        2 + 6,
		hmm(`states = 3;initial = "stationary"`): 6 + 6,
		hmm(`states = 2;initial = "stationary";transition = [[0.9, 0.1], [0, 1]]`): 1 + 4,
		hmm(`states = 3;topology = "left_right"`):                                  2 + 6,
		hmm(`states = 3;terminal = "learn"`):                                       2 + 6 + 3 + 6,
		hmm("states = 2;terminal = [0, 0.5]"):                                      1 + 2 + 1 + 4,
		hmm("states = 2;terminal = [0, 1];fixed = [terminal]"):                     1 + 1 + 4,
		hmm(`states = 2;terminal = [0, 1];fixed = [terminal];inputs = ["u"]`):      1 + 1 + 1 + 4,
		hmm(sticky + "fixed = [transition[0]]"):                                    1 + 1 + 4,
		hmm(sticky + "fixed = [transition[0][0]]"):                                 1 + 1 + 4,
		hmm(sticky + `terminal = "learn";fixed = [transition[0][0]]`):              1 + 1 + 2 + 4,
		hmm(twoTables):                                   1 + 4 + 2 + 4,
		hmm(`states = 3;duration "poisson" {}`):          2 + 3 + 3 + 6,
		hmm(`states = 3;inputs = ["u", "v"]`):            2 + 6 + 12 + 6,
		mixture(`states = 3;inputs = ["u"]`) + gaussianX: 2 + 2 + 6,
		chain("z", `states = 3;labels = "tag"`):          2 + 6,

		hmm(`states = 3;topology = "left_right";duration "poisson" {}`): 2 + 6,

		emitting(pair, "gaussian", ""):                                           3 + 4 + 6,
		emitting(pair, "gaussian", `covariance = "tied"`):                        3 + 4 + 3,
		emitting(pair, "gaussian", `covariance = "spherical"`):                   3 + 4 + 2,
		emitting(`lags = 2;inputs = ["u"]`, "gaussian", ""):                      3 + 4 + 6,
		emitting("", "gmm", "components = 3"):                                    3 + 4 + 12,
		emitting("", "multinomial", `symbols = ["a", "b"];unknown = true`):       3 + 4,
		hmm("states = 2;given = [latent.y.previous]") + chain("y", "states = 3"): 1 + 6 + 2 + 6 + 4,

		chain("z", "states = 2") + node("x", "given = [latent.z.previous, latent.z]", "poisson", ""): 3 + 4,
	} {
		g, err := compileBlocks(t, "", blocks, nil)
		if err != nil {
			t.Errorf("%s: %v", blocks, err)
		} else if got := g.FreeParameters(); got != want {
			t.Errorf("%s: %d free parameters, want %d", blocks, got, want)
		}
	}
}

func TestLearnedTerminalLeavesFixedMovesAlone(t *testing.T) {
	for body, fixed := range map[string][]float64{
		`states = 2;terminal = "learn";transition = [[0.99, 0.01], [0.5, 0.5]];fixed = [transition[0][0]]`: {0.99},
		twoTables + "fixed = [transition[0]]": {0.8, 0.1, 0.1, 0.8},
	} {
		g, err := compileBlocks(t, "", hmm(body), nil)
		if err != nil {
			t.Fatal(err)
		}
		p := g.Latents[0].Transition
		if got := In(g.Values, p.Span)[:len(fixed)]; !slices.Equal(got, fixed) {
			t.Errorf("%s: holds %v", body, got)
		}
		p.Groups(func(row int, group Span) {
			total := p.Total(g.Values, row)
			if gap := g.Values[group.From] + g.Values[group.From+1] - total; total >= 1 || gap*gap > 1e-24 {
				t.Errorf("%s: row %d is %v, and should sum to %v, below 1", body, row, In(g.Values, group), total)
			}
		})
	}
}
