package predict

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/hmmrun/hmmrun/emissions"
	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/internal/job"
	"github.com/hmmrun/hmmrun/internal/kernel"
	"github.com/hmmrun/hmmrun/specs"
)

// families has the built-in families, and "bare", which has only a density.
type families struct{}

func (families) Family(name string) (emissions.Family, error) {
	for _, f := range emissions.Builtin() {
		if f.Describe().Name == name {
			return f, nil
		}
	}
	return &emissions.Distribution{
		Name: name, Support: emissions.Reals, Parameters: []emissions.Scalar{{Name: "means", Constraint: emissions.Real}},
		LogDensity: func(x float64, p []float64) float64 { return -math.Abs(x-p[0]) - math.Ln2 },
	}, nil
}

// must is for calls that no test expects to fail.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// model compiles a data block's and a model's bodies, in which a semicolon ends a line.
func model(data, body string) *job.Model {
	source := fmt.Sprintf("data {;path = \"-\";%s;};model \"m\" {;%s;}", data, body)
	source = strings.NewReplacer(";", "\n", "{ ", "{\n", " }", "\n}").Replace(source)
	return must(job.Compile(must(specs.Parse([]byte(source), "spec.hcl", nil)), job.Environment{Families: families{}, Threads: 1})).Models[0]
}

func read(m *job.Model, csv string) *job.Data {
	m.Spec.Stdin = strings.NewReader(csv)
	return must(m.Spec.Read(background, []*job.Model{m}))
}

// inputs returns nil for a model that has none.
func inputs(m *job.Model, csv string) *Inputs {
	if len(must(newRecipe(m)).given()) == 0 {
		return nil
	}
	m.Spec.Stdin = strings.NewReader(csv)
	return must(ReadInputs(background, m, "-"))
}

