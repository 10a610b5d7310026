package predict

import (
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// This holds only if the sampler and the predictions both follow the model.
func TestResidualsOfATrueModelAreStandardNormal(t *testing.T) {
	bodies := map[string]string{
		"lags": chain("z", moves) + lagged, "linear": level + gauge, "linear lags": level + echo,
		"counts": chain("z", moves) + node("poisson", "rates = [0.3, 6]"),
		"angles": chain("z", moves) + node("von_mises", "means = [3, -2]; concentrations = [1, 4]"),
	}
	maps.Copy(bodies, kinds)
	given := "u,key\n" + strings.Repeat("1,p\n-0.5,q\n0,q\n", 70)
	for name, body := range bodies {
		t.Run(name, func(t *testing.T) {
			m := model("", body)
			options := SampleOptions{Length: 200, Sequences: 100, Inputs: inputs(m, given), Seed: 1}
			if m.Graph.Ends() {
				options.Sequences = 3000
			}
			data := must(AsData(must(Sample(background, m, options)), m))
			values := must(Residuals(background, m, data, 1))[0].Values
			n := float64(len(values))
			near(t, "the correlation of neighbours", stat.Correlation(values[1:], values[:len(values)-1], nil), 0, 4/math.Sqrt(n))
			near(t, "the deviation", stat.StdDev(values, nil), 1, 3/math.Sqrt(n))
			slices.Sort(values)
			distance := 0.0
			for i, value := range values {
				distance = max(distance, math.Abs(distuv.UnitNormal.CDF(value)-float64(i)/n))
			}
			near(t, "the Kolmogorov distance", distance, 0, 2/math.Sqrt(n))
		})
	}
}

func TestResidualValues(t *testing.T) {
	m := model("", kinds["chain"])
	got := must(Residuals(background, m, read(m, "x\n1.5\nNA\n1e100\n-1e100\n"), 1))[0].Values
	first := 0.6*distuv.UnitNormal.CDF(1.5) + 0.4*distuv.Normal{Mu: 2, Sigma: math.Sqrt2}.CDF(1.5)
	for row, want := range []float64{distuv.UnitNormal.Quantile(first), math.NaN(), 8.2095, -8.2095} {
		near(t, "a residual", got[row], want, 1e-4)
	}
}

func TestLagsReachAcrossBatches(t *testing.T) {
	m := model("", chain("z", moves)+`observed "x" { given = [latent.z]; lags = 2;
		emission "gaussian" { covariance = "diag"; means = [1, 1]; variances = [1e-12, 1e-12]; coefficients = [[[0, 1]], [[0, 1]]] } }`)
	sample := must(Sample(background, m, SampleOptions{Length: 20001, Sequences: 2}))
	for row, got := range sample.Columns[1].Values {
		if want := float64(row%20001/2 + 1); math.Abs(got-want) > 0.01 {
			t.Fatalf("row %d is %v, want %v", row, got, want)
		}
	}
}
