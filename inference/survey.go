package inference

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/internal/kernel"
)

// survey is what moves need to know about one latent at an optimum.
type survey struct {
	shares kernel.Matrix // [state][row]
	// fits[a][b] is the log-likelihood of state a's rows under state b's emissions.
	fits kernel.Matrix
	// logs holds each row's log-likelihood under all the states together, whatever the rows around it.
	logs []float64
}

func (s *seeder) surveyAt(params []float64) (surveys []survey, err error) {
	marginals, err := marginalsAt(context.Background(), s.graph, s.data, params)
	if err != nil {
		return nil, err
	}
	for latent, shares := range marginals {
		logs, err := s.emissionLogs(params, latent)
		if err != nil {
			return nil, err
		}
		v := survey{shares, kernel.NewMatrix(shares.Rows, shares.Rows), make([]float64, shares.Cols)}
		kernel.AddOuter(v.fits, shares, logs)
		for state := range shares.Rows {
			kernel.Affine(logs.Row(state), 1, logs.Row(state), math.Log(kernel.Sum(shares.Row(state))+kernel.Tiny))
		}
		sums := make([]float64, shares.Cols)
		kernel.ExpShifted(logs, v.logs)
		kernel.Normalize(logs, sums)
		kernel.Log(sums, sums)
		kernel.AddScaled(v.logs, 1, sums)
		surveys = append(surveys, v)
	}
	return surveys, nil
}

// emissionLogs returns finite log-likelihoods [state][row], from the factors of one latent alone.
func (s *seeder) emissionLogs(params []float64, latent int) (kernel.Matrix, error) {
	k, n := len(s.graph.Latents[latent].States), s.data.Rows()
	sum, logs := kernel.NewMatrix(k, n), kernel.NewMatrix(k, n)
	for i, f := range s.graph.Factors {
		if !belongsTo(f, latent) {
			continue
		}
		density, err := f.At(params)
		if err == nil {
			err = density.LogLikelihood(logs, s.blocks[i])
		}
		if err != nil {
			return sum, err
		}
		least := -1000.0
		if !isContinuous(s.graph, f) && f.Observed == 1 {
			least = -math.Log(float64(n)) // a symbol that a state has not seen is merely rare
		}
		for state := range k {
			own := sum.Row(state)
			for row, log := range logs.Row(state) {
				own[row] += max(log, least)
			}
		}
	}
	return sum, nil
}

// belongsTo reports whether a factor is an observation of one latent alone.
func belongsTo(f *graph.Factor, latent int) bool {
	return f.Role == graph.Observation && slices.Equal(f.Parents, []graph.Parent{{Latent: latent}})
}

// drawRanked draws the index of a key: the least most often, and each next less often.
func drawRanked(keys []float64, rng *rand.Rand) int {
	order := rng.Perm(len(keys)) // which breaks ties
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(keys[a], keys[b]) })
	rank := 0
	for rank+1 < len(order) && !math.IsInf(keys[order[rank+1]], 1) && rng.Float64() < 0.55 {
		rank++
	}
	return order[rank]
}

// losses returns what it would cost for each other state to take over one state's rows.
func (v survey) losses(state int) []float64 {
	losses := make([]float64, v.fits.Cols)
	kernel.Affine(losses, -1, v.fits.Row(state), v.fits.At(state, state))
	losses[state] = math.Inf(1)
	return losses
}

// expendable draws a state: any, a small one, or one whose rows another could explain.
func (v survey) expendable(rng *rand.Rand) int {
	keys, way := make([]float64, v.shares.Rows), rng.IntN(4)
	if way == 0 {
		return rng.IntN(len(keys))
	}
	for state := range keys {
		if keys[state] = kernel.Sum(v.shares.Row(state)); way > 1 {
			keys[state] = slices.Min(v.losses(state))
		}
	}
	return drawRanked(keys, rng)
}

// neighbour draws another state, favouring those that would explain this one's rows.
func (v survey) neighbour(state int, rng *rand.Rand) int {
	if losses := v.losses(state); rng.IntN(3) > 0 && slices.Min(losses) != 0 {
		return slices.Index(losses, slices.Min(losses))
	}
	return drawRanked(v.losses(state), rng)
}

// overworked draws a state, but not the given one: any, a large one, or one that fits its rows loosely.
func (v survey) overworked(except int, rng *rand.Rand) int {
	keys, way := make([]float64, v.shares.Rows), rng.IntN(4)
	for state := range keys {
		switch size := kernel.Sum(v.shares.Row(state)); {
		case state == except || size < 2 && except >= 0:
			keys[state] = math.Inf(1)
		case way == 0:
			keys[state] = rng.Float64()
		case way == 1:
			keys[state] = -size
		default:
			keys[state] = v.fits.At(state, state) / (size + kernel.Tiny)
		}
	}
	return drawRanked(keys, rng)
}
