package inference

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/hmmrun/hmmrun/graph"
)

// toyPath holds each latent's state at each row, after its state before the first.
type toyPath [][]int

func (p toyPath) index(m toyModel, parents []graph.Parent, t int) (index int) {
	for _, parent := range parents {
		state := p[parent.Latent][t+1]
		if parent.Previous {
			state = p[parent.Latent][t]
		}
		index = index*m.latents[parent.Latent].k + state
	}
	return index
}

// paths visits every path over a number of rows.
func (m toyModel) paths(rows int, visit func(toyPath)) {
	path := make(toyPath, len(m.latents))
	for i := range path {
		path[i] = make([]int, rows+1)
	}
	var fill func(cell int)
	fill = func(cell int) {
		if cell == len(path)*(rows+1) {
			visit(path)
			return
		}
		i, t := cell/(rows+1), cell%(rows+1)
		for state := 0; state < m.latents[i].k && (state == 0 || t > 0 || m.latents[i].mealy); state++ {
			path[i][t] = state
			fill(cell + 1)
		}
	}
	fill(0)
}

// move returns the chance of latent i's state at row t, given what came before.
func (m toyModel) move(i int, path toyPath, t int, row toyRow) float64 {
	l, index := m.latents[i], path.index(m, m.latents[i].given, t)
	if l.symbolic {
		index = 2*index + int(row.s)
	}
	if l.chain {
		index = index*l.k + path[i][t]
	}
	chances := slices.Clone(l.table[index])
	for to := 0; l.numeric && to < l.k; to++ {
		chances[to] *= math.Exp(l.slopes[index][to] * row.u)
	}
	return chances[path[i][t+1]] / floats.Sum(chances) * floats.Sum(l.table[index])
}

// chance returns the probability of a path and the rows together, straight from the definitions.
func (m toyModel) chance(path toyPath, rows []toyRow) float64 {
	chance := 1.0
	for t, row := range rows {
		if !math.IsNaN(row.x) {
			chance *= distuv.Normal{Mu: m.means[path.index(m, m.parents, t)], Sigma: 1}.Prob(row.x)
		}
	}
	for i, l := range m.latents {
		states, age := path[i], 0.0
		for t, row := range rows {
			switch {
			case !math.IsNaN(row.labels[i]) && int(row.labels[i]) != states[t+1]:
				return 0
			case t == 0 && l.mealy:
				chance *= l.initial[states[0]] * m.move(i, path, t, row)
			case t == 0 && l.chain:
				chance *= l.initial[states[1]]
			case l.rates != nil && states[t+1] == states[t]:
				age++
			case l.rates != nil:
				chance, age = chance*distuv.Poisson{Lambda: l.rates[states[t]]}.Prob(age)*m.move(i, path, t, row), 0
			default:
				chance *= m.move(i, path, t, row)
			}
		}
		last := states[len(rows)]
		if l.terminal != nil {
			chance *= l.terminal[last]
		}
		if l.rates != nil && l.terminal != nil {
			chance *= distuv.Poisson{Lambda: l.rates[last]}.Prob(age)
		} else if l.rates != nil {
			chance *= distuv.Poisson{Lambda: l.rates[last]}.Survival(age - 1)
		}
	}
	return chance
}

func TestInferenceEqualsEnumeration(t *testing.T) {
	possible := 0
	for seed := range uint64(400) {
		rng := rand.New(rand.NewPCG(seed, 0))
		toy := randomToy(rng)
		sequences := toy.rows(rng, 4, 1+rng.IntN(4), 1+rng.IntN(3))
		model, data := compileToy(t, toy.spec(), sequences)
		near := func(what string, got, want float64) {
			if got != want && !(math.Abs(got-want) < 1e-9) {
				t.Fatalf("seed %d: %s is %v, want %v\n%s", seed, what, got, want, toy.spec())
			}
		}
		e := &Evaluator{Data: data, Threads: 1}
		score, _ := e.Run(t.Context(), model, Query{})
		marginals, _, _ := e.Marginals(t.Context(), model)
		path := newPath(model, data)
		decoded, _ := e.Run(t.Context(), model, Query{Path: path})
		var wantScore, wantBest float64
		for s, rows := range sequences {
			var total, best, chosen float64
			sums := map[[3]int]float64{}
			toy.paths(len(rows), func(p toyPath) {
				chance, same := toy.chance(p, rows), true
				total, best = total+chance, max(best, chance)
				for i := range p {
					for row, state := range p[i][1:] {
						sums[[3]int{i, state, data.Starts[s] + row}] += chance
						same = same && int(path[i][data.Starts[s]+row]) == state
					}
				}
				if same {
					chosen = max(chosen, chance)
				}
			})
			wantScore, wantBest = wantScore+rows[0].weight*math.Log(total), wantBest+rows[0].weight*math.Log(best)
			if math.IsInf(score.LogLikelihood, -1) {
				continue
			}
			near("the chosen path's share of the best", chosen/best, 1)
			for at, sum := range sums {
				near("a marginal", marginals[at[0]].At(at[1], at[2]), sum/total)
			}
		}
		near("the score", score.LogLikelihood, wantScore)
		near("the best path's score", decoded.LogLikelihood, wantBest)
		if !math.IsInf(wantScore, -1) {
			possible++
		}
	}
	if possible < 250 || possible == 400 {
		t.Errorf("%d of 400 models could produce their data; both kinds must be tried", possible)
	}
}

