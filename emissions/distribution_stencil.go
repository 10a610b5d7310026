package emissions

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/hmmrun/hmmrun/internal/kernel"
)

// stencilStep is the finite-difference step, in a parameter's units.
const stencilStep = 1e-3

// stencil gives the numerical M-step statistics that add: the weighted changes in log-density
// at points around the current parameters. Regression needs no more points, by the chain rule.
//
// The points come in opposite pairs: first along each parameter, then along each two together.
type stencil struct {
	scalars, regressors int
	axes                [][2]int // for each pair of points, the parameters that move
}

func newStencil(scalars, regressors int) stencil {
	s := stencil{scalars: scalars, regressors: regressors}
	for i := range scalars {
		s.axes = append(s.axes, [2]int{i, i})
	}
	for i := range scalars {
		for k := range i {
			s.axes = append(s.axes, [2]int{i, k})
		}
	}
	return s
}

func (s stencil) size() int { return 1 + 2*len(s.axes)*(2+s.regressors) + s.regressors*s.regressors }

// parts views the statistics after the first, which is the weight. With w the weight, δ the
// change at a point and z the design:
//
//	blocked[point] = Σ w, over values that the point makes impossible
//	changes[point][r] = Σ w·δ·z[r]
//	curvature[r][s] = Σ w·(δ₊+δ₋)·z[1+r]·z[1+s], along the regressed parameter
func (s stencil) parts(sums []float64) (blocked []float64, changes, curvature Matrix) {
	points := 2 * len(s.axes)
	changes = kernel.Dense(sums[1+points:], points, 1+s.regressors)
	curvature = kernel.Dense(sums[1+points+len(changes.Data):], s.regressors, s.regressors)
	return sums[1:][:points], changes, curvature
}

// addStencil adds a batch's statistics around θ.
func (u *univariate) addStencil(sums []float64, b *batch, weights, theta, units []float64) error {
	blocked, changes, curvature := u.stencil.parts(sums)
	if err := u.differences(b, theta, units); err != nil {
		return err
	}
	b.dropImpossible(blocked, weights)
	sums[0] += kernel.Sum(weights)
	if u.location < 0 {
		for point := range changes.Rows {
			changes.Data[point] += kernel.Dot(b.differences.Row(point), weights)
		}
		return nil
	}
	b.weighted.Resize(b.design.Rows, b.design.Cols)
	kernel.ScaleColumns(b.weighted, b.design, weights)
	kernel.AddOuter(changes, b.differences, b.weighted)
	second, slopes := b.differences.Row(2*u.location), b.weighted.RowRange(1, b.design.Rows)
	kernel.AddScaled(second, 1, b.differences.Row(2*u.location+1))
	kernel.ScaleColumns(slopes, slopes, second)
	kernel.AddOuter(curvature, slopes, b.design.RowRange(1, b.design.Rows))
	return nil
}

// differences sets b.output to the log-densities at θ, and b.differences to their changes.
func (u *univariate) differences(b *batch, theta, units []float64) error {
	center, moved := sized(&b.output, len(b.X)), sized(&b.moved, len(theta))
	err := u.evaluate(center, b, theta)
	b.differences.Resize(2*len(u.stencil.axes), len(b.X))
	for point := 0; point < b.differences.Rows && err == nil; point++ {
		copy(moved, theta)
		for _, i := range u.stencil.axes[point/2] {
			moved[i] = u.Parameters[i].moved(theta[i], float64(1-2*(point%2))*stencilStep*units[i])
		}
		err = u.evaluate(b.differences.Row(point), b, moved)
		kernel.AddScaled(b.differences.Row(point), -1, center)
	}
	return err
}

// dropImpossible leaves out each value that is impossible at some point, and notes where.
func (b *batch) dropImpossible(blocked, weights []float64) {
	total := 0.0
	for point := range blocked {
		total += kernel.Sum(b.differences.Row(point))
	}
	if finiteNumber(total) {
		return
	}
	for j, center := range b.output {
		usable := true
		for point := range blocked {
			if !finiteNumber(b.differences.At(point, j)) {
				usable = false
				if finiteNumber(center) {
					blocked[point] += weights[j]
				}
			}
		}
		if !usable {
			b.differences.ColRange(j, j+1).Fill(0)
		}
	}
}

// derivatives returns the gradient and the negated Hessian of the mean log-density, in units.
// The coordinates are the parameters' links, then the slopes on the design.
func (s stencil) derivatives(sums []float64, location int) (gradient []float64, information *mat.SymDense) {
	_, changes, curvature := s.parts(sums)
	first := func(axis, r int) float64 {
		return (changes.At(2*axis, r) - changes.At(2*axis+1, r)) / (2 * stencilStep * sums[0])
	}
	scale := -1 / (stencilStep * stencilStep * sums[0])
	second := func(axis, r int) float64 { return scale * (changes.At(2*axis, r) + changes.At(2*axis+1, r)) }

	gradient, information = make([]float64, s.scalars+s.regressors), mat.NewSymDense(s.scalars+s.regressors, nil)
	for axis, moved := range s.axes {
		i, k := moved[0], moved[1]
		entry := func(r int) float64 {
			if i == k {
				return second(axis, r)
			}
			return (second(axis, r) - second(i, r) - second(k, r)) / 2
		}
		information.SetSym(i, k, entry(0))
		for r := 0; r < s.regressors && (i == location || k == location); r++ {
			information.SetSym(i+k-location, s.scalars+r, entry(1+r))
		}
	}
	for i := range s.scalars {
		gradient[i] = first(i, 0)
	}
	for r := range s.regressors {
		gradient[s.scalars+r] = first(location, 1+r)
		for k := range r + 1 {
			information.SetSym(s.scalars+r, s.scalars+k, scale*curvature.At(r, k))
		}
	}
	return gradient, information
}

// uphill returns a Newton step over the free coordinates. Along each principal direction it goes
// uphill whatever the curvature's sign, by at most three standard deviations of one value's
// score, and moves no coordinate i by more than reach[i].
func uphill(gradient []float64, information *mat.SymDense, reach []float64, free []int) []float64 {
	step := make([]float64, len(gradient))
	if len(free) == 0 {
		return step
	}
	var reduced mat.SymDense
	reduced.SubsetSym(information, free)
	var eigen mat.EigenSym
	if !finiteNumber(mat.Sum(&reduced)+kernel.Sum(gradient)) || !eigen.Factorize(&reduced, true) {
		return step
	}
	var vectors mat.Dense
	eigen.VectorsTo(&vectors)
	least := 1e-12*mat.Norm(&reduced, 1) + 1e-100 // collinear directions hold only rounding
	for e, value := range eigen.Values(nil) {
		curvature := max(math.Abs(value), least)
		slope, limit := 0.0, max(3/math.Sqrt(curvature), 1)
		for k, i := range free {
			slope += vectors.At(k, e) * gradient[i]
			limit = min(limit, reach[i]/math.Abs(vectors.At(k, e)))
		}
		if math.Abs(value) < least && math.Abs(slope) < 1e3*least {
			continue
		}
		for k, i := range free {
			step[i] += min(max(slope/curvature, -limit), limit) * vectors.At(k, e)
		}
	}
	return step
}
