package inference

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/internal/table"
	"github.com/hmmrun/hmmrun/specs"
)

// linearGraph compiles a latent "z" and observed nodes, each given as its attributes and its emission's.
func linearGraph(t testing.TB, schema graph.Schema, latent string, nodes ...[2]string) *graph.Graph {
	t.Helper()
	source := fmt.Sprintf("model \"m\" {\nlatent \"linear\" \"z\" {\n%s\n}\n", latent)
	for i, node := range nodes {
		source += fmt.Sprintf("observed \"y%d\" {\ngiven = [latent.z]\n%s\nemission \"linear\" {\n%s\n}\n}\n", i, node[0], node[1])
	}
	spec, err := specs.Parse([]byte(strings.ReplaceAll(source, ";", "\n")+"}\n"), "spec.hcl", nil)
	if err != nil {
		t.Fatal(err)
	}
	g, err := graph.Compile(spec, spec.Models[0], nil, schema)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

// linearSchema describes data as a fit would.
func linearSchema(g *graph.Graph, data *graph.Data) graph.Schema {
	read, wants := &table.Table{Starts: data.Starts}, []table.Want{}
	for i, column := range g.Columns {
		read.Columns = append(read.Columns, &table.Column{Kind: table.Numbers, Values: data.Columns[i]})
		wants = append(wants, table.Want{Name: column.Name, Kind: table.Numbers})
		if column.Input {
			wants[i].Kind = table.Either
		}
	}
	return graph.Summarize(read, wants)
}

// linearRandom returns a graph of one or two nodes, which may have offsets and inputs, and parameters for it.
func linearRandom(t testing.TB, rng *rand.Rand) (*graph.Graph, []float64) {
	var nodes [][2]string
	for i := range 1 + rng.IntN(2) {
		columns := []string{`"a%[1]d"`, `"b%[1]d"`, `"c%[1]d"`}[:1+rng.IntN(3)]
		inputs := []string{"", `;inputs = ["u"]`, `;inputs = ["u", "v"]`}[rng.IntN(3)]
		nodes = append(nodes, [2]string{
			fmt.Sprintf("columns = ["+strings.Join(columns, ",")+"]", i) + inputs, []string{"", `offset = "learn"`}[rng.IntN(2)],
		})
	}
	g := linearGraph(t, nil, fmt.Sprint("dimension = ", 1+rng.IntN(3)), nodes...)
	return g, linearRandomParams(g, rng)
}

func linearRandomParams(g *graph.Graph, rng *rand.Rand) []float64 {
	point := make([]float64, len(g.Values))
	for i := range point {
		point[i] = 0.6 * rng.NormFloat64()
	}
	transition := g.Parameter("z", "transition")
	for i := transition.From; i < transition.To; i++ {
		point[i] = 0.95 * (2*rng.Float64() - 1) / float64(transition.Width())
	}
	return g.Constrain(point, g.Values)
}

func linearModel(t testing.TB, g *graph.Graph, params []float64) *Model {
	t.Helper()
	m, err := NewModel(g, params)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// linearSample draws sequences, and then blanks a share of their cells.
func linearSample(m *Model, rng *rand.Rand, missing float64, lengths ...int) *graph.Data {
	n := len(m.Graph.Columns)
	data := &graph.Data{Columns: make([][]float64, n), Gaps: slices.Repeat([]bool{missing > 0}, n), Starts: []int{0}, Evict: func() {}}
	sampler, row := NewLinearSampler(m, rng), make([]float64, n)
	for _, length := range lengths {
		sampler.Reset()
		data.Starts = append(data.Starts, data.Rows()+length)
		for range length {
			for i := range row {
				row[i] = 2 + rng.NormFloat64()
			}
			sampler.Next(row)
			for i, value := range row {
				if rng.Float64() < missing {
					value = math.NaN()
				}
				data.Columns[i] = append(data.Columns[i], value)
			}
		}
	}
	return data
}

func linearWeigh(data *graph.Data, rng *rand.Rand) {
	for i := range data.Sequences() {
		data.Weights = append(data.Weights, slices.Repeat([]float64{float64(rng.IntN(4))}, data.Sequence(i).Len())...)
	}
}

func linearNear(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance*max(1, math.Abs(want))) {
		t.Fatalf("%s is %.15g, want %.15g", what, got, want)
	}
}