func newPath(m *Model, data *graph.Data) (path [][]uint16) {
	for range m.Graph.Latents {
		path = append(path, make([]uint16, data.Rows()))
	}
	return path
}

// TestMaximizationClimbs takes bare M-steps, without the EM loop's safeguard. Only the logit's
// Newton step may overshoot.
func TestMaximizationClimbs(t *testing.T) {
	climbed := 0
	for seed := range uint64(200) {
		rng := rand.New(rand.NewPCG(seed, 1))
		toy := randomToy(rng)
		model, data := compileToy(t, toy.spec(), toy.rows(rng, 30, 25, 9, 1, 14))
		if slices.ContainsFunc(toy.latents, func(l toyLatent) bool { return l.numeric }) {
			continue
		}
		g, params, last := model.Graph, model.Params, math.Inf(-1)
		for step := range 8 {
			stats := make([]float64, g.Statistics)
			score, err := (&Evaluator{Data: data, Threads: 1}).Expect(t.Context(), g, params, stats)
			if step == 0 && math.IsInf(score, -1) {
				break
			}
			if err == nil {
				params, err = g.Maximize(params, stats)
			}
			if err != nil || score < last-1e-9 {
				t.Fatalf("seed %d, step %d: from %v to %v (%v)\n%s", seed, step, last, score, err, toy.spec())
			}
			if last = score; step == 7 {
				climbed++
			}
		}
	}
	if climbed < 80 {
		t.Errorf("only %d models were tried", climbed)
	}
}

// TestEMEndsAtAMaximum shows that the statistics are right for every feature: where EM stops,
// no small step in any direction raises the likelihood.
func TestEMEndsAtAMaximum(t *testing.T) {
	converged := 0
	for seed := range uint64(60) {
		rng := rand.New(rand.NewPCG(seed, 2))
		toy := randomToy(rng)
		model, data := compileToy(t, toy.spec(), toy.rows(rng, 60, 30, 20, 1, 12))
		g, e, run := model.Graph, &Evaluator{Data: data, Threads: 1}, &Run{Params: model.Params}
		if score, _ := e.Run(t.Context(), model, Query{}); math.IsInf(score.LogLikelihood, -1) {
			continue
		}
		if err := (&EM{Graph: g, Data: e, Tolerance: 1e-9, Accelerate: true}).Climb(t.Context(), run, 400); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		for i := 1; i < len(run.Trace); i++ {
			if run.Trace[i] < run.Trace[i-1]-1e-7 {
				t.Fatalf("seed %d: the trace falls: %v", seed, run.Trace)
			}
		}
		if !run.Converged {
			continue
		}
		converged++
		for i := range 2 * len(run.Params) {
			if math.Abs(run.Params[i/2]) < 1e-12 { // on the boundary, where a logit's slope is unbounded
				continue
			}
			point := g.Unconstrain(run.Params)
			point[i/2] += 1e-4 * float64(2*(i%2)-1)
			if score, _ := e.Expect(t.Context(), g, g.Constrain(point, run.Params), nil); score > run.LogLikelihood+1e-5 {
				t.Fatalf("seed %d: a step in parameter %d gains %g\n%s", seed, i/2, score-run.LogLikelihood, toy.spec())
			}
		}
	}
	if converged < 30 {
		t.Errorf("only %d models converged", converged)
	}
}
