package inference

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/hmmrun/hmmrun/graph"
)

var firstProblem = flag.Int("problems", 0, "run TestDefaultFitAgainstManyStarts on 30 problems, numbered from this one")

// generatedProblem is a Gaussian chain or mixture whose states overlap, and of which some are rare.
type generatedProblem struct {
	*Fitter
	title string
	truth []float64
}

func generateProblem(t testing.TB, number int) generatedProblem {
	rng := rand.New(rand.NewPCG(uint64(number), 77))
	k, dim, kind, redraw := 3+number%8, 1+rng.IntN(3), "chain", 0.1+0.3*rng.Float64()
	if number%3 == 0 {
		kind, redraw, dim = "mixture", 1, max(dim, 2)
	}
	shares := make([]float64, k)
	for state := range shares {
		if shares[state] = 0.7 + 0.6*rng.Float64(); state%3 == 2 {
			shares[state] /= 5
		}
	}
	// Each mean lies 1.5 to 3.5 standard deviations from its nearest neighbour.
	means := [][]float64{make([]float64, dim)}
	for len(means) < k {
		mean, nearest := slices.Clone(means[rng.IntN(len(means))]), math.Inf(1)
		for d := range mean {
			mean[d] += 3 * rng.NormFloat64()
		}
		for _, other := range means {
			nearest = min(nearest, floats.Distance(mean, other, 2))
		}
		if nearest > 1.5 && nearest < 3.5 {
			means = append(means, mean)
		}
	}
	variances := make([]float64, k*dim)
	for i := range variances {
		variances[i] = math.Pow(0.7+0.6*rng.Float64(), 2)
	}
	states, columns := stickyStates(rng, (100+rng.IntN(200))*k, redraw, shares...), make([][]float64, dim)
	for _, state := range states {
		for d := range columns {
			columns[d] = append(columns[d], means[state][d]+math.Sqrt(variances[state*dim+d])*rng.NormFloat64())
		}
	}
	f := numbers(columns...).fitter(t, oneLatent(kind, fmt.Sprint("states = ", k), dim, "gaussian", `covariance = "diag"`))
	g, z, truth := f.Graph, f.Graph.Latents[0], slices.Clone(f.Graph.Values)
	floats.Scale(1/floats.Sum(shares), shares)
	copy(graph.In(truth, z.Initial.Span), shares)
	copy(graph.In(truth, g.Parameter("x", "means").Span), slices.Concat(means...))
	copy(graph.In(truth, g.Parameter("x", "variances").Span), variances)
	for from := 0; z.Chain && from < k; from++ {
		row := graph.In(truth, z.Transition.Span)[from*k:][:k]
		floats.ScaleTo(row, redraw, shares)
		row[from] += 1 - redraw
	}
	return generatedProblem{f, fmt.Sprintf("%d: %s of %d states in %d columns", number, kind, k, dim), truth}
}

// bestOfStarts runs each of n starts to convergence, and returns the best sound log-likelihood
// and how many came within 0.1 of it.
func (p generatedProblem) bestOfStarts(t testing.TB, n int) (top float64, reached int) {
	s, ends := newSeeder(p.Graph, p.Data), []float64{math.Inf(-1)}
	for attempt := range n {
		params, err := s.start(attempt, rand.New(rand.NewPCG(500, uint64(attempt))))
		if err != nil {
			t.Fatal(err)
		}
		c := climbFrom(t, p.Fitter, params, 1e-3)
		if c.LogLikelihood > slices.Max(ends)-1 {
			c = climbFrom(t, p.Fitter, c.Params, 1e-4)
		}
		if !c.Unsound {
			ends = append(ends, c.LogLikelihood)
		}
	}
	top = slices.Max(ends)
	return top, len(slices.DeleteFunc(ends, func(end float64) bool { return end < top-0.1 }))
}

// TestDefaultFitAgainstManyStarts takes minutes:
//
//	go test ./inference -run ManyStarts -v -problems 2000
func TestDefaultFitAgainstManyStarts(t *testing.T) {
	if *firstProblem == 0 {
		t.Skip("needs -problems")
	}
	held := 0
	for number := *firstProblem; number < *firstProblem+30; number++ {
		p := generateProblem(t, number)
		fit, fromTruth := mustFit(t, p.Fitter), climbFrom(t, p.Fitter, p.truth, 1e-4)
		top, reached := p.bestOfStarts(t, 500)
		if !fit.Unsound && fit.LogLikelihood > top-0.1 && (fromTruth.Unsound || fit.LogLikelihood > fromTruth.LogLikelihood-0.1) {
			held++
		}
		t.Logf("%-42s %+6.2f over the best of 500 (%3d reached it), %+6.2f over EM from the truth",
			p.title, fit.LogLikelihood-top, reached, fit.LogLikelihood-fromTruth.LogLikelihood)
	}
	if t.Logf("within 0.1 of both on %d of 30", held); held < 29 {
		t.Fail()
	}
}
