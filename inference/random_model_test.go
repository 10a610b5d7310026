package inference

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/internal/table"
	"github.com/hmmrun/hmmrun/plugins"
	"github.com/hmmrun/hmmrun/specs"
)

// toyModel is a random combination of features, held in plain arrays that share nothing with the compiler.
type toyModel struct {
	latents []toyLatent
	parents []graph.Parent // of the observed node x, a Gaussian of variance 1
	means   []float64      // for each joint state of the parents
	weighed bool
}

type toyLatent struct {
	k                 int
	chain             bool
	given             []graph.Parent
	symbolic, numeric bool        // it has the input s, of two symbols; the input u
	initial, terminal []float64   // terminal may be nil
	table             [][]float64 // a row for each of [given][s][from]; a mixture's has no from
	slopes            [][]float64 // like table
	rates             []float64   // of a Poisson duration, or nil
	labelled, mealy   bool
}

// toyRow is one row of data. A missing x or label is NaN.
type toyRow struct {
	x, u, s, weight float64
	labels          []float64
}

func randomChances(rng *rand.Rand, n int, total float64, zero func(i int) bool) []float64 {
	chances, sum := make([]float64, n), 0.0
	for i := range chances {
		if !zero(i) {
			chances[i] = 0.05 + rng.Float64()
		}
		sum += chances[i]
	}
	if sum == 0 {
		return randomChances(rng, n, total, zero)
	}
	for i := range chances {
		chances[i] *= total / sum
	}
	return chances
}

func randomToy(rng *rand.Rand) toyModel {
	sometimes := func() bool { return rng.IntN(4) == 0 }
	m := toyModel{latents: make([]toyLatent, 1+rng.IntN(2)), weighed: sometimes()}
	for i := range m.latents {
		m.latents[i] = toyLatent{k: 2 + rng.IntN(2), chain: !sometimes(), labelled: sometimes()}
	}
	joint := 1
	for i := range m.latents {
		l := &m.latents[i]
		switch choice := rng.IntN(5); {
		case l.chain && choice == 0:
			l.mealy, m.parents, joint = true, append(m.parents, graph.Parent{Latent: i, Previous: true}), joint*l.k
		case l.chain && choice < 3 && len(m.latents) == 2:
			l.given = []graph.Parent{{Latent: 1 - i, Previous: i == 0 || rng.IntN(2) == 0}}
		}
		m.parents, joint = append(m.parents, graph.Parent{Latent: i}), joint*l.k
		if l.chain && !l.mealy && sometimes() {
			l.rates = randomChances(rng, l.k, 3, func(int) bool { return false })
		} else {
			l.symbolic, l.numeric = sometimes(), sometimes()
		}
		if l.chain && sometimes() {
			l.terminal = randomChances(rng, l.k, 0.5, func(int) bool { return false })
		}
		l.initial = randomChances(rng, l.k, 1, func(int) bool { return sometimes() })
		for row := range size(m.tableShape(l)) / l.k {
			total := 1.0
			if l.terminal != nil {
				total -= l.terminal[row%l.k]
			}
			l.table = append(l.table, randomChances(rng, l.k, total, func(to int) bool { return l.rates != nil && to == row%l.k || rng.IntN(8) == 0 }))
			l.slopes = append(l.slopes, randomChances(rng, l.k, 2, func(int) bool { return false }))
		}
	}
	for range joint {
		m.means = append(m.means, 2*rng.NormFloat64())
	}
	return m
}

func size(shape []int) int {
	if len(shape) == 0 {
		return 1
	}
	return shape[0] * size(shape[1:])
}

func (m toyModel) shape(parents []graph.Parent) (shape []int) {
	for _, parent := range parents {
		shape = append(shape, m.latents[parent.Latent].k)
	}
	return shape
}

func (m toyModel) tableShape(l *toyLatent) []int {
	shape := m.shape(l.given)
	if l.symbolic {
		shape = append(shape, 2)
	}
	if l.chain {
		shape = append(shape, l.k)
	}
	return append(shape, l.k)
}

func nest(values []float64, shape ...int) string {
	if len(shape) <= 1 || values == nil {
		text, _ := json.Marshal(values)
		return string(text)
	}
	var parts []string
	for part := range slices.Chunk(values, len(values)/shape[0]) {
		parts = append(parts, nest(part, shape[1:]...))
	}
	return "[" + strings.Join(parts, ", ") + "]"
}

