package inference

import (
	"math/rand/v2"

	"github.com/hmmrun/hmmrun/internal/kalman"
)

// LinearFilter follows a linear latent row by row. A row has a value for each of the graph's Columns.
type LinearFilter = kalman.Filter

// LinearSampler draws a linear model's rows one at a time.
type LinearSampler = kalman.Sampler

// NewLinearFilter returns a filter that stands before the first row.
func NewLinearFilter(m *Model) *LinearFilter { return kalman.NewFilter(m.system) }

// NewLinearSampler returns a sampler that stands before the first row.
func NewLinearSampler(m *Model, rng *rand.Rand) *LinearSampler {
	return kalman.NewSampler(m.system, rng)
}
