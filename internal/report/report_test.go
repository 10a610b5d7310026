package report

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/internal/compare"
	"github.com/hmmrun/hmmrun/internal/job"
	"github.com/hmmrun/hmmrun/plugins"
	"github.com/hmmrun/hmmrun/specs"
)

// regimes returns a CSV file whose rows come from a sticky chain of two states.
func regimes(header string, rows int, cells func(row, state int, random *rand.Rand) string) string {
	var csv strings.Builder
	random, state := rand.New(rand.NewPCG(1, 2)), 0
	fmt.Fprintln(&csv, header)
	for row := range rows {
		if random.Float64() < 0.05 {
			state = 1 - state
		}
		fmt.Fprintln(&csv, cells(row, state, random))
	}
	return csv.String()
}

// prepare ranks a spec's models on a file. In the spec, a bar stands for a new line.
func prepare(t *testing.T, csv, settings, models string) Subject {
	t.Helper()
	folder := t.TempDir()
	source := strings.ReplaceAll(`data {|path = "data.csv"|`+settings+"|}|"+models, "|", "\n")
	for name, contents := range map[string]string{"data.csv": csv, "spec.hcl": source} {
		must(t, os.WriteFile(filepath.Join(folder, name), []byte(contents), 0o600))
	}
	spec, err := job.Load(filepath.Join(folder, "spec.hcl"), nil, job.Environment{Families: plugins.NewRegistry(plugins.Options{}), Threads: 2})
	must(t, err)
	data, err := spec.Read(t.Context(), spec.Models)
	must(t, err)
	t.Cleanup(func() { data.Close() })
	options := compare.Options{Fit: specs.Fit{Restarts: new(2), MaxIterations: new(60)}, Threads: 2, Solve: compare.Local}
	subject, err := Choose(t.Context(), spec.Models, "", data, options)
	must(t, err)
	return subject
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, subject Subject) string {
	t.Helper()
	var page strings.Builder
	must(t, Write(t.Context(), &page, subject))
	if bad := regexp.MustCompile(`.{0,40}(NaN|Inf\b|ZgotmplZ|%!).{0,40}`).FindString(page.String()); bad != "" {
		t.Errorf("the page holds %q", bad)
	}
	return page.String()
}

func model(latent, observed string) string {
	return `model "m" {|` + latent + `|observed "x" {|given = [latent.z]|` + observed + "|}|}"
}

const chain = `latent "chain" "z" { states = 2 }`

func TestOnlySectionsThatDoNotApplyAreLeftOut(t *testing.T) {
	csv := regimes("id,x,y,n,k,word,same,w", 240, func(row, state int, r *rand.Rand) string {
		x := fmt.Sprint(4*float64(state) + r.NormFloat64())
		if row%17 == 3 {
			x = "NA"
		}
		return fmt.Sprintf("%d,%s,%f,%d,%d,w%d,7,2", row/80, x, r.NormFloat64(), r.IntN(3+5*state), r.IntN(4), r.IntN(2+state))
	})
	const many = `columns = ["x", "y"]|emission "gaussian" {|covariance = "tied"|means = [for i in range(32) : [i / 8, 0]]|covariances = [[1, 0], [0, 1]]|}`
	for name, c := range map[string]struct{ settings, model, want string }{
		"gaps":      {`sequence = "id"`, model(chain, `columns = ["x", "y"]|emission "gaussian" {}`), ""},
		"mixture":   {"", model(`latent "mixture" "z" { states = 2 }`, `columns = ["x", "y"]|emission "gmm" { components = 2 }`), ""},
		"lags":      {`sequence = "id"`, model(chain, `columns = ["y", "n"]|lags = 2|emission "gaussian" {}`), ""},
		"constant":  {"", model(chain, `columns = ["x", "same"]|emission "gaussian" { covariance = "diag" }`), ""},
		"many":      {"", model(`latent "mixture" "z" {|states = 32|weights = [for i in range(32) : 1 / 32]|}`, many), "convergence"},
		"counts":    {"", model(chain, `columns = ["n"]|emission "poisson" {}`), "scatter"},
		"inputs":    {"", model(chain, `inputs = ["y"]|emission "gaussian" {}`), "scatter forecast"},
		"weights":   {`weight = "w"`, model(chain, `emission "gaussian" {}`), "scatter residuals"},
		"symbols":   {"", model(chain, `columns = ["word"]|emission "multinomial" {}`), "scatter residuals forecast"},
		"tallies":   {"", model(chain, `columns = ["n", "k"]|emission "multinomial" {}`), "residuals forecast"},
		"visible":   {"", `model "m" {|latent "chain" "z" { labels = "word" }|}`, "densities scatter residuals forecast"},
		"linear":    {"", model(`latent "linear" "z" { dimension = 1 }`, `emission "linear" {}`), "densities scatter"},
		"factorial": {"", strings.Replace(model(chain+`|latent "chain" "v" { states = 2 }`, `emission "gaussian" {}`), "latent.z", "latent.v, latent.z", 1), "scatter"},
	} {
		t.Run(name, func(t *testing.T) {
			var omitted, reasons []string
			for _, match := range regexp.MustCompile(`id="(\w+)">\n.*\n<p class="omitted">(.*)`).FindAllStringSubmatch(write(t, prepare(t, csv, c.settings, c.model)), -1) {
				omitted, reasons = append(omitted, match[1]), append(reasons, match[2])
			}
			if got := strings.Join(omitted, " "); got != c.want {
				t.Errorf("left out %q, want %q: %q", got, c.want, reasons)
			}
		})
	}
}

