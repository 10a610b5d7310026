package graph

import (
	"slices"
	"strings"
	"testing"

	"github.com/hmmrun/hmmrun/internal/table"
)

// bind compiles a model against a CSV file, whose lines end in semicolons.
func bind(t *testing.T, blocks, csv string) (*Graph, *Data, error) {
	t.Helper()
	data := ""
	if strings.HasPrefix(csv, "w,") {
		data = `weight = "w"`
	}
	g, err := compileBlocks(t, data, blocks, nil)
	if err != nil {
		t.Fatal(err)
	}
	wants := Wants(g)
	rows, err := table.Read(t.Context(), table.Request{Paths: []string{"-"}, Stdin: strings.NewReader(strings.ReplaceAll(csv, ";", "\n")), Columns: wants})
	if err != nil {
		t.Fatal(err)
	}
	if g, err = compileBlocks(t, data, blocks, Summarize(rows, wants)); err != nil {
		return nil, nil, err
	}
	d, err := g.Bind(rows, g.Conditioned)
	if err != nil {
		return nil, nil, err
	}
	return g, d, g.CheckFittable(d)
}

func TestWeights(t *testing.T) {
	for _, test := range []struct {
		blocks, csv string
		want        []float64
	}{
		{hmm("states = 2"), "w,x;,NA;,1;2,3", []float64{2, 2, 2}},
		{emitting("lags = 1", "gaussian", ""), "w,x;3,1;,2;,4", []float64{3, 3}},
		{mixture("states = 2") + gaussianX, "w,x;3,1;,NA;0.5,4", []float64{3, 0, 0.5}},
	} {
		if _, d, err := bind(t, test.blocks, test.csv); err != nil {
			t.Errorf("%s: %v", test.csv, err)
		} else if !slices.Equal(d.Weights, test.want) {
			t.Errorf("%s: weights %v, want %v", test.csv, d.Weights, test.want)
		}
	}
}

func TestUnfitData(t *testing.T) {
	plain, driven := hmm("states = 2"), hmm(`states = 2;inputs = ["u"]`)
	for _, test := range [][3]string{
		{plain, "w,x;1,1;2,2", `line 3, column "w": the weight is 2 here but 1 earlier`},
		{plain, "w,x;,1;,2", `line 2, column "w": the weight is missing`},
		{plain, "w,x;-1,1;-1,2", "the weight -1 is negative"},
		{plain, "w,x;1e-14,1;1e-14,2", "every one is zero or nearly so"},
		{driven, "u,x;1,1;,2", `line 3, column "u": the cell is missing`},
		{driven, "u,x;0.5,1;1.5,2;2.o,3", `line 4, column "u": "2.o" is not a number`},
		{emitting(`inputs = ["u"]`, "gaussian", ""), "u\tx;0,5\t1;1,5\t2;none\t3", `line 4, column "u": "none" is not a number`},
		{hmm(sticky + `inputs = ["u"]`), "u,x;a,1;b,2", "list them in input_symbols"},
	} {
		if _, _, err := bind(t, test[0], test[1]); err == nil || !strings.Contains(err.Error(), test[2]) {
			t.Errorf("%s: got %v, want %s", test[1], err, test[2])
		}
	}
}

func TestSampledUnknownIsTheUnknownSymbol(t *testing.T) {
	g, d, err := bind(t, emitting("", "multinomial", "unknown = true"), "x;a;"+UnknownSymbol)
	if err != nil {
		t.Fatal(err)
	}
	if got := g.Columns[0].Outcomes(); !slices.Equal(got, []string{"a", UnknownSymbol}) || !slices.Equal(d.Columns[0], []float64{0, 1}) {
		t.Errorf("symbols %q and cells %v", got, d.Columns[0])
	}
}