func near(t *testing.T, what string, got, want, within float64) {
	t.Helper()
	if !(math.Abs(got-want) <= within) && !(math.IsNaN(got) && math.IsNaN(want)) {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func fails(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want one with %q", err, want)
	}
}

func normal(given, means string) string {
	return fmt.Sprintf(`observed "x" { given = [%s]; emission "gaussian" { covariance = "diag"; means = %s; variances = %s } };`,
		given, means, strings.NewReplacer("0", "1", "3", "0.5").Replace(means))
}

func chain(name, rest string) string {
	return fmt.Sprintf(`latent "chain" %q { states = ["a", "b"]; initial = [0.6, 0.4]; %s };`, name, rest)
}

const (
	moves   = `transition = [[0.8, 0.2], [0.35, 0.65]];`
	ending  = `transition = [[0.6, 0.1], [0.3, 0.6]]; terminal = [0.3, 0.1];`
	stays   = `duration "poisson" { rates = [1.2, 0.5] };`
	slopes  = `inputs = ["u"]; coefficients = [[[0], [1.5]], [[-0.7], [0]]];`
	tables  = `transition = [[[0.9, 0.1], [0.5, 0.5]], [[0.2, 0.8], [0.3, 0.7]]];`
	mixing  = `latent "mixture" "z" { states = ["a", "b"]; weights = [0.3, 0.7];`
	grid    = `[[0, 1], [2, 3]]`
	fiveRow = "x,u,key,tag\n0.3,0.5,p,\n1.9,-1,q,b\n,0.2,q,\n2.4,1.1,p,\n-0.2,-0.4,q,\n"
)

var plain = normal("latent.z", "[0, 2]")

// kinds has a small model of each kind that a trellis can be, for the columns of fiveRow.
var kinds = map[string]string{
	"chain":              chain("z", moves) + plain,
	"mixture":            mixing + " };" + plain,
	"mixture inputs":     mixing + `inputs = ["u"]; coefficients = [[0], [1.2]] };` + plain,
	"terminal":           chain("z", ending) + plain,
	"labels":             chain("z", moves+`labels = "tag"`) + plain,
	"numeric inputs":     chain("z", moves+slopes) + plain,
	"terminal inputs":    chain("z", ending+slopes) + plain,
	"automaton":          chain("z", tables+`inputs = ["key"]; input_symbols = { key = ["q", "p"] }`) + normal("latent.z.previous, latent.z", grid),
	"mealy":              chain("z", moves) + normal("latent.z.previous, latent.z", grid),
	"factorial":          chain("z", moves) + chain("w", ending) + normal("latent.z, latent.w", grid),
	"coupled":            chain("z", tables+"given = [latent.w.previous]") + chain("w", tables+"given = [latent.z.previous]") + normal("latent.z, latent.w", grid),
	"durations":          chain("z", "transition = [[0, 1], [1, 0]];"+stays) + plain,
	"terminal durations": chain("z", "transition = [[0, 0.6], [0.9, 0]]; terminal = [0.4, 0.1];"+stays) + plain,
	"renewing stays":     `latent "chain" "z" { states = 2; topology = "left_right"; initial = [1, 0]; transition = [[0, 1], [0, 1]];` + stays + " };" + plain,
	"stays and mixture":  chain("w", "transition = [[0, 1], [1, 0]];"+stays) + mixing + " };" + normal("latent.z, latent.w", grid),
}

// enumerate calls yield with every path of the trellis through the first rows of the data, as each
// latent's state at each row, and with its chance. Only the first few rows count as evidence.
func enumerate(m *job.Model, data *graph.Data, rows, evidence int, stop bool, yield func(path [][]int, chance float64)) {
	g, ready := m.Graph, must(m.Ready())
	trellis := must(g.Trellis(rows + 1))
	weights := must(g.Weights(trellis, g.Values))
	scores := make([]kernel.Matrix, len(g.Factors))
	for i, f := range g.Factors {
		var block emissions.Block
		data.Fill(&block, f, graph.Span{To: rows})
		scores[i] = kernel.NewMatrix(f.States, rows)
		must(0, ready.Density(i).LogLikelihood(scores[i], block))
	}
	times := func(chance float64, list []int32) float64 {
		for _, weight := range list {
			chance *= weights[weight]
		}
		return chance
	}
	var arrive func(path [][]int, state int32, chance float64)
	var move func(path [][]int, stage int, state int32, chance float64)
	start := func(path [][]int, chance float64) {
		for state, list := range trellis.Starts {
			if list != nil {
				arrive(path, int32(state), times(chance, list))
			}
		}
	}
	arrive = func(path [][]int, state int32, chance float64) {
		for i, f := range g.Factors {
			if own := trellis.Views[i][trellis.Class[state]]; own >= 0 && (f.Role == graph.Switch || len(path) < evidence) {
				chance *= math.Exp(scores[i].At(int(own), len(path)))
			}
		}
		var shown []int
		for _, values := range trellis.Values {
			shown = append(shown, int(values[state]))
		}
		switch path = append(path, shown); {
		case chance == 0:
		case len(path) == rows && stop && trellis.Stops != nil:
			yield(path, times(chance, trellis.Stops[state]))
		case len(path) == rows:
			yield(path, chance)
		case trellis.Stages == nil:
			start(path, chance)
		default:
			move(path, 0, state, chance)
		}
	}
	move = func(path [][]int, stage int, state int32, chance float64) {
		if stage == len(trellis.Stages) {
			arrive(path, state, chance)
			return
		}
		for _, edge := range trellis.Stages[stage].Edges {
			if edge.From == state {
				move(path, stage+1, edge.To, chance*weights[edge.Weight])
			}
		}
	}
	start(nil, 1)
}

// lastChances returns the columns of StateNames at the last of some rows, and the chance of all their paths.
func lastChances(m *job.Model, data *graph.Data, rows, evidence int) (chances []float64, total float64) {
	chances = make([]float64, 2*len(m.Graph.Latents))
	enumerate(m, data, rows, evidence, false, func(path [][]int, chance float64) {
		for latent, state := range path[rows-1] {
			chances[2*latent+state] += chance
		}
		total += chance
	})
	kernel.Affine(chances, 1/total, chances, 0)
	return chances, total
}
