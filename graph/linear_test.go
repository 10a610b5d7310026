package graph

import (
	"strings"
	"testing"

	"github.com/hmmrun/hmmrun/specs"
)

func compileLinear(t *testing.T, blocks string) (*Graph, error) {
	t.Helper()
	spec, err := specs.Parse([]byte(strings.ReplaceAll(`model "m" {;`+blocks+";};", ";", "\n")), "spec.hcl", nil)
	if err != nil {
		t.Fatal(err)
	}
	return Compile(spec, spec.Models[0], nil, nil)
}

func TestLinearDiagnostics(t *testing.T) {
	const latent, node = `latent "linear" "z" { dimension = 2 };`, `observed "y" {;given = [latent.z];emission "linear" {};};`
	for blocks, want := range map[string]string{
		latent + node + `latent "chain" "s" { states = 2 }`:         "a mixture that grows",
		latent + node + `latent "linear" "w" { dimension = 1 }`:     "at most one linear latent",
		latent + strings.Replace(node, "linear", "poisson", 1):      "exact only if",
		latent + strings.Replace(node, ".z", ".z.previous", 1):      "further dimensions",
		latent + strings.Replace(node, "{}", "{ means = 1 }", 1):    `no argument named "means"`,
		latent + strings.Replace(node, "{}", "{ loadings = 1 }", 1): "must have shape [1, 2]",
		`latent "chain" "z" { states = 2 };` + node:                 "No linear latent",
		`latent "linear" "z" {};` + node:                            "Missing dimension",
		`latent "linear" "z" { dimension = 999 };` + node:           "from 1 to 256",
	} {
		if _, err := compileLinear(t, blocks); err == nil || !strings.Contains(strings.Join(strings.Fields(err.Error()), " "), want) {
			t.Errorf("%s\ngave %v, want %q", blocks, err, want)
		}
	}
}

func TestLinearFreeParameters(t *testing.T) {
	g, err := compileLinear(t, `latent "linear" "z" {;dimension = 2;noise = [[1, 0], [0, 1]];fixed = [noise[0][1]];};`+
		`observed "y" {;given = [latent.z];columns = ["a", "b", "c"];lags = 1;emission "linear" { offset = "learn" };}`)
	if err != nil {
		t.Fatal(err)
	}
	const state, node = 4 + 2 + 2 + 3, 6 + 3 + 9 + 6
	if got := g.FreeParameters(); got != state+node || g.Conditioned != 1 {
		t.Errorf("%d free parameters and %d conditioned rows, want %d and 1", got, g.Conditioned, state+node)
	}
}
