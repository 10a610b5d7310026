package diagram

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"image/png"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/internal/job"
	"github.com/hmmrun/hmmrun/plugins"
)

func compile(t *testing.T, body string) *graph.Graph {
	t.Helper()
	path := filepath.Join(t.TempDir(), "spec.hcl")
	if err := os.WriteFile(path, []byte("model \"m\" {\n"+strings.ReplaceAll(body, "|", "\n")+"\n}\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	spec, err := job.Load(path, nil, job.Environment{Families: plugins.NewRegistry(plugins.Options{}), Threads: 1})
	if err != nil {
		t.Fatal(err)
	}
	return spec.Models[0].Graph
}

func render(t *testing.T, g *graph.Graph, view, format string) string {
	t.Helper()
	var out strings.Builder
	if err := Write(&out, g, view, format); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// texts parses an SVG strictly, and returns what it shows.
func texts(t *testing.T, svg string) (shown []string) {
	t.Helper()
	for decoder := xml.NewDecoder(strings.NewReader(svg)); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return shown
		} else if err != nil {
			t.Fatal(err)
		}
		if text, ok := token.(xml.CharData); ok && len(bytes.TrimSpace(text)) > 0 {
			shown = append(shown, string(text))
		}
	}
}

// arrows lists a panel's edges as "from>to label".
func arrows(p *panel) (list []string) {
	for _, e := range p.edges {
		list = append(list, strings.TrimSpace(strings.Join(e.from.lines, " ")+">"+strings.Join(e.to.lines, " ")+" "+e.label))
	}
	slices.Sort(list)
	return list
}

const x = `|observed "x" {|given = [latent.z]|emission "gaussian" {}|}`

var kinds = map[string]string{
	"mixture":    `latent "mixture" "z" { states = 3 }` + x,
	"one state":  `latent "chain" "z" { states = 1 }` + x,
	"stationary": `latent "chain" "z" {|states = 2|initial = "stationary"|}` + x,
	"left-right": `latent "chain" "z" {|states = 4|topology = "left_right"|terminal = "learn"|}` + x,
	"many":       `latent "chain" "z" { states = 60 }` + x,
	"duration":   `latent "chain" "z" {|states = 2|duration "poisson" {}|}` + x,
	"labels":     `latent "chain" "z" { labels = "tag" }`,
	"gated":      `latent "mixture" "z" {|states = 2|inputs = ["u"]|}` + x,
	"automaton":  `latent "chain" "z" {|states = 2|inputs = ["u"]|input_symbols = { u = ["a", "b"] }|}` + x,
	"mealy":      `latent "chain" "z" { states = 2 }|observed "x" {|given = [latent.z.previous, latent.z]|emission "multinomial" {}|}`,
	"coupled": `latent "chain" "y" {|states = 2|given = [latent.z.previous]|}|latent "chain" "z" {|states = 3|given = [latent.y.previous]|}
		observed "x" {|given = [latent.y, latent.z]|lags = 3|inputs = ["u"]|emission "gaussian" {}|}`,
	"linear": `latent "linear" "z" { dimension = 2 }|observed "x" {|given = [latent.z]|emission "linear" {}|}`,
}

func TestEveryKindOfModelHasEveryView(t *testing.T) {
	for name, body := range kinds {
		g := compile(t, body)
		for _, view := range Views {
			svg := render(t, g, view, "svg")
			if len(texts(t, svg)) < 2 || strings.Contains(svg, "NaN") || strings.Contains(svg, "Inf") {
				t.Errorf("%s, %s: the SVG is empty or not finite:\n%s", name, view, svg)
			}
			if dot := render(t, g, view, "dot"); strings.Count(dot, "{") != strings.Count(dot, "}") || strings.Contains(dot, "NaN") {
				t.Errorf("%s, %s: bad DOT:\n%s", name, view, dot)
			}
		}
		for _, draw := range []func(*graph.Graph, limits) *Diagram{plate, unfolded, states, plan} {
			d := draw(g, readable)
			for _, p := range d.panels {
				for i, n := range p.nodes {
					if j := slices.IndexFunc(p.nodes[:i], func(other *node) bool { return n.box().overlaps(other.box()) }); j >= 0 {
						t.Errorf("%s, %s: %q covers %q", name, d.title, n.lines, p.nodes[j].lines)
					}
				}
			}
		}
	}
}

func TestStatesShowStartsMovesAndStops(t *testing.T) {
	g := compile(t, `latent "chain" "z" {|states = ["a", "b"]|initial = [1, 0]|transition = [[0.998, 0.002], [0, 0.7]]|terminal = [0, 0.3]|}`+x)
	want := []string{"a>a 0.9980", "a>b 0.0020", "b>b 0.70", "b>stop 0.30", "start>a 1"}
	if got := arrows(states(g, readable).panels[0]); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestEachTableHasItsPanel(t *testing.T) {
	g := compile(t, `latent "chain" "z" {|states = 2|initial = [1, 0]|inputs = ["u"]|input_symbols = { u = ["keep", "flip"] }
		transition = [[[1, 0], [0, 1]], [[0, 1], [1, 0]]]|}`+x)
	p := states(g, readable).panels[1]
	if want := []string{"0>1 1", "1>0 1", "start>0 1"}; p.title != "z, when u = flip" || !slices.Equal(arrows(p), want) {
		t.Errorf("got %q with %q", p.title, arrows(p))
	}
}

func TestLinearArrowsRunFromColumnToRow(t *testing.T) {
	g := compile(t, `latent "linear" "z" {|dimension = 2|transition = [[1, -0.5], [0, 1]]|}|observed "x" {|given = [latent.z]|emission "linear" {}|}`)
	if got, want := arrows(states(g, readable).panels[0]), []string{"z.0>z.0 1", "z.1>z.0 -0.5", "z.1>z.1 1"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestUnfoldedHasTimeEdgesOnlyWhereTheModelDoes(t *testing.T) {
	for name, edges := range map[string]map[string]bool{
		"mixture": {"z t>x t": true, "z t−1>z t": false},
		"mealy":   {"z t−1>x t": true, "z t−1>z t": true},
		"coupled": {"y t−1>z t": true, "z t−1>y t": true, "x t−1>x t+1": true, "u t>x t": true, "y t>z t": false},
	} {
		got := arrows(unfolded(compile(t, kinds[name]), readable).panels[0])
		for arrow, want := range edges {
			if slices.Contains(got, arrow) != want {
				t.Errorf("%s: is %q among %q? want %v", name, arrow, got, want)
			}
		}
	}
}

func TestOnlyPicturesLeaveStatesOut(t *testing.T) {
	g := compile(t, kinds["many"])
	if got, want := strings.Count(render(t, g, "states", "dot"), "->"), 60*60+60; got != want {
		t.Errorf("the DOT has %d arrows, want %d", got, want)
	}
	if !strings.Contains(render(t, g, "states", "svg"), "Only the first 20 of the 60 states") {
		t.Error("the picture does not say what it leaves out")
	}
}

func TestNamesStayText(t *testing.T) {
	g := compile(t, `latent "chain" "z" { states = ["<b>", "\"", "\\N", "$${x}", "&lt;", "a\u0001b"] }`+x)
	shown, dot := texts(t, render(t, g, "states", "svg")), render(t, g, "states", "dot")
	for name, quoted := range map[string]string{"<b>": `"<b>"`, `"`: `"\""`, `\N`: `"\\N"`, "${x}": `"${x}"`, "&lt;": `"&amp;lt;"`, "a b": `"a b"`} {
		if !slices.Contains(shown, name) {
			t.Errorf("the SVG shows %q, without %q", shown, name)
		}
		if !strings.Contains(dot, "label="+quoted+",") {
			t.Errorf("the DOT lacks the label %s", quoted)
		}
	}
}

func TestPNGPaintsEachStateInItsColor(t *testing.T) {
	picture, err := png.Decode(strings.NewReader(render(t, compile(t, kinds["mixture"]), "states", "png")))
	if err != nil {
		t.Fatal(err)
	}
	pixels := map[string]int{}
	for y := 0; y < picture.Bounds().Dy(); y += 4 {
		for x := 0; x < picture.Bounds().Dx(); x += 4 {
			r, g, b, _ := picture.At(x, y).RGBA()
			pixels[fmt.Sprintf("#%02x%02x%02x", r>>8, g>>8, b>>8)]++
		}
	}
	for state := range 4 {
		if n := pixels[Color(state, 4)]; n > 100 != (state < 3) {
			t.Errorf("the colour of state %d, of three, has %d pixels", state, n)
		}
	}
}

func TestColorsDiffer(t *testing.T) {
	for _, states := range []int{2, 8, 9, 50} {
		seen := map[string]bool{}
		for state := range states {
			seen[Color(state, states)] = true
		}
		if len(seen) != states {
			t.Errorf("%d states have %d colours", states, len(seen))
		}
	}
}
