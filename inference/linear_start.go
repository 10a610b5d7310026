package inference

import (
	"errors"
	"math/rand/v2"

	"github.com/hmmrun/hmmrun/graph"
)

// linearStart returns the attempt-th starting point of a graph with a linear latent.
func linearStart(g *graph.Graph, data *graph.Data, attempt int, rng *rand.Rand) ([]float64, error) {
	return nil, errors.ErrUnsupported
}
