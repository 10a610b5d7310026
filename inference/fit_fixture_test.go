package inference

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hmmrun/hmmrun/emissions"
	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/internal/table"
	"github.com/hmmrun/hmmrun/specs"
)

type fitFamilies []emissions.Family

func (list fitFamilies) Family(name string) (emissions.Family, error) {
	for _, family := range slices.Concat(list, emissions.Builtin()) {
		if family.Describe().Name == name {
			return family, nil
		}
	}
	return nil, fmt.Errorf("no family %q", name)
}

// fitRows is a table for a test. Its columns are named x0, x1, ….
type fitRows struct {
	columns  [][]float64
	starts   []int
	symbols  map[int][]string // of the columns that hold symbols
	families fitFamilies
}

func numbers(columns ...[]float64) fitRows { return fitRows{columns: columns} }

// fitter compiles the body of a model block for the rows, with the default settings.
func (r fitRows) fitter(t testing.TB, model string) *Fitter {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	spec, err := specs.Parse([]byte("model \"m\" {\n"+model+"\n}\n"), "spec.hcl", nil)
	must(err)
	var columns []*table.Column
	var wants []table.Want
	for i, values := range r.columns {
		column := &table.Column{Name: fmt.Sprint("x", i), Kind: table.Numbers, Values: values, Symbols: r.symbols[i]}
		if column.Symbols != nil {
			column.Kind = table.Symbols
		}
		columns, wants = append(columns, column), append(wants, table.Want{Name: column.Name, Kind: column.Kind})
	}
	rows := table.New(columns, r.starts)
	g, err := graph.Compile(spec, spec.Models[0], r.families, graph.Summarize(rows, wants))
	must(err)
	data, err := g.Bind(rows, g.Conditioned)
	must(err)
	return &Fitter{Graph: g, Data: data, Settings: DefaultSettings}
}

// oneLatent is a model of a latent z, with the given attributes, over a node x of the first columns.
func oneLatent(kind, latent string, columns int, family, emission string) string {
	names := ""
	for i := range columns {
		names += fmt.Sprintf(`"x%d",`, i)
	}
	return fmt.Sprintf("latent %q \"z\" {\n%s\n}\nobserved \"x\" {\ngiven = [latent.z]\ncolumns = [%s]\nemission %q {\n%s\n}\n}",
		kind, latent, names, family, emission)
}

func mustFit(t testing.TB, f *Fitter) *Fit {
	t.Helper()
	fit, err := f.Fit(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return fit
}

// stickyStates draws states that are redrawn, by their shares, with the given chance at each row.
func stickyStates(rng *rand.Rand, n int, redraw float64, shares ...float64) []int {
	states := make([]int, n)
	for row := range states {
		if row == 0 || rng.Float64() < redraw {
			states[row] = drawIndex(shares, rng)
		} else {
			states[row] = states[row-1]
		}
	}
	return states
}

// aroundMeans draws a value for each state, with a standard deviation of 1.
func aroundMeans(rng *rand.Rand, states []int, means ...float64) []float64 {
	values := make([]float64, len(states))
	for row, state := range states {
		values[row] = means[state] + rng.NormFloat64()
	}
	return values
}

// fitFromStates is EM from the parameters that fit the true states.
func fitFromStates(t testing.TB, f *Fitter, states ...[]int) *Candidate {
	t.Helper()
	s := newSeeder(f.Graph, f.Data)
	var shares []emissions.Matrix
	for latent, own := range states {
		shares = append(shares, s.share(latent, own))
	}
	params, err := s.fit(f.Graph.Values, f.Graph.Known, shares, rand.New(rand.NewPCG(0, 0)))
	if err != nil {
		t.Fatal(err)
	}
	return climbFrom(t, f, params, 1e-4)
}

func climbFrom(t testing.TB, f *Fitter, params []float64, tolerance float64) *Candidate {
	t.Helper()
	c := &Candidate{Run: Run{Params: params}}
	em := EM{Graph: f.Graph, Data: &Evaluator{Data: f.Data, Threads: 1}, Tolerance: tolerance, Accelerate: true}
	if err := em.Climb(t.Context(), &c.Run, 1000); err != nil {
		t.Fatal(err)
	}
	if err := f.review(c); err != nil {
		t.Fatal(err)
	}
	return c
}
