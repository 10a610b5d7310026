package emissions

import (
	"fmt"
	"slices"
	"sync"

	"github.com/hmmrun/hmmrun/internal/kernel"
	"github.com/hmmrun/hmmrun/internal/linalg"
)

// gaussianCollinear is the unexplained share of a regressor below which it is taken to repeat
// the others, and its coefficient stays as it is.
const gaussianCollinear = 1e-11

// gaussianStep is the scratch space of one M-step.
type gaussianStep struct {
	*gaussianDensity
	next []float64
	held []bool

	scatters []float64 // for each covariance, Σ w·r·rᵀ around the new means, in the lower triangle
	totals   []float64 // for each covariance, Σ w
	shift    Matrix    // [column][term]: the move of one part's mean, with centred regressors
	free     []gaussianUnknown

	system, solution, work, raised []float64
}

// gaussianUnknown is a free intercept or coefficient. Raising it by 1 adds the centred term
// and lift to its column's mean.
type gaussianUnknown struct {
	column, term int // the column is within the part
	lift         float64
}

var gaussianSteps = sync.Pool{New: func() any { return new(gaussianStep) }}

func (d *gaussianDensity) Maximize(next []float64, held []bool, stats []float64) error {
	return d.maximize(next, held, stats, false)
}

// maximize moves the means, and then takes the covariances around them.
// If starting, it shrinks the covariances towards the columns' scales.
func (d *gaussianDensity) maximize(next []float64, held []bool, stats []float64, starting bool) error {
	s := gaussianSteps.Get().(*gaussianStep)
	defer func() {
		s.gaussianDensity, s.next, s.held = nil, nil, nil
		gaussianSteps.Put(s)
	}()
	s.gaussianDensity, s.next, s.held = d, next, held
	area := d.width * d.width
	s.scatters = gaussianResize(s.scatters, d.covariances()*area)
	s.totals = gaussianResize(s.totals, d.covariances())
	s.shift.Resize(d.width, d.terms)
	clear(s.scatters)
	clear(s.totals)
	for cell := range d.cells {
		for part := range d.parts {
			moments := d.moments(stats, cell, part)
			if moments.Data[0] < Negligible || gaussianOverflowed(moments) {
				continue
			}
			if err := s.moveMean(cell, part, moments); err != nil {
				return err
			}
			i := d.covarianceOf(cell, part)
			s.addScatter(s.scatters[i*area:][:area], moments)
			s.totals[i] += moments.Data[0]
		}
	}
	for i, total := range s.totals {
		if err := s.setCovariance(i, s.scatters[i*area:][:area], total, starting); err != nil {
			return err
		}
	}
	return nil
}

func gaussianOverflowed(moments Matrix) bool {
	for i := range moments.Rows {
		if gaussianNotFinite(moments.At(i, i)) {
			return true
		}
	}
	return false
}

// moveMean is weighted least squares for one part. Its columns can be solved one by one, whatever
// the covariance, unless they hold different terms.
func (s *gaussianStep) moveMean(cell, part int, moments Matrix) error {
	s.shift.Fill(0)
	if s.holdsUnevenly(cell) {
		return s.solve(cell, part, moments, 0, s.width, s.precision(cell/s.sharing))
	}
	for column := range s.width {
		if s.terms > 1 {
			if err := s.solve(cell, part, moments, column, column+1, Matrix{}); err != nil {
				return err
			}
		} else if at := s.termAt(cell, part+column, 0); !s.held[at] {
			s.next[at] += moments.At(1+column, 0) / moments.At(0, 0)
			s.shift.Set(column, 0, s.next[at]-s.params[at]) // as rounded, which counts at a large offset
		}
	}
	return nil
}

func (s *gaussianStep) holdsUnevenly(cell int) bool {
	for column := 1; column < s.width; column++ {
		for term := range s.terms {
			if s.held[s.termAt(cell, column, term)] != s.held[s.termAt(cell, 0, term)] {
				return true
			}
		}
	}
	return false
}

