package predict

import (
	"math"
	"slices"

	"github.com/hmmrun/hmmrun/emissions"
	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/inference"
	"github.com/hmmrun/hmmrun/internal/kernel"
)

// mixture is one observed node's predictive distribution at each of some rows: the family's
// distribution in each state, weighted by that state's chance. Its results are [column][row].
type mixture struct {
	*graph.Factor
	index   int
	density emissions.Density
	purpose string
	// circular says that the values are angles. They are then measured within π of the circular mean.
	circular bool

	rows    []int     // of the data
	weights []float64 // [row][state]

	block                    emissions.Block
	means, variances, chance kernel.Matrix // [state·columns+column][row]
	mean, sd                 kernel.Matrix
	before                   kernel.Matrix // what unwrapped gives where the circle is cut
}

func newMixture(m *inference.Model, factor int, purpose string) *mixture {
	f := m.Graph.Factors[factor]
	return &mixture{Factor: f, index: factor, density: m.Density(factor), purpose: purpose, circular: isCircular(f)}
}

func isCircular(f *graph.Factor) bool {
	return slices.ContainsFunc(f.Layout.Parameters, func(p emissions.Parameter) bool { return p.Constraint == emissions.Angle })
}

// nearest returns the angle that equals x and lies within π of center.
func nearest(x, center float64) float64 { return center + math.Remainder(x-center, 2*math.Pi) }

// add adds a row, at which the latents are as believed.
func (x *mixture) add(row int, belief *inference.Belief) {
	x.rows, x.weights = append(x.rows, row), slices.Grow(x.weights, x.States)[:len(x.weights)+x.States]
	belief.Weights(x.weights[len(x.weights)-x.States:], x.index)
}

func (x *mixture) clear() { x.rows, x.weights = x.rows[:0], x.weights[:0] }

// fill copies the rows' cells into the block.
func (x *mixture) fill(data *graph.Data) {
	x.block.Resize(len(x.Columns), len(x.rows))
	x.block.Gaps = data.HasGaps(x.Factor)
	for i, column := range x.Columns {
		cells := x.block.Row(i)
		for j, row := range x.rows {
			cells[j] = data.Columns[column][row]
		}
	}
}

func (x *mixture) newResult() kernel.Matrix { return kernel.NewMatrix(x.Observed, len(x.rows)) }

// average returns the weighted mean of term over the states. A state with no chance has no say,
// even if its term is infinite.
func (x *mixture) average(column, j int, term func(pair int) float64) (sum float64) {
	for state, weight := range x.weights[j*x.States:][:x.States] {
		if weight > 0 {
			sum += weight * term(state*x.Observed+column)
		}
	}
	return sum
}

// moments sets mean and sd.
func (x *mixture) moments() error {
	x.means.Resize(x.States*x.Observed, len(x.rows))
	x.variances.Resize(x.means.Rows, x.means.Cols)
	if err := x.density.Moments(x.means, x.variances, x.block); err != nil {
		return lacking(err, x.Factor, "mean and variance (Moments)", x.purpose)
	}
	x.mean, x.sd = x.newResult(), x.newResult()
	for column := range x.Observed {
		for j := range x.rows {
			if x.circular {
				x.unwrapMeans(column, j)
			}
			mean := x.average(column, j, func(pair int) float64 { return x.means.At(pair, j) })
			variance := x.average(column, j, func(pair int) float64 {
				offset := x.means.At(pair, j) - mean
				return x.variances.At(pair, j) + offset*offset
			})
			if math.IsInf(mean, 0) {
				variance = math.Inf(1)
			}
			x.mean.Set(column, j, mean)
			x.sd.Set(column, j, math.Sqrt(variance))
		}
	}
	if !x.circular {
		return nil
	}
	x.before = x.newResult()
	return x.unwrapped(x.before, x.mean, -math.Pi)
}

// unwrapMeans moves each state's mean angle to within π of their circular mean.
func (x *mixture) unwrapMeans(column, j int) {
	sin := x.average(column, j, func(pair int) float64 { return math.Sin(x.means.At(pair, j)) })
	cos := x.average(column, j, func(pair int) float64 { return math.Cos(x.means.At(pair, j)) })
	for pair := column; pair < x.means.Rows; pair += x.Observed {
		x.means.Set(pair, j, nearest(x.means.At(pair, j), math.Atan2(sin, cos)))
	}
}

// cdf sets dst to the chance of a value no greater than at's. For angles, moments must come first.
func (x *mixture) cdf(dst, at kernel.Matrix) error {
	if !x.circular {
		dst.Fill(0)
		return x.addCDF(dst, at, 0)
	}
	err := x.unwrapped(dst, at, 0)
	for column := range x.Observed {
		kernel.AddScaled(dst.Row(column), -1, x.before.Row(column))
	}
	return err
}

// unwrapped sums the CDF over the turns of the circle, since a family keeps each state's angles
// within π of that state's own mean.
func (x *mixture) unwrapped(dst, at kernel.Matrix, shift float64) (err error) {
	dst.Fill(0)
	for turn := -2.0; turn <= 2 && err == nil; turn++ {
		err = x.addCDF(dst, at, shift+2*math.Pi*turn)
	}
	return err
}

func (x *mixture) addCDF(dst, at kernel.Matrix, shift float64) error {
	for column := range x.Observed {
		kernel.Affine(x.block.Row(column), 1, at.Row(column), shift)
	}
	x.chance.Resize(x.States*x.Observed, len(x.rows))
	if err := x.density.CDF(x.chance, x.block); err != nil {
		return lacking(err, x.Factor, "distribution function (CDF)", x.purpose)
	}
	for pair := range x.chance.Rows {
		sums, weights := dst.Row(pair%x.Observed), x.weights[pair/x.Observed:]
		for j, chance := range x.chance.Row(pair) {
			sums[j] += weights[j*x.States] * chance
		}
	}
	return nil
}

// symbols calls yield with the chance of each of a symbolic node's symbols at each row.
func (x *mixture) symbols(levels int, yield func(symbol, j int, chance float64)) error {
	block := emissions.Block{Matrix: kernel.NewMatrix(len(x.Columns), levels)}
	for symbol := range levels {
		block.Set(0, symbol, float64(symbol))
	}
	x.chance.Resize(x.States, levels)
	sums := kernel.NewMatrix(1, levels)
	for j := range x.rows {
		if j == 0 || len(x.Columns) > 1 { // the other columns may differ from row to row
			for i := 1; i < len(x.Columns); i++ {
				block.RowRange(i, i+1).Fill(x.block.At(i, j))
			}
			if err := x.density.LogLikelihood(x.chance, block); err != nil {
				return err
			}
			for state := range x.States {
				kernel.Exp(x.chance.Row(state), x.chance.Row(state))
			}
		}
		kernel.MatMul(sums, kernel.Dense(x.weights[j*x.States:], 1, x.States), x.chance)
		for symbol, chance := range sums.Row(0) {
			yield(symbol, j, min(chance, 1))
		}
	}
	return nil
}
