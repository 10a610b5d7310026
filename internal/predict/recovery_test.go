package predict_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/hmmrun/hmmrun/internal/job"
	"github.com/hmmrun/hmmrun/internal/predict"
	"github.com/hmmrun/hmmrun/plugins"
	"github.com/hmmrun/hmmrun/specs"
)

// A line that ends in ? is known only to the sampler; the fit must find it from nothing.
var secret = regexp.MustCompile(`(?m)^.*\?$`)

const (
	sticky   = "initial = [0.5, 0.5]\nfixed = [initial]\ntransition = [[0.9, 0.1], [0.25, 0.75]] ?\n"
	twoBells = "emission \"gaussian\" {\nmeans = [0, 4] ?\ncovariances = [1, 0.5] ?\n}\n"
)

func chain(name, body string) string {
	return fmt.Sprintf("latent \"chain\" %q {\nstates = 2\n%s}\n", name, body)
}

func observed(given, body string) string {
	return fmt.Sprintf("observed \"x\" {\ngiven = [%s]\n%s}\n", given, body)
}

func TestSampleThenFitRecoversEachKind(t *testing.T) {
	plain := observed("latent.z", twoBells)
	for name, c := range map[string]struct {
		model     string
		sequences int
	}{
		"chain":      {chain("z", sticky) + plain, 1},
		"mixture":    {"latent \"mixture\" \"z\" {\nstates = 2\nweights = [0.3, 0.7] ?\n}\n" + plain, 1},
		"stationary": {chain("z", "initial = \"stationary\"\ntransition = [[0.9, 0.1], [0.25, 0.75]] ?\n") + plain, 500},
		"terminal": {chain("z", "initial = [0.8, 0.2] ?\ntransition = [[0.7, 0.1], [0.2, 0.3]] ?\nterminal = [0.2, 0.5] ?\n#terminal = \"learn\"\n") +
			plain, 2000},
		"left to right": {chain("z", "topology = \"left_right\"\ntransition = [[0.85, 0.15], [0, 1]] ?\n") + plain, 500},
		"labels":        {chain("z", sticky+"labels = \"tag\"\n") + plain, 1},
		"visible":       {chain("z", sticky+"labels = \"tag\"\n"), 1},
		"symbol input": {chain("z", "initial = [1, 0]\ninputs = [\"s\"]\ninput_symbols = { s = [\"a\", \"b\"] }\n"+
			"transition = [[[0.9, 0.1], [0.6, 0.4]], [[0.3, 0.7], [0.2, 0.8]]] ?\n") + plain, 1},
		"numeric input": {chain("z", sticky+"inputs = [\"u\"]\ncenter = [0]\ncoefficients = [[0, 1], [-0.7, 0]] ?\n") + plain, 1},
		"regression": {chain("z", sticky) + observed("latent.z",
			"inputs = [\"u\"]\nlags = 1\nemission \"gaussian\" {\nmeans = [0, 4] ?\ncoefficients = [[0.3, 1], [0.1, -1]] ?\ncovariances = [1, 0.5] ?\n}\n"), 1},
		"durations": {chain("z", "initial = [1, 0]\nduration \"poisson\" {\nrates = [2, 5] ?\n}\n") + plain, 1},
		"Mealy": {chain("z", sticky) + observed("latent.z.previous, latent.z",
			"emission \"gaussian\" {\nmeans = [[0, 3], [6, 9]] ?\ncovariances = [[1, 1], [1, 1]] ?\n}\n"), 1},
		"factorial": {chain("a", sticky) + chain("b", sticky) + observed("latent.a, latent.b",
			"emission \"gaussian\" {\nmeans = [[0, 3], [6, 9]] ?\n#means = [[1, 2], [7, 8]]\ncovariances = [[1, 1], [1, 1]] ?\n}\n"), 1},
		"coupled": {chain("a", sticky) + chain("b", "given = [latent.a.previous]\ninitial = [1, 0]\n"+
			"transition = [[[0.9, 0.1], [0.6, 0.4]], [[0.3, 0.7], [0.2, 0.8]]] ?\n") + observed("latent.a, latent.b",
			"emission \"gaussian\" {\nmeans = [[0, 3], [6, 9]] ?\ncovariances = [[1, 1], [1, 1]] ?\n}\n"), 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			truth := parse(t, strings.ReplaceAll(c.model, "?", ""))
			blank := parse(t, strings.ReplaceAll(secret.ReplaceAllString(c.model, ""), "#", ""))
			options := predict.SampleOptions{Length: max(8000/c.sequences, 16), Sequences: c.sequences, Seed: 5}
			if name == "terminal" {
				options.Length = 1000
			}
			if strings.Contains(c.model, "inputs") {
				options.Inputs = must(predict.ReadInputs(t.Context(), truth, writeInputs(t, options.Length)))
			}
			data := must(predict.AsData(must(predict.Sample(t.Context(), truth, options)), blank))
			fitted := must(must(blank.Problem(data, specs.Fit{Restarts: new(6)}, 0)).Solve(t.Context()))
			for _, p := range truth.Graph.Parameters {
				for i := p.From; i < p.To; i++ {
					if got, want := fitted.Graph.Values[i], truth.Graph.Values[i]; math.Abs(got-want) > 0.04+0.15*math.Abs(want) {
						t.Errorf("%s of %s, entry %d, is %.3f, want %g", p.Name, p.Node, i-p.From, got, want)
					}
				}
			}
		})
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func parse(t *testing.T, model string) *job.Model {
	registry := plugins.NewRegistry(plugins.Options{})
	t.Cleanup(registry.Close)
	source := must(specs.Parse([]byte("data {\npath = \"x.csv\"\nsequence = \"id\"\n}\nmodel \"m\" {\n"+model+"}\n"), "spec.hcl", nil))
	return must(job.Compile(source, job.Environment{Families: registry, Threads: 1})).Models[0]
}

func writeInputs(t *testing.T, rows int) string {
	rng, text := rand.New(rand.NewPCG(1, 1)), []byte("s,u\n")
	for range rows {
		text = fmt.Appendf(text, "%c,%.3f\n", 'a'+rng.IntN(2), rng.NormFloat64())
	}
	path := filepath.Join(t.TempDir(), "inputs.csv")
	if err := os.WriteFile(path, text, 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}
