package emissions

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/hmmrun/hmmrun/internal/kernel"
)

// GMM is a mixture of Gaussians in each state.
type GMM struct{}

const gmmMaxComponents = 4096

// Describe implements Family.
func (GMM) Describe() Description {
	return Description{
		Name:       "gmm",
		Summary:    "real numbers, from a mixture of Gaussians in each state",
		Attributes: []Attribute{{Name: "components", Kind: Number, Required: true}, gaussianCovarianceAttribute()},
	}
}

// Configure implements Family.
func (GMM) Configure(setup Setup) (Emission, error) {
	count := setup.Numbers["components"]
	if count < 1 || count > gmmMaxComponents || count != math.Floor(count) {
		return nil, &AttributeError{"components", fmt.Sprintf("must be a whole number from 1 to %d", gmmMaxComponents)}
	}
	normals, err := newGaussianEmission(setup, int(count))
	if err != nil {
		return nil, err
	}
	return &gmmEmission{normals: normals, states: setup.States, components: int(count)}, nil
}

// gmmEmission puts one value for each cell before the Gaussians' vectors: its weight among the
// parameters, and its expected count among the statistics.
type gmmEmission struct {
	normals            *gaussianEmission
	states, components int
}

func (e *gmmEmission) Layout() Layout {
	weights := Parameter{Name: "weights", Shape: []int{e.components}, Constraint: Simplex}
	return Layout{
		Parameters: append([]Parameter{weights}, e.normals.layout.Parameters...),
		Statistics: e.normals.cells + e.normals.layout.Statistics,
	}
}

func (e *gmmEmission) Check(rows Block) error { return e.normals.Check(rows) }

func (e *gmmEmission) At(params []float64) (Density, error) {
	cells := e.normals.cells
	d := &gmmDensity{gmmEmission: e, weights: params[:cells], logWeights: make([]float64, cells)}
	for cell, weight := range d.weights {
		if weight < 0 || gaussianNotFinite(weight) {
			return nil, &AttributeError{"weights", "must be from 0 to 1"}
		}
		d.logWeights[cell] = math.Log(weight)
	}
	var err error
	if d.cells, err = e.normals.at(params[cells:]); err != nil {
		return nil, err
	}
	return d, nil
}

type gmmDensity struct {
	*gmmEmission
	cells               *gaussianDensity
	weights, logWeights []float64
}

// shares returns each component's share of the piece's rows in one state. The state's likelihood
// is sums·e^shifts. A row too far out for any component is shared by the weights, so that a start covers it.
func (d *gmmDensity) shares(state int, p *gaussianPiece) (shares Matrix, shifts, sums []float64) {
	p.components.Resize(d.components+2, p.to-p.from)
	shares = p.components.RowRange(0, d.components)
	shifts, sums = p.components.Row(d.components), p.components.Row(d.components+1)
	for m := range d.components {
		cell := state*d.components + m
		d.cells.logDensity(shares.Row(m), cell, p, d.logWeights[cell])
	}
	kernel.ExpShifted(shares, shifts)
	kernel.Normalize(shares, sums)
	if kernel.Sum(shifts) <= kernel.Lowest {
		for j, shift := range shifts {
			if shift == kernel.Lowest {
				shifts[j] = math.Inf(-1)
				for m := range d.components {
					shares.Set(m, j, d.weights[state*d.components+m])
				}
			}
		}
	}
	return shares, shifts, sums
}

func (d *gmmDensity) LogLikelihood(dst Matrix, rows Block) error {
	for p := range d.cells.pieces(rows) {
		for state := range d.states {
			_, shifts, sums := d.shares(state, p)
			out := dst.Row(state)[p.from:p.to]
			kernel.Log(out, sums)
			kernel.AddScaled(out, 1, shifts)
			gaussianPut(out, p.voidRows, 0)
		}
	}
	return nil
}

func (d *gmmDensity) Accumulate(stats []float64, rows Block, weights Matrix) error {
	for p := range d.cells.pieces(rows) {
		own := d.cells.trimmed(weights, p)
		for state := range d.states {
			shares, _, _ := d.shares(state, p)
			kernel.ScaleColumns(shares, shares, own.Row(state))
			for m := range d.components {
				cell, share := state*d.components+m, shares.Row(m)
				gaussianPut(share, p.voidRows, 0)
				stats[cell] += kernel.Sum(share)
				d.cells.addStatistics(stats[len(d.weights):], cell, p, share)
			}
		}
	}
	return nil
}

func (d *gmmDensity) Maximize(next []float64, held []bool, stats []float64) error {
	return d.maximize(next, held, stats, false)
}

func (d *gmmDensity) maximize(next []float64, held []bool, stats []float64, starting bool) error {
	var smoothing float64
	if starting {
		smoothing = 1
	}
	cells := len(d.weights)
	d.maximizeWeights(next, held, stats[:cells], smoothing)
	return d.cells.maximize(next[cells:], held[cells:], stats[cells:], starting)
}

func (e *gmmEmission) maximizeWeights(params []float64, held []bool, counts []float64, smoothing float64) {
	for from := 0; from < len(counts); from += e.components {
		to := from + e.components
		MaximizeSimplex(params[from:to], held[from:to], counts[from:to], smoothing)
	}
}

func (d *gmmDensity) Collapsed() ([]bool, error) {
	cells, err := d.cells.Collapsed()
	if err != nil {
		return nil, err
	}
	collapsed := make([]bool, d.states)
	for state := range collapsed {
		collapsed[state] = slices.Contains(cells[state*d.components:][:d.components], true)
	}
	return collapsed, nil
}

func (d *gmmDensity) Sample(rows Block, states []int, seed uint64) error {
	random, noise := rand.New(rand.NewPCG(seed, 0)), make([]float64, d.cells.dim)
	for row, state := range states[:rows.Cols] {
		first := state * d.components
		m, ok := gmmChoose(d.weights[first:][:d.components], random)
		if !ok {
			return &AttributeError{"weights", "must sum to 1"}
		}
		d.cells.draw(first+m, rows, row, random, noise)
	}
	return nil
}

// gmmChoose draws an index in proportion to the weights, if any is positive.
func gmmChoose(weights []float64, random *rand.Rand) (index int, ok bool) {
	rest := random.Float64() * kernel.Sum(weights)
	for i, weight := range weights {
		if weight > 0 {
			index, ok = i, true
			if rest -= weight; rest < 0 {
				break
			}
		}
	}
	return index, ok
}

// average sets dst[state·columns+column][row] to the mean of f over the state's components.
func (d *gmmDensity) average(dst Matrix, rows Block, f func(cell, column, row int) float64) {
	dim := d.cells.dim
	for i := range d.states * dim {
		first := i / dim * d.components
		for row := range rows.Cols {
			var sum float64
			for m, weight := range d.weights[first:][:d.components] {
				sum += weight * f(first+m, i%dim, row)
			}
			dst.Set(i, row, sum)
		}
	}
}

func (d *gmmDensity) Moments(means, variances Matrix, rows Block) error {
	d.average(means, rows, func(cell, column, row int) float64 { return d.cells.mean(cell, column, rows, row) })
	d.average(variances, rows, func(cell, column, row int) float64 {
		offset := d.cells.mean(cell, column, rows, row) - means.At(cell/d.components*d.cells.dim+column, row)
		return d.cells.variance(cell, column) + offset*offset
	})
	return nil
}

func (d *gmmDensity) CDF(dst Matrix, rows Block) error {
	d.average(dst, rows, func(cell, column, row int) float64 { return d.cells.cdf(cell, column, rows, row) })
	return nil
}