// solve moves the free terms of a part's columns from ≤ c < to. Several columns are weighted by
// the current precision, which makes the step a conditional maximum.
func (s *gaussianStep) solve(cell, part int, moments Matrix, from, to int, precision Matrix) error {
	s.listUnknowns(cell, part, from, to)
	n := len(s.free)
	if n > gaussianMaxSolve {
		return gaussianTooManyFree(n)
	}
	coupling := func(a, b int) float64 {
		if to-from == 1 {
			return 1
		}
		return precision.At(a, b)
	}
	// product is Σ w·(the unknown's term + its lift)·v[i].
	product := func(u gaussianUnknown, i int) float64 {
		return gaussianLower(moments, u.term, i) + u.lift*moments.At(i, 0)
	}
	s.system, s.solution = gaussianResize(s.system, n*n), gaussianResize(s.solution, n)
	for i, u := range s.free {
		for j, v := range s.free[:i+1] {
			s.system[i*n+j] = coupling(u.column, v.column) * (product(u, v.term) + v.lift*product(u, 0))
		}
		s.solution[i] = 0
		for column := from; column < to; column++ {
			s.solution[i] += coupling(u.column, column) * product(u, s.terms+column)
		}
	}
	linalg.Cholesky(s.system, n, gaussianCollinear)
	linalg.Solve(s.system, s.solution)
	if !slices.ContainsFunc(s.solution, gaussianNotFinite) {
		s.applySolution(cell, part)
	}
	return nil
}

// listUnknowns lets a coefficient turn about its regressor's centre, where the intercept is free to make up for it.
func (s *gaussianStep) listUnknowns(cell, part, from, to int) {
	s.free = s.free[:0]
	for column := from; column < to; column++ {
		for term := range s.terms {
			if s.held[s.termAt(cell, part+column, term)] {
				continue
			}
			u := gaussianUnknown{column: column, term: term}
			if s.held[s.termAt(cell, part+column, 0)] {
				u.lift = s.regressors[term-1].Center
			}
			s.free = append(s.free, u)
		}
	}
}

func (s *gaussianStep) applySolution(cell, part int) {
	for i, u := range s.free {
		move, shift := s.solution[i], s.shift.Row(u.column)
		shift[u.term] += move
		shift[0] += move * u.lift
		s.next[s.termAt(cell, part+u.column, u.term)] += move
		if u.term > 0 {
			s.next[s.termAt(cell, part+u.column, 0)] -= move * (s.regressors[u.term-1].Center - u.lift)
		}
	}
}

// addScatter adds Σ w·(r - shift·z)(r - shift·z)ᵀ, where z are the terms and r the old residuals.
func (s *gaussianStep) addScatter(scatter []float64, moments Matrix) {
	s.work = gaussianResize(s.work, s.terms)
	for a := range s.width {
		row := moments.Row(s.terms + a)
		left := s.work // Σ w·(new residual)·z
		for term := range left {
			left[term] = row[term]
			for other, move := range s.shift.Row(a) {
				left[term] -= move * gaussianLower(moments, term, other)
			}
		}
		for b := range a + 1 {
			sum := row[s.terms+b]
			for term, rest := range left {
				sum -= s.shift.At(a, term)*moments.At(s.terms+b, term) + s.shift.At(b, term)*rest
			}
			if a == b { // after a very long move, what remains is no more exact than this
				sum = max(sum, 1e-15*row[s.terms+a])
			}
			scatter[a*s.width+b] += sum
		}
	}
}

// setCovariance updates covariance i from the lower triangle of a scatter matrix, which it overwrites.
func (s *gaussianStep) setCovariance(i int, scatter []float64, total float64, starting bool) error {
	n := s.width
	covariance, held := gaussianCovariance(s.gaussianEmission, s.next, i), gaussianCovariance(s.gaussianEmission, s.held, i)
	if starting {
		total = s.shrink(i, scatter, total)
	}
	if total < Negligible || !slices.Contains(held, false) {
		return nil
	}
	for a := range n {
		for b := range a + 1 {
			scatter[a*n+b] /= total
			scatter[b*n+a] = scatter[a*n+b]
		}
	}
	switch {
	case gaussianNotFinite(kernel.Sum(scatter)):
	case n == 1:
		covariance[0] = max(scatter[0], s.floorsOf(i)[0])
	case slices.Contains(held, true):
		return s.fitFreeEntries(covariance, held, scatter)
	case s.raiseToFloor(scatter):
		copy(covariance, scatter)
	}
	return nil
}

// gaussianLower reads a symmetric matrix from its lower triangle.
func gaussianLower(m Matrix, i, j int) float64 { return m.At(max(i, j), min(i, j)) }

func gaussianTooManyFree(n int) error {
	return &AttributeError{"fixed", fmt.Sprintf("holds part of a parameter and leaves %d entries free in one state; the limit is %d", n, gaussianMaxSolve)}
}
