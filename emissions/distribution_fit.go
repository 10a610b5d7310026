package emissions

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/hmmrun/hmmrun/internal/kernel"
)

// pairFit improves the θ of one state and column.
type pairFit struct {
	*univariate
	pair, column int
	theta        []float64
	held         []bool // for each entry of θ; attributes are held
}

func (u *univariate) newFit(pair int, theta []float64, held []bool) *pairFit {
	f := &pairFit{u, pair, pair % len(u.setup.Columns), slices.Clone(theta), slices.Repeat([]bool{true}, len(theta))}
	u.entries(pair, func(local, global int) { f.held[local] = held != nil && held[global] })
	return f
}

func (f *pairFit) anyFree() bool { return slices.Contains(f.held, false) }

func (f *pairFit) anyHeld() bool { return slices.Contains(f.held[:len(f.Parameters)], true) }

// store writes the free entries into a parameter vector.
func (f *pairFit) store(params []float64) {
	for i, s := range f.Parameters {
		if s.Constraint == Angle {
			f.theta[i] = math.Remainder(f.theta[i], 2*math.Pi)
		}
	}
	f.entries(f.pair, func(local, global int) {
		if !f.held[local] {
			params[global] = f.theta[local]
		}
	})
}

// project brings the free parameters within their bounds and the author's floor.
func (f *pairFit) project(theta []float64) {
	for i, s := range f.Parameters {
		if !f.held[i] {
			theta[i] = s.bounded(theta[i])
		}
	}
	if f.Widen == nil {
		return
	}
	typical := f.typical(theta)
	wide := f.widened(typical, f.column, 1)
	for i, s := range f.Parameters {
		if !f.held[i] && wide[i] != typical[i] && !math.IsNaN(wide[i]) {
			if i == f.location {
				wide[i] = s.moved(theta[i], s.link(wide[i])-s.link(typical[i]))
			}
			theta[i] = s.bounded(wide[i])
		}
	}
}

// stopAtFloor returns the last point on the way from θ to next whose spread is not under the
// floor. It serves families that have no Widen.
func (f *pairFit) stopAtFloor(next []float64) []float64 {
	floors := func(theta []float64) float64 { return f.floors(f.typical(theta), f.column) }
	if f.Widen != nil || floors(next) >= 1 {
		return next
	}
	least := 1.0
	if now := floors(f.theta); now < 0.9 { // written so: it may move, but not shrink
		least = 0.98 * now
	}
	if floors(next) >= least {
		return next
	}
	wide := f.theta
	for range 16 {
		middle := slices.Clone(wide)
		for local, held := range f.held {
			if s := (Scalar{}); !held && wide[local] != next[local] {
				if local < len(f.Parameters) {
					s = f.Parameters[local]
				}
				middle[local] = s.unlink((s.link(wide[local]) + s.link(next[local])) / 2)
			}
		}
		if floors(middle) < least {
			next = middle
		} else {
			wide = middle
		}
	}
	return wide
}

// sparing returns where stopAtFloor should set out from. If one parameter is to blame for an exact
// step going under the floor, the others have already taken their whole step.
func (f *pairFit) sparing(next []float64) []float64 {
	from, widest := f.theta, 0.98
	if f.Widen != nil || f.floors(next, f.column) >= 1 {
		return from
	}
	for i := range f.Parameters {
		partial := slices.Clone(next)
		partial[i] = f.theta[i]
		if spread := f.floors(partial, f.column); spread >= widest && finiteNumber(spread) {
			from, widest = partial, spread
		}
	}
	return from
}

// step takes one Newton step, from a stencil's sums.
func (f *pairFit) step(sums, units []float64) error {
	next, err := f.newNewton(sums, units).propose(1)
	if err == nil {
		f.theta = next
	}
	return err
}

