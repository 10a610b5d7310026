package predict

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"
)

func node(family, attributes string) string {
	return `observed "x" { given = [latent.z]; emission "` + family + `" { ` + attributes + ` } };`
}

func forecast(body, csv string, options ForecastOptions) *Prediction {
	m := model("", body)
	if csv == "" {
		return must(Forecast(background, m, nil, options))
	}
	return must(Forecast(background, m, read(m, csv), options))
}

func TestIntervalsAreTheMixturesOwn(t *testing.T) {
	p := forecast(chain("z", moves)+node("gaussian", `covariance = "diag"; means = [-5, 40]; variances = [1, 100]`), "", ForecastOptions{Steps: 1, Level: 0.8})
	cdf := func(x float64) float64 {
		return 0.6*distuv.Normal{Mu: -5, Sigma: 1}.CDF(x) + 0.4*distuv.Normal{Mu: 40, Sigma: 10}.CDF(x)
	}
	near(t, "the mean", p.Column("x")[0], 13, 1e-12)
	near(t, "the deviation", p.Column("x.sd")[0], math.Sqrt(0.6*(1+18*18)+0.4*(100+27*27)), 1e-12)
	near(t, "the lower tail", cdf(p.Column("x.lower")[0]), 0.1, 1e-11)
	near(t, "the upper tail", cdf(p.Column("x.upper")[0]), 0.9, 1e-11)
}

func TestIntervalsOfOtherFamilies(t *testing.T) {
	cauchy := math.Tan(math.Pi * 0.475)
	for _, c := range []struct {
		node         string
		lower, upper float64
	}{
		{node("poisson", "rates = [10, 10]"), 4, 17},
		{node("poisson", "rates = [0, 0.01]"), 0, 0},
		{node("binomial", "trials = 10; probabilities = [0.5, 0.5]"), 2, 8},
		{node("student_t", "locations = [0, 0]; scales = [1, 1]; degrees = [1, 1]"), -cauchy, cauchy},
		{node("von_mises", "means = [0, 0]; concentrations = [0, 0]"), -0.95 * math.Pi, 0.95 * math.Pi},
	} {
		p := forecast(chain("z", moves)+c.node, "", ForecastOptions{Steps: 2})
		near(t, c.node+" lower", p.Column("x.lower")[1], c.lower, 1e-9)
		near(t, c.node+" upper", p.Column("x.upper")[1], c.upper, 1e-9)
	}
}

func TestAnglesAverageAroundTheCircle(t *testing.T) {
	p := forecast(chain("z", moves)+node("von_mises", "means = [3, -3]; concentrations = [400, 400]"), "", ForecastOptions{Steps: 1})
	near(t, "the mean", p.Column("x")[0], 0.6*3+0.4*(2*math.Pi-3), 1e-12)
	near(t, "the interval's width", p.Column("x.upper")[0]-p.Column("x.lower")[0], 0.45, 0.02)
}

func TestLinearForecast(t *testing.T) {
	p := forecast(level+gauge, "x\n6\n", ForecastOptions{Steps: 3})
	sd := math.Sqrt(4.0/3 + 3*0.5 + 2)
	near(t, "the deviation", p.Column("x.sd")[2], sd, 1e-12)
	near(t, "the upper end", p.Column("x.upper")[2], 5+1.959963984540054*sd, 1e-12)
}

func TestForecastWithLags(t *testing.T) {
	autoregression := `observed "x" { given = [latent.z]; lags = 2;
		emission "gaussian" { covariance = "diag"; means = [1, 1]; variances = [4, 4]; coefficients = [[[0.5, 0.2]], [[0.5, 0.2]]] } };`
	for _, law := range []string{moves, ending} {
		p := forecast(chain("z", law)+autoregression, "x\n0\n20\n10\n", ForecastOptions{Steps: 3})
		near(t, "the first mean", p.Column("x")[0], 10, 1e-12)
		near(t, "the first deviation", p.Column("x.sd")[0], 2, 1e-12)
		sd := 2 * math.Sqrt(1+0.5*0.5+0.45*0.45)
		near(t, "the third mean", p.Column("x")[2], 7, 0.06)
		near(t, "the third deviation", p.Column("x.sd")[2], sd, 0.05)
		near(t, "the third lower end", p.Column("x.lower")[2], 7-1.96*sd, 0.15)
		if !slices.Equal(p.Simulated, []string{"x"}) {
			t.Errorf("the simulated nodes are %v", p.Simulated)
		}
	}
	// After the data, z is N(5, 4/3). Two steps on, x = 1.5 z + 1.5 w₁ + w₂ + 0.5 v₁ + v₂ + 0.25·7.
	p := forecast(level+echo, "x\n2\n7\n", ForecastOptions{Steps: 2})
	near(t, "the linear mean", p.Column("x")[1], 1.5*5+0.25*7, 0.06)
	near(t, "the linear deviation", p.Column("x.sd")[1], math.Sqrt(2.25*(4.0/3+0.5)+0.5+1.25*2), 0.05)
}

