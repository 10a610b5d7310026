package emissions

import (
	"math/rand/v2"
	"slices"

	"github.com/hmmrun/hmmrun/internal/linalg"
)

func (e *gaussianEmission) Start(params []float64, held []bool, rows Block, weights Matrix, seed uint64) error {
	e.guess(params, held, rand.New(rand.NewPCG(seed, 0)))
	return gaussianSettle(e, params, held, rows, weights)
}

// guess sets free parameters from the columns' descriptions alone. The means are scattered, so that
// cells that get no rows differ. The covariances are narrow, so that a mixture first gives each row
// to its nearest component.
func (e *gaussianEmission) guess(params []float64, held []bool, random *rand.Rand) {
	for i := range e.covarianceAt {
		if held[i] {
			continue
		}
		if params[i] = 0; i < e.coefficientAt {
			column := e.columns[i%e.dim]
			params[i] = column.Center + 0.5*column.Scale*random.NormFloat64()
		}
	}
	for i := range e.covariances() {
		covariance, held := gaussianCovariance(e, params, i), gaussianCovariance(e, held, i)
		if slices.Contains(held, true) {
			e.complete(covariance, held)
			continue
		}
		clear(covariance)
		for a := range e.width {
			covariance[a*(e.width+1)] = 1e-12 * e.spreadOf(i, a)
		}
	}
}

// spreadOf returns the squared scale of column a of covariance i.
func (e *gaussianEmission) spreadOf(i, a int) float64 {
	if !e.spherical {
		return gaussianSpread(e.columns[i%e.parts+a])
	}
	var mean float64
	for _, column := range e.columns {
		mean += gaussianSpread(column) / float64(e.dim)
	}
	return mean
}

// complete makes a partly held matrix positive definite, unless it is so already, by clearing its
// free covariances and raising its free variances.
func (e *gaussianEmission) complete(covariance []float64, held []bool) {
	n := e.width
	for factor := 1.0; factor < 1e30; factor *= 4 {
		if gaussianSymmetric(covariance, n) && linalg.Cholesky(slices.Clone(covariance), n, 1e-6) {
			return
		}
		for i := range covariance {
			switch a, b := i/n, i%n; {
			case held[i]:
			case held[b*n+a]:
				covariance[i] = covariance[b*n+a]
			case a == b:
				covariance[i] = factor * gaussianSpread(e.columns[a])
			default:
				covariance[i] = 0
			}
		}
	}
}

// gaussianStarter is the density of a Gaussian, or of a mixture of them.
type gaussianStarter interface {
	maximize(next []float64, held []bool, stats []float64, starting bool) error
}

// gaussianSettle turns a guess into a fit. The second step takes its statistics around good means,
// so it is precise however bad the guess; gaps need more steps to forget it.
func gaussianSettle(e Emission, params []float64, held []bool, rows Block, weights Matrix) error {
	steps := 2
	if rows.Gaps {
		steps = 4
	}
	stats := make([]float64, e.Layout().Statistics)
	for range steps {
		density, err := e.At(slices.Clone(params))
		if err != nil {
			return err
		}
		clear(stats)
		if err := density.Accumulate(stats, rows, weights); err != nil {
			return err
		}
		if err := density.(gaussianStarter).maximize(params, held, stats, true); err != nil {
			return err
		}
	}
	return nil
}

// shrink adds a fraction of a row with the columns' own spread to the scatter of covariance i,
// lifts it clear of the floor, and returns its new total weight.
func (s *gaussianStep) shrink(i int, scatter []float64, total float64) float64 {
	prior := 0.1 * float64(s.width)
	total += prior
	for a, floor := range s.floorsOf(i) {
		variance := &scatter[a*(s.width+1)]
		*variance += prior*s.spreadOf(i, a) + 2*floor*total + 32*gaussianConditioning**variance
	}
	return total
}