// maximize takes the exact M-step, from the sums of addFeatures.
func (f *pairFit) maximize(sums []float64) error {
	means := slices.Clone(sums)
	floats.Scale(1/sums[0], means)
	best := slices.Clone(f.theta)
	for a, source := range f.sources {
		if source >= 0 {
			best[len(f.Parameters)+a] = means[2+len(f.Features)+a]
		}
	}
	f.Maximize(best, slices.Clone(means[1:2+len(f.Features)]))
	for i, s := range f.Parameters {
		// On one repeated value a formula gives 0/0, or a spread that rounding made negative.
		if math.IsNaN(best[i]) {
			best[i] = f.theta[i]
		} else if s.Constraint == Positive {
			best[i] = math.Abs(best[i])
		}
	}
	whole := f.newFit(f.pair, f.theta, nil)
	whole.project(best)
	whole.theta = whole.sparing(best)
	if best = whole.stopAtFloor(best); !f.anyHeld() {
		f.theta = best
		return nil
	}
	if b, weights := f.standIns(best, means[:2+len(f.Features)]); b != nil {
		return f.climb(b, weights, 1e-12)
	}
	return nil
}

// standIns returns a few values, typical of p, with signed weights that give the same means of
// 1, x and the features as the data. Those means are sufficient, so the values have the data's
// log-likelihood up to a constant, and the numerical step can work on them.
func (f *pairFit) standIns(p, means []float64) (*batch, []float64) {
	var values []float64
	found, ok := f.findBulk(p, f.column)
	for k := range 8 + 2*len(means) {
		if ok {
			values = append(values, found.at(6*float64(k)/float64(7+2*len(means))-3))
		} else if f.Support == Counts {
			values = append(values, float64(k), math.Round(means[1]*float64(k)/float64(4+len(means))))
		}
	}
	values = slices.DeleteFunc(values, func(x float64) bool { return !f.possible(x, f.attributes) })
	if len(values) == 0 {
		return nil, nil
	}
	b := f.batchOf(values)
	system, target := mat.NewDense(len(means), len(values), nil), mat.NewVecDense(len(means), nil)
	system.SetRow(0, slices.Repeat([]float64{1}, len(values)))
	target.SetVec(0, 1)
	for k := 1; k < len(means); k++ {
		row, source := system.RawRowView(k), b.X
		if k > 1 {
			source = b.Features.Row(k - 2)
		}
		kernel.Affine(row, 1, source, -means[k])
		floats.Scale(1/(floats.Norm(row, math.Inf(1))+kernel.Tiny), row)
	}
	var svd mat.SVD
	if !finiteNumber(mat.Sum(system)) || !svd.Factorize(system, mat.SVDThin) {
		return nil, nil
	}
	var weights mat.VecDense
	svd.SolveVecTo(&weights, target, svd.Rank(1e-12))
	return b, weights.RawVector().Data
}

// climb takes Newton steps with a line search, until one gains less than tolerance.
// The weights sum to 1.
func (f *pairFit) climb(b *batch, weights []float64, tolerance float64) error {
	value, sums := f.objective(b, weights, f.theta), make([]float64, f.stencil.size())
	for range 200 {
		units := f.unitsAt(f.theta, f.column)
		clear(sums)
		if err := f.addStencil(sums, b, weights, f.theta, units); err != nil {
			return err
		}
		model, best, before := f.newNewton(sums, units), f.theta, value
		for multiple := 1.0; multiple > 1e-4 && multiple < 1e9; {
			next, err := model.propose(multiple)
			if err != nil {
				return err
			}
			reached := f.objective(b, weights, next)
			better := reached > value
			if better {
				best, value = next, reached
			}
			if better && multiple >= 1 && value-before > 1 { // far from the top, steps are too short
				multiple *= 2
			} else if value > before || math.Abs(reached-before) < tolerance {
				break
			} else {
				multiple /= 2
			}
		}
		if f.theta = best; !(value-before > tolerance) {
			break
		}
	}
	return nil
}

// objective is the weighted log-likelihood. A search may stray to where the density overflows,
// so here a fault only rules the point out.
func (f *pairFit) objective(b *batch, weights, theta []float64) float64 {
	output := sized(&b.output, len(b.X))
	if f.evaluate(output, b, theta) == nil {
		if value := kernel.Dot(output, weights); finiteNumber(value) {
			return value
		}
	}
	return math.Inf(-1)
}