func TestAnInputThatIsModelledIsSimulated(t *testing.T) {
	p := forecast(chain("z", moves)+`observed "y" { given = [latent.z]; inputs = ["x"];
		emission "gaussian" { covariance = "diag"; means = [0, 0]; variances = [1, 1]; coefficients = [[[3]], [[3]]] } };`+plain, "", ForecastOptions{Steps: 1})
	near(t, "the mean", p.Column("y")[0], 3*0.8, 0.1)
}

func TestForecastAfterACertainEnd(t *testing.T) {
	p := forecast(chain("z", "transition = [[0, 1], [0, 0]]; terminal = [0, 1]")+plain, "", ForecastOptions{Steps: 4})
	for step, want := range []float64{0, 0.4, 1, 1} {
		near(t, "ended", p.Column("ended")[step], want, 1e-15)
	}
	near(t, "the last mean", p.Column("x")[1], 2, 1e-15)
	near(t, "a mean after the end", p.Column("x")[2], math.NaN(), 0)
}

func TestEachSequenceHasItsOwnInputs(t *testing.T) {
	m := model(`sequence = "id"; time = "t"`, kinds["mixture inputs"])
	data := read(m, "id,t,x,u\nfirst,1,0,0\nsecond,1,0,0\n")
	p := must(Forecast(background, m, data, ForecastOptions{Steps: 2, Inputs: inputs(m, "id,t,u\nsecond,3,4\nsecond,2,3\nfirst,2,1\nfirst,3,2\n")}))
	for row, got := range p.Column("z.a") {
		near(t, "z.a", got, 0.3/(0.3+0.7*math.Exp(1.2*float64(row+1))), 1e-12)
	}
	for csv, want := range map[string]string{
		"id,u\nfirst,1\nfirst,2\n": `no inputs for the sequence "second"`, "u\n1\n": "2 rows of inputs are needed", "u,v\n1,1\n,1\n": `line 3, column "u"`,
	} {
		_, err := Forecast(background, m, data, ForecastOptions{Steps: 2, Inputs: inputs(m, csv)})
		fails(t, err, want)
	}
}

func TestRefusals(t *testing.T) {
	m := model("", chain("z", moves)+node("bare", "means = [0, 1]"))
	_, err := Forecast(background, m, nil, ForecastOptions{Steps: 1})
	fails(t, err, "x: the family bare has no mean and variance")
	_, err = Sample(background, m, SampleOptions{Length: 1})
	fails(t, err, "x: the family bare has no sampler")
	_, err = Residuals(background, m, read(m, fiveRow), 1)
	fails(t, err, "x: the family bare has no distribution function")
	_, err = Forecast(background, m, nil, ForecastOptions{Steps: math.MaxInt})
	fails(t, err, "more than the limit")

	m = model("", chain("z", moves)+lagged)
	_, err = Forecast(background, m, read(m, "x\n1\n2\nNA\n3\n"), ForecastOptions{Steps: 1})
	fails(t, err, `line 4, column "x": the cell is missing, but the forecast needs it as a lag`)

	driven := chain("y", moves+`inputs = ["x"]; coefficients = [[[0], [1]], [[1], [0]]]`)
	_, err = Sample(background, model("", chain("z", moves)+driven+plain), SampleOptions{Length: 1})
	fails(t, err, "cannot be drawn ahead of it")
}