var written = model(`latent "chain" "z" {|states = 2|initial = [0.5, 0.5]|transition = [[0.95, 0.05], [0.05, 0.95]]|}`,
	`columns = ["x", "y"]|emission "gaussian" {|means = [[0, 0], [8, 1]]|covariances = [[[1, 1.2], [1.2, 4]], [[1, 0], [0, 1]]]|}`)

func pairs(rows int) string {
	return regimes("x,y", rows, func(row, state int, r *rand.Rand) string {
		if row == 50 {
			return "9999,0"
		}
		return fmt.Sprintf("%.2f,%.2f", 8*float64(state)+r.NormFloat64(), r.NormFloat64())
	})
}

func TestOneRowHasAReport(t *testing.T) {
	if page := write(t, prepare(t, pairs(1), "", written)); !strings.Contains(page, "1 row in 1 sequence") {
		t.Error("the page lacks its facts")
	}
}

func TestExtremeValuesHaveAReport(t *testing.T) {
	heavy := model(`latent "mixture" "z" {|states = 1|weights = [1]|}`, `emission "student_t" {|locations = [3]|scales = [3]|degrees = [3]|}`)
	for _, cells := range []string{"1e150 -1e150 0", "1e16 10000000000000002", "0 1e-320 3e-320", "5 5 5", "NA NA 1"} {
		page := write(t, prepare(t, "x\n"+strings.ReplaceAll(cells, " ", "\n"), "", heavy))
		if !strings.Contains(page, "distribution of x") {
			t.Errorf("%s has no histogram", cells)
		}
	}
}

func TestAMillionRowsMakeASmallPage(t *testing.T) {
	page := write(t, prepare(t, pairs(1_000_000), "", written))
	if len(page) > 1e6 {
		t.Errorf("two columns take %d bytes", len(page))
	}
	if !strings.Contains(page, "x has 1 outlier off the scale") || !strings.Contains(page, `d="M0-5 5 4H-5z"`) {
		t.Error("the one outlier is not marked")
	}
}

func TestCurvesAndEllipsesAreTheModels(t *testing.T) {
	s, err := newStudy(t.Context(), prepare(t, pairs(400), "", written))
	must(t, err)
	if x := s.columns[0]; x.beyond != 1 || x.axis.to > 13 {
		t.Errorf("the outlier stretches the axis to %g", x.axis.to)
	}
	curves, err := s.fitted(s.columns[1], []float64{0.5})
	must(t, err)
	for state, normal := range []distuv.Normal{{Mu: 0, Sigma: 2}, {Mu: 1, Sigma: 1}} {
		if want := s.shares(s.g.Latents[0])[state] * normal.Prob(0.5); math.Abs(curves.At(state, 0)-want) > 1e-9 {
			t.Errorf("state %d has the density %g, want %g", state, curves.At(state, 0), want)
		}
	}
	draws, err := s.drawEachState(s.columns)
	must(t, err)
	o := ellipse(draws[0][0], draws[0][1], everything, everything)
	for i, x := range o.xs {
		y := o.ys[i]
		if distance := (4*x*x - 2.4*x*y + y*y) / (4 - 1.44); math.Abs(distance-5.99) > 0.3 {
			t.Fatalf("(%g, %g) lies at the squared distance %g, want the 95%% point of χ²(2)", x, y, distance)
		}
	}
}

func TestModelsWithDifferentLagsAreScoredOnTheSameRows(t *testing.T) {
	const latent = `latent "mixture" "z" {|states = 1|weights = [1]|}`
	subject := prepare(t, pairs(30), "", model(latent, `emission "gaussian" {|means = [0]|covariances = [9]|}`)+"|"+
		strings.Replace(model(latent, `lags = 1|emission "gaussian" {|means = [0]|covariances = [9]|coefficients = [0]|}`), `"m"`, `"lagged"`, 1))
	if a, b := subject.Ranking[0], subject.Ranking[1]; a.Observations != 29 || math.Abs(a.LogLikelihood-b.LogLikelihood) > 1e-9 {
		t.Errorf("got %+v and %+v", a, b)
	}
}

func TestAutocorrelationStaysWithinSequences(t *testing.T) {
	nan := math.NaN()
	correlations, counts := autocorrelation([]float64{1, -1, 1, 1, -1, nan, -1}, &graph.Data{Starts: []int{0, 3, 7}}, 2)
	if !floats.EqualApprox(correlations, []float64{-1, 1}, 1e-12) || !slices.Equal(counts, []float64{3, 2}) {
		t.Errorf("got %v from %v pairs", correlations, counts)
	}
}

func TestTicks(t *testing.T) {
	dates := func(from string, length time.Duration) axis {
		start, _ := time.Parse(time.DateOnly, from)
		return axis{from: float64(start.Unix()), to: float64(start.Add(length).Unix()), dates: true}
	}
	for want, a := range map[string]axis{
		"-0.2;0.0;0.2;0.4":                    {from: -0.3, to: 0.5},
		"1;2":                                 {from: 0.5, to: 2.5, whole: true},
		"0;5e+11;1e+12":                       {from: 0, to: 1.2e12},
		"1960;1980;2000":                      dates("1959-04-01", 50*365*24*time.Hour),
		"Jan 2021;Apr 2021;Jul 2021;Oct 2021": dates("2020-12-15", 340*24*time.Hour),
		"2020-03-01;2020-03-02;2020-03-03":    dates("2020-03-01", 60*time.Hour),
		"Mar 1 00:00;Mar 1 03:00;Mar 1 06:00": dates("2020-03-01", 8*time.Hour),
	} {
		var texts []string
		for _, tick := range a.ticks(4, 10) {
			texts = append(texts, tick.text)
		}
		if got := strings.Join(texts, ";"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
