package emissions

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"
)

// newton is the local model of a pair's log-likelihood, in the coordinates of stencil.derivatives.
type newton struct {
	*pairFit
	units, gradient, reach []float64
	information            *mat.SymDense
	free                   []int
}

func (f *pairFit) newNewton(sums, units []float64) *newton {
	n := &newton{pairFit: f, units: units}
	n.gradient, n.information = f.stencil.derivatives(sums, f.location)
	if f.location >= 0 && f.held[f.location] {
		n.uncenter()
	}
	blocked, _, _ := f.stencil.parts(sums)
	kinked := make([]bool, len(f.Parameters))
	for i, s := range f.Parameters {
		// Units make the curvature about 1. Differences miss it where the density has a kink.
		kinked[i] = s.Constraint == Real && f.Support != Counts && !f.namesColumns() && n.information.At(i, i) < 0.05
	}
	for c, slope := range n.gradient {
		i, local := n.entry(c)
		if kinked[i] {
			n.information.SetSym(c, c, max(n.information.At(c, c), 1))
		}
		reach := 2 / units[i]
		if f.Parameters[i].Constraint == Real && f.Support != Counts {
			reach = math.Inf(1)
		}
		n.reach = append(n.reach, reach)
		atEdge := slope > 0 && blocked[2*i] > Negligible || slope < 0 && blocked[2*i+1] > Negligible
		if !f.held[local] && !atEdge && finiteNumber(f.Parameters[i].link(f.theta[i])) {
			n.free = append(n.free, c)
		}
	}
	return n
}

// entry returns the parameter that coordinate c acts through, and c's place in θ.
func (n *newton) entry(c int) (parameter, local int) {
	if c < len(n.Parameters) {
		return c, c
	}
	return n.location, c + len(n.attributes)
}

// uncenter makes the slopes pivot on zero and not on the centre, as a held intercept requires.
func (n *newton) uncenter() {
	m, at := n.information, n.location
	for r, regressor := range n.setup.Regressors {
		c, shift := len(n.Parameters)+r, regressor.Center/regressor.Scale
		n.gradient[c] += shift * n.gradient[at]
		diagonal := m.At(c, c) + 2*shift*m.At(c, at) + shift*shift*m.At(at, at)
		for k := range n.gradient {
			m.SetSym(c, k, m.At(c, k)+shift*m.At(at, k))
		}
		m.SetSym(c, c, diagonal)
	}
}

// propose returns θ after a multiple of the Newton step. A parameter that meets a bound stops
// there, and the others' step is found again without it.
func (n *newton) propose(multiple float64) ([]float64, error) {
	base, free := slices.Clone(n.theta), slices.Clone(n.free)
	for {
		next, err := n.advance(base, uphill(n.gradient, n.information, n.reach, free), multiple)
		if err != nil {
			return nil, err
		}
		wanted, before := slices.Clone(next), len(free)
		n.project(next)
		free = slices.DeleteFunc(free, func(c int) bool {
			i, local := n.entry(c)
			stopped := next[i] != wanted[i]
			if stopped && c == i && (next[i]-n.theta[i])*n.gradient[i] > 0 && i != n.location {
				base[local] = next[local]
			}
			return stopped
		})
		if len(free) == before || len(free) == 0 && n.location < 0 {
			return n.stopAtFloor(next), nil
		}
	}
}

// advance returns θ moved by a multiple of a step.
func (n *newton) advance(theta, step []float64, multiple float64) ([]float64, error) {
	next := slices.Clone(theta)
	_, coefficients := n.split(next)
	for i, s := range n.Parameters {
		change, remote := multiple*step[i]*n.units[i], -1
		for r := 0; i == n.location && r < len(coefficients); r++ {
			regressor := n.setup.Regressors[r]
			slope := multiple * step[len(n.Parameters)+r] * n.units[i] / regressor.Scale
			coefficients[r] += float64(s.Mean) * slope
			if !n.held[i] {
				change -= slope * regressor.Center
			}
			if math.Abs(regressor.Center) > 20*regressor.Scale && math.Abs(coefficients[r]*regressor.Center) > 20 {
				remote = r
			}
		}
		next[i] = s.moved(theta[i], change)
		if remote >= 0 && !n.held[i] && multiple == 1 && next[i] != s.bounded(next[i]) {
			regressor := n.setup.Regressors[remote]
			return nil, &AttributeError{"inputs", fmt.Sprintf(
				"%s lies too far from zero for %s, which is the value where all inputs are zero; subtract about %.4g from that column",
				regressor.Name, s.Name, regressor.Center)}
		}
	}
	return next, nil
}