func givenText(parents []graph.Parent) string {
	var names []string
	for _, parent := range parents {
		names = append(names, fmt.Sprintf("latent.z%d%s", parent.Latent, map[bool]string{true: ".previous"}[parent.Previous]))
	}
	return "given = [" + strings.Join(names, ", ") + "]"
}

func (m toyModel) spec() string {
	var lines []string
	add := func(wanted bool, format string, args ...any) {
		if wanted {
			lines = append(lines, fmt.Sprintf(format, args...))
		}
	}
	add(m.weighed, `data { weight = "weight" }`)
	add(true, `model "toy" {`)
	for i, l := range m.latents {
		table := nest(slices.Concat(l.table...), m.tableShape(&l)...)
		add(l.chain, "latent \"chain\" \"z%d\" {\ninitial = %s\ntransition = %s", i, nest(l.initial), table)
		add(!l.chain, "latent \"mixture\" \"z%d\" {\nweights = %s", i, table)
		add(true, "states = %d", l.k)
		add(l.given != nil, "%s", givenText(l.given))
		add(l.terminal != nil, "terminal = %s", nest(l.terminal))
		add(l.labelled, `labels = "label%d"`, i)
		add(l.rates != nil, `duration "poisson" { rates = %s }`, nest(l.rates))
		add(l.symbolic, `input_symbols = { s = ["a", "b"] }`)
		add(l.numeric, "coefficients = %s", nest(slices.Concat(l.slopes...), m.tableShape(&l)...))
		add(l.symbolic || l.numeric, "inputs = [%s%s]", map[bool]string{true: `"s", `}[l.symbolic], map[bool]string{true: `"u"`}[l.numeric])
		add(true, "}")
	}
	shape := m.shape(m.parents)
	add(true, "observed \"x\" {\n%s\nemission \"gaussian\" {\nmeans = %s\ncovariances = %s\nfixed = [covariances]\n}\n}\n}",
		givenText(m.parents), nest(m.means, shape...), nest(slices.Repeat([]float64{1}, len(m.means)), shape...))
	return strings.Join(lines, "\n") + "\n"
}

// rows draws sequences that the model need not be able to produce.
func (m toyModel) rows(rng *rand.Rand, labelEvery int, lengths ...int) (sequences [][]toyRow) {
	for _, length := range lengths {
		sequence, weight := make([]toyRow, length), 1.0
		if m.weighed {
			weight += float64(rng.IntN(3))
		}
		for t := range sequence {
			row := toyRow{x: m.means[rng.IntN(len(m.means))] + rng.NormFloat64(), u: rng.NormFloat64(), s: float64(rng.IntN(2)), weight: weight}
			if rng.IntN(10) == 0 {
				row.x = math.NaN()
			}
			for i, l := range m.latents {
				if row.labels = append(row.labels, math.NaN()); l.labelled && rng.IntN(labelEvery) == 0 {
					row.labels[i] = float64(rng.IntN(l.k))
				}
			}
			sequence[t] = row
		}
		sequences = append(sequences, sequence)
	}
	return sequences
}

// compileToy compiles a spec whose parameters are all written, and binds it to toy rows.
func compileToy(t testing.TB, text string, sequences [][]toyRow) (*Model, *graph.Data) {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatalf("%v\n%s", err, text)
		}
	}
	spec, err := specs.Parse([]byte(text), "toy.hcl", nil)
	check(err)
	g, err := graph.Compile(spec, spec.Models[0], plugins.NewRegistry(plugins.Options{}), nil)
	check(err)
	columns := []*table.Column{{Name: "x"}, {Name: "u"}, {Name: "weight"}, {Name: "s", Kind: table.Symbols, Symbols: []string{"a", "b"}}}
	for i := range sequences[0][0].labels {
		columns = append(columns, &table.Column{Name: fmt.Sprint("label", i), Kind: table.Symbols, Symbols: g.Latents[i].States})
	}
	starts := []int{0}
	for i, sequence := range sequences {
		for _, row := range sequence {
			for c, value := range append([]float64{row.x, row.u, row.weight, row.s}, row.labels...) {
				columns[c].Values = append(columns[c].Values, value)
			}
		}
		starts = append(starts, starts[i]+len(sequence))
	}
	data, err := g.Bind(table.New(columns, starts), 0)
	check(err)
	model, err := NewModel(g, g.Values)
	check(err)
	return model, data
}
