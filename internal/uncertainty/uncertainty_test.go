package uncertainty

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/internal/job/jobtest"
	"github.com/hmmrun/hmmrun/specs"
)

type estimate struct {
	value, standardError, lower, upper float64
	status                             Status
}

// measured fits a model block's body to columns named x, y and z.
func measured(t *testing.T, body string, threads int, columns ...[]float64) (map[string]estimate, []string) {
	t.Helper()
	spec, data := jobtest.New(t, "model \"m\" {\n"+body+"\n}", nil, columns...)
	p, err := spec.Models[0].Problem(data, specs.Fit{}, 0)
	if err != nil {
		t.Fatal(err)
	}
	fit, err := p.Fit(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	e, err := Estimate(t.Context(), p.Graph, p.Data, fit.Params, threads)
	if err != nil {
		t.Fatal(err)
	}
	estimates := map[string]estimate{}
	e.Each(p.Graph, func(name string, _ *graph.Parameter, i int) {
		estimates[name] = estimate{fit.Params[i], e.StandardError[i], e.Lower[i], e.Upper[i], e.Status[i]}
	})
	return estimates, e.Notes
}

func oneState(node, emission string) string {
	return fmt.Sprintf("latent \"mixture\" \"s\" { states = 1 }\nobserved \"x\" {\ngiven = [latent.s]\n%s\nemission %s\n}", node, emission)
}

func normals(seed uint64, n int, mean, sd float64) []float64 {
	random, values := rand.New(rand.NewPCG(seed, 1)), make([]float64, n)
	for i := range values {
		values[i] = mean + sd*random.NormFloat64()
	}
	return values
}

func wantError(t *testing.T, estimates map[string]estimate, name string, want float64) {
	t.Helper()
	if got := estimates[name].standardError; !(math.Abs(got/want-1) < 0.003) {
		t.Errorf("%s has the error %g, want %g; all: %v", name, got, want, estimates)
	}
}

const chain = `
latent "chain" "s" {
  states     = 2
  initial    = "stationary"
  transition = [[0.9, 0.1], [0.2, 0.8]]
}
observed "x" {
  given = [latent.s]
  emission "gaussian" {
    covariance = "diag"
    means      = [0, 3]
    variances  = [1, 2.25]
  }
}`

func drawChain(seed uint64, n int) []float64 {
	random, values, state := rand.New(rand.NewPCG(seed, 2)), make([]float64, n), 0
	for i := -20; i < n; i++ {
		if random.Float64() < []float64{0.1, 0.2}[state] {
			state = 1 - state
		}
		values[max(i, 0)] = []float64{0, 3}[state] + []float64{1, 1.5}[state]*random.NormFloat64()
	}
	return values
}

// The spread of 200 fits is itself uncertain by 5%, so other seeds may need more samples.
func TestErrorsMatchTheSpreadOfFits(t *testing.T) {
	const samples, rows = 200, 1000
	truth := map[string]float64{
		"s.transition[0][1]": 0.1, "s.transition[1][0]": 0.2,
		"x.means[0]": 0, "x.means[1]": 3, "x.variances[0]": 1, "x.variances[1]": 2.25,
	}
	values, errors, covered := map[string][]float64{}, map[string][]float64{}, map[string]float64{}
	for seed := range uint64(samples) {
		estimates, _ := measured(t, chain, 1, drawChain(seed, rows))
		for name, value := range truth {
			e := estimates[name]
			values[name], errors[name] = append(values[name], e.value), append(errors[name], e.standardError)
			if e.lower < value && value < e.upper {
				covered[name]++
			}
		}
	}
	for name := range truth {
		ratio, share := stat.Mean(errors[name], nil)/stat.StdDev(values[name], nil), covered[name]/samples
		t.Logf("%s: error over spread is %.3f, and %.1f%% of intervals hold the truth", name, ratio, 100*share)
		if !(math.Abs(ratio-1) < 0.1) || math.Abs(share-Level) > 0.05 {
			t.Fail()
		}
	}
}

func TestGaussianErrorsInAnyUnits(t *testing.T) {
	const n = 400
	for _, unit := range []float64{1e-9, 1, 1e9} {
		for _, noise := range []float64{1, 0.05} { // the second makes the columns nearly collinear
			x, y := normals(1, n, 1000*unit, unit), normals(2, n, 0, noise)
			for i := range y {
				y[i] += x[i] / unit
			}
			got, notes := measured(t, oneState(`columns = ["x", "y"]`, `"gaussian" {}`), 2, x, y)
			xx, xy, yy := got["x.covariances[0][x][x]"].value, got["x.covariances[0][x][y]"].value, got["x.covariances[0][y][y]"].value
			wantError(t, got, "x.means[0][x]", math.Sqrt(xx/n))
			wantError(t, got, "x.covariances[0][x][x]", xx*math.Sqrt(2.0/n))
			wantError(t, got, "x.covariances[0][x][y]", math.Sqrt((xx*yy+xy*xy)/n))
			if len(got) != 5 || notes != nil {
				t.Errorf("got %v, %v", got, notes)
			}
		}
	}
}

func TestAnInputFarFromZero(t *testing.T) {
	const n = 300
	x, year := normals(1, n, 0, 1), normals(2, n, 2000, 3)
	got, _ := measured(t, oneState(`inputs = ["y"]`, `"gaussian" {}`), 1, x, year)
	slope := math.Sqrt(got["x.variances[0]"].value / stat.PopVariance(year, nil) / n)
	wantError(t, got, "x.coefficients[0][y]", slope)
	wantError(t, got, "x.means[0]", slope*math.Sqrt(stat.MomentAbout(2, year, 0, nil)))
}

func TestProbabilities(t *testing.T) {
	x := slices.Concat(slices.Repeat([]float64{1}, 70), slices.Repeat([]float64{2}, 29), []float64{3})
	got, _ := measured(t, oneState("", `"multinomial" { symbols = ["1", "2", "3", "4"] }`), 1, x)
	for i, p := range []float64{0.7, 0.29, 0.01} {
		name := fmt.Sprintf("x.probabilities[0][%d]", i+1)
		if wantError(t, got, name, math.Sqrt(p*(1-p)/100)); !(0 < got[name].lower && got[name].lower < p && p < got[name].upper && got[name].upper < 1) {
			t.Errorf("%s: %v", name, got[name])
		}
	}
	if unseen := got["x.probabilities[0][4]"]; unseen.status != Boundary || !math.IsNaN(unseen.standardError) {
		t.Errorf("an unseen symbol has %v", unseen)
	}
}

func TestBoundaries(t *testing.T) {
	steady := slices.Repeat([]float64{4, 5, 6}, 50)
	for _, c := range []struct {
		emission, name string
		x              []float64
	}{
		{`"poisson" {}`, "x.rates[0]", make([]float64, 50)},
		{`"binomial" { trials = 6 }`, "x.probabilities[0]", slices.Repeat([]float64{6}, 50)},
		{`"negative_binomial" {}`, "x.sizes[0]", steady},
		{`"student_t" {}`, "x.degrees[0]", steady},
		{`"gaussian" {}`, "x.variances[0]", slices.Repeat([]float64{6}, 50)},
	} {
		if got, _ := measured(t, oneState("", c.emission), 1, c.x); got[c.name].status != Boundary {
			t.Errorf("%s: %v", c.emission, got)
		}
	}
}

func TestUnidentified(t *testing.T) {
	const n = 200
	x, y := normals(1, n, 0, 1), normals(2, n, 0, 1)
	got, notes := measured(t, oneState(`inputs = ["y", "z"]`, `"gaussian" {}`), 1, x, y, y)
	if !strings.Contains(strings.Join(notes, " "), "does not separate x.coefficients[0][y] and x.coefficients[0][z]:") {
		t.Errorf("a repeated input gives %v, %q", got, notes)
	}
	wantError(t, got, "x.variances[0]", got["x.variances[0]"].value*math.Sqrt(2.0/n))

	// A mixture of two coins shows only the overall chance, so the ridge is curved.
	coins := `latent "mixture" "s" {
	  states  = 2
	  weights = [0.4, 0.6]
	}
	observed "x" {
	  given = [latent.s]
	  emission "binomial" {
	    trials        = 1
	    probabilities = [0.2, 0.7]
	  }
	}`
	got, _ = measured(t, coins, 1, slices.Repeat([]float64{0, 1, 1}, 50))
	for name, e := range got {
		if e.status != Unidentified {
			t.Errorf("%s of two coins is %v", name, e)
		}
	}
}

func TestThreadsChangeNothing(t *testing.T) {
	x := drawChain(1, 5000)
	one, _ := measured(t, chain, 1, x)
	if five, _ := measured(t, chain, 5, x); fmt.Sprint(one) != fmt.Sprint(five) {
		t.Errorf("%v\n%v", one, five)
	}
}
