package inference

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

const twoChains = `
latent "chain" "a" { states = 2 }
latent "chain" "b" { states = 2 }
observed "x0" {
  given = [latent.a, latent.b]
  emission "gaussian" { covariance = "tied" }
}`

const onTransitions = `
latent "chain" "z" { states = 2 }
observed "x0" {
  given = [latent.z.previous, latent.z]
  emission "gaussian" { covariance = "tied" }
}`

const switchingRegression = `
latent "mixture" "z" { states = 3 }
observed "x0" {
  given  = [latent.z]
  inputs = ["x1"]
  emission "gaussian" {}
}`

// searchProblem makes rows, and returns them with a model and each latent's true states.
type searchProblem func(rng *rand.Rand) (fitRows, string, [][]int)

var searchProblems = map[string]searchProblem{
	"a rare state": func(rng *rand.Rand) (fitRows, string, [][]int) {
		z := stickyStates(rng, 1200, 1, 1, 1, 0.03, 1)
		return numbers(aroundMeans(rng, z, 0, 5, 10, 15)), oneLatent("mixture", "states = 4", 1, "gaussian", ""), [][]int{z}
	},
	"symbols": func(rng *rand.Rand) (fitRows, string, [][]int) {
		z, x := stickyStates(rng, 1200, 0.1, 1, 1, 1), []float64(nil)
		for _, state := range z {
			x = append(x, float64((2*state+rng.IntN(3))%6))
		}
		rows := fitRows{columns: [][]float64{x}, symbols: map[int][]string{0: {"a", "b", "c", "d", "e", "f"}}}
		return rows, oneLatent("chain", "states = 3", 1, "multinomial", ""), [][]int{z}
	},
	"a product of chains": func(rng *rand.Rand) (fitRows, string, [][]int) {
		a, b := stickyStates(rng, 1100, 0.1, 1, 1), stickyStates(rng, 1100, 0.2, 1, 1)
		x := aroundMeans(rng, a, 0, 6)
		for row := range x {
			x[row] += []float64{0, 4}[b[row]]
		}
		return numbers(x), twoChains, [][]int{a, b}
	},
	"emissions on transitions": func(rng *rand.Rand) (fitRows, string, [][]int) {
		z, moves := stickyStates(rng, 1100, 0.4, 1, 1), []int{0}
		for row := 1; row < len(z); row++ {
			moves = append(moves, 2*z[row-1]+z[row])
		}
		return numbers(aroundMeans(rng, moves, 0, 9, -4, 4)), onTransitions, [][]int{z}
	},
	"crossing lines": func(rng *rand.Rand) (fitRows, string, [][]int) {
		z := stickyStates(rng, 400, 1, 1, 1, 1)
		x, input := aroundMeans(rng, z, 0, 0, 0), aroundMeans(rng, z, 0, 0, 0)
		for row := range x {
			x[row] += []float64{-6, 0, 6}[z[row]] * input[row]
		}
		return numbers(x, input), switchingRegression, [][]int{z}
	},
	"left to right, unevenly": func(rng *rand.Rand) (fitRows, string, [][]int) {
		var z []int
		for state, length := range []int{8, 10, 150, 12} {
			z = append(z, slices.Repeat([]int{state}, length)...)
		}
		return numbers(aroundMeans(rng, z, 4, -4, 0, 4)), oneLatent("chain", "states = 4\ntopology = \"left_right\"", 1, "gaussian", ""), [][]int{z}
	},
	"mixtures within states": func(rng *rand.Rand) (fitRows, string, [][]int) {
		z, cells := stickyStates(rng, 1100, 0.1, 1, 1), []int(nil)
		for _, state := range z {
			cells = append(cells, 2*state+rng.IntN(2))
		}
		return numbers(aroundMeans(rng, cells, 0, 12, 6, 18)), oneLatent("chain", "states = 2", 1, "gmm", "components = 2"), [][]int{z}
	},
	"durations": func(rng *rand.Rand) (fitRows, string, [][]int) {
		var z []int
		for state := 0; len(z) < 200; state = 1 - state {
			z = append(z, slices.Repeat([]int{state}, 2+3*state+rng.IntN(3))...)
		}
		return numbers(aroundMeans(rng, z, 0, 2)), oneLatent("chain", "states = 2\nduration \"poisson\" {}", 1, "gaussian", ""), [][]int{z}
	},
	"a few labels": func(rng *rand.Rand) (fitRows, string, [][]int) {
		z := stickyStates(rng, 500, 0.2, 1, 1, 1)
		labels := slices.Repeat([]float64{math.NaN()}, len(z))
		labels[slices.Index(z, 0)], labels[slices.Index(z, 2)] = 0, 2
		rows := fitRows{columns: [][]float64{aroundMeans(rng, z, 8, 0, 4), labels}, symbols: map[int][]string{1: {"a", "b", "c"}}}
		return rows, oneLatent("chain", `labels = "x1"`, 1, "gaussian", ""), [][]int{z}
	},
}

func TestSearchDoesAsWellAsKnowingTheStates(t *testing.T) {
	for name, problem := range searchProblems {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rows, model, states := problem(rand.New(rand.NewPCG(1, 2)))
			f := rows.fitter(t, model)
			fit, known := mustFit(t, f), fitFromStates(t, f, states...)
			if fit.Unsound || !fit.Converged || fit.LogLikelihood < known.LogLikelihood-0.1 {
				t.Errorf("got %.3f (unsound %v, converged %v), but the true states lead to %.3f", fit.LogLikelihood, fit.Unsound, fit.Converged, known.LogLikelihood)
			}
		})
	}
}

func TestMovesMendAPoorStart(t *testing.T) {
	p := generateProblem(t, 19)
	s := &search{Fitter: p.Fitter, seeder: newSeeder(p.Graph, p.Data), effort: effort{patience: 40, briefly: 40, passes: 1e4, length: 100}}
	s.Restarts = 1
	want := climbFrom(t, p.Fitter, p.truth, 1e-4).LogLikelihood
	if err := s.run(t.Context(), s.fresh(1)); err != nil || s.optima[0].LogLikelihood > want-10 {
		t.Fatal("the start is not poor, so this problem shows nothing", err)
	}
	if err := s.improve(t.Context()); err != nil || s.optima[0].LogLikelihood < want-0.1 || s.restarts != 1 {
		t.Errorf("got %.3f from %d starts, %v; want %.3f from one", s.optima[0].LogLikelihood, s.restarts, err, want)
	}
}

func TestLinearSearchFindsTwoCycles(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	x := make([]float64, 200)
	for row := range x {
		x[row] = 2*math.Sin(1.1*float64(row)) + 1.2*math.Sin(2.5*float64(row)+1) + rng.NormFloat64()
	}
	f := numbers(x).fitter(t, oneLatent("linear", "dimension = 4", 1, "linear", ""))
	noiseAlone := -100 * math.Log(2*math.Pi*math.E) // missing the lesser cycle costs about 30
	for f.Seed = 1; f.Seed <= 2; f.Seed++ {
		if fit := mustFit(t, f); fit.LogLikelihood < noiseAlone-15 {
			t.Errorf("seed %d: log-likelihood %g, want about %g", f.Seed, fit.LogLikelihood, noiseAlone)
		}
	}
}
