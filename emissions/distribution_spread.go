package emissions

import (
	"math"
	"slices"
)

// relativeFloor is the least spread of positive values, as a share of their size, and of angles.
// Densities lose their digits to cancellation below it.
const relativeFloor = 3e-5

// typical returns p at the regressors' centres.
func (u *univariate) typical(theta []float64) []float64 {
	p, coefficients := u.split(slices.Clone(theta))
	if u.location >= 0 {
		p[u.location] = u.regress(p, coefficients, func(r int) float64 { return u.setup.Regressors[r].Center })
	}
	return p
}

// floorAt returns the least spread for a state whose values lie around x. It is that of
// rounding to the column's resolution, up to 3% of its scale, unless precision asks for more.
func (u *univariate) floorAt(x float64, column int) float64 {
	c := u.setup.Columns[column]
	least := relativeFloor * x
	switch {
	case u.Support == Angles:
		least = relativeFloor
	case u.Support == Reals || !finiteNumber(x):
		least = max(1e-6*c.Scale, 1e-13*math.Abs(c.Center))
	case u.Support == Proportions:
		least = relativeFloor * min(x, 1-x)
	}
	return max(min(c.Resolution/math.Sqrt(12), 0.03*c.Scale), least)
}

// widened returns p with a spread of at least margin times the floor, by the author's Widen.
func (u *univariate) widened(p []float64, column int, margin float64) []float64 {
	var x float64
	if u.Support != Reals && u.Support != Angles {
		if u.Moments != nil {
			x, _ = u.Moments(p)
		} else if b, ok := u.findBulk(p, column); ok {
			x = b.at(0)
		}
	}
	p = slices.Clone(p)
	u.Widen(p, margin*u.floorAt(x, column))
	return p
}

// narrow reports whether the spread is under margin times the floor.
func (u *univariate) narrow(p []float64, column int, margin float64) bool {
	if u.Widen != nil {
		n := len(u.Parameters)
		return !slices.Equal(p[:n], u.widened(p, column, margin)[:n])
	}
	return u.floors(p, column) < margin
}

// floors returns the spread of the bulk as a multiple of the floor, or +Inf if it cannot be found.
func (u *univariate) floors(p []float64, column int) float64 {
	b, ok := u.findBulk(p, column)
	if !ok {
		return math.Inf(1)
	}
	return (b.at(1) - b.at(-1)) / 2 / u.floorAt(b.at(0), column)
}

// bulk is where a continuous density's mass lies, on an axis that maps the support onto the line.
// There even a density that is infinite at 0 has a peak.
type bulk struct {
	axis               Scalar
	peak, below, above float64 // the log-density has dropped by ½ at peak-below and peak+above
}

// at returns the value that lies the given number of widths from the peak.
func (b bulk) at(widths float64) float64 {
	return b.axis.unlink(b.peak + min(widths, 0)*b.below + max(widths, 0)*b.above)
}

// findBulk locates the bulk from the log-density alone, in about a hundred calls.
func (u *univariate) findBulk(p []float64, column int) (b bulk, ok bool) {
	if u.Support == Counts || u.namesColumns() {
		return b, false
	}
	c := u.setup.Columns[column]
	origin, scale, reach := 0.0, 1.0, 6.0
	switch u.Support {
	case Reals:
		origin, scale, reach = c.Center, c.Scale, 30
	case Angles:
		reach = 2
	case Proportions:
		b.axis.Constraint = Probability
	default:
		b.axis.Constraint, origin = Positive, math.Log(max(c.Center, c.Scale))
	}
	f := func(y float64) float64 { return u.axisDensity(b.axis, y, p) }
	grid := func(i int) float64 { return origin + scale*math.Sinh(reach*float64(i)/16) }
	best, top := 0, math.Inf(-1)
	for i := -16; i <= 16; i++ {
		if value := f(grid(i)); value > top {
			best, top = i, value
		}
	}
	if !finiteNumber(top) {
		return b, false
	}
	peak, width := refinePeak(f, grid(best-1), grid(best), grid(best+1))
	b.peak, b.below, b.above = peak, -halfDrop(f, peak, -width), halfDrop(f, peak, width)
	return b, true
}

// axisDensity is the log-density of y = link(x).
func (u *univariate) axisDensity(axis Scalar, y float64, p []float64) float64 {
	x := axis.unlink(y)
	if !u.possible(x, u.attributes) {
		return math.Inf(-1)
	}
	value := u.LogDensity(x, p)
	switch {
	case !finiteNumber(value):
		return math.Inf(-1)
	case axis.Constraint == Positive:
		return value + y
	case axis.Constraint == Probability:
		return value + math.Log(x*(1-x))
	}
	return value
}

// refinePeak narrows a bracket by golden section until f is nearly level across it.
func refinePeak(f func(float64) float64, a, peak, b float64) (_, width float64) {
	fa, top, fb := f(a), f(peak), f(b)
	for i := 0; i < 100 && top-min(fa, fb) > 0.01; i++ {
		if math.Abs(a-peak) > math.Abs(b-peak) {
			a, b, fa, fb = b, a, fb, fa
		}
		y := peak + 0.382*(b-peak)
		if y == peak {
			break
		}
		if value := f(y); value > top {
			a, fa, peak, top = peak, top, y, value
		} else {
			b, fb = y, value
		}
	}
	return peak, math.Abs(b - a)
}

// halfDrop returns the offset from the peak, with the sign of step, at which f has dropped by ½.
func halfDrop(f func(float64) float64, peak, step float64) float64 {
	level, inside := f(peak)-0.5, 0.0
	for i := 0; i < 64 && f(peak+step) > level; i++ {
		inside, step = step, 2*step
	}
	for range 7 {
		if middle := (inside + step) / 2; f(peak+middle) > level {
			inside = middle
		} else {
			step = middle
		}
	}
	return (inside + step) / 2
}

// unitsAt returns, for each parameter, the change in its link that changes the log-density of a
// typical value by about 1. So a stencil suits the state, whatever the data's units.
func (u *univariate) unitsAt(theta []float64, column int) []float64 {
	p := u.typical(theta)
	b, ok := u.findBulk(p, column)
	units := make([]float64, len(u.Parameters))
	for i, s := range u.Parameters {
		units[i] = u.roughUnit(s, column)
		for attempt := 0; ok && attempt < 8; attempt++ {
			slope := u.sensitivity(b, p, i, stencilStep*units[i]) / stencilStep
			unit := units[i] / min(max(slope, 1e-3), 1e3)
			if s.Constraint != Real {
				unit = min(unit, 1)
			}
			settled := unit > units[i]/10 && unit < units[i]*10
			if units[i] = unit; settled {
				break
			}
		}
	}
	return units
}

// sensitivity returns the most that a step in one link changes the log-density within the bulk.
func (u *univariate) sensitivity(b bulk, p []float64, i int, step float64) (change float64) {
	moved := slices.Clone(p)
	moved[i] = u.Parameters[i].moved(p[i], step)
	for _, widths := range [...]float64{-0.9, 0, 0.9} {
		y := b.axis.link(b.at(widths))
		if difference := u.axisDensity(b.axis, y, moved) - u.axisDensity(b.axis, y, p); finiteNumber(difference) {
			change = max(change, math.Abs(difference))
		}
	}
	return change
}
