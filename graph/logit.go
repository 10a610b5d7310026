package graph

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/hmmrun/hmmrun/emissions"
	"github.com/hmmrun/hmmrun/internal/kernel"
)

// A row of a table with numeric inputs is a multinomial logit over its outcomes. With x the
// standardised inputs after a one, w the weight of each outcome, W their sum and u = chance ⊗ x,
// its statistics are Σ w⊗x, Σ W·u xᵀ and Σ W·u uᵀ, from which one Newton step follows.

func (s *switchFactor) logitTerms() int { return s.outcomes * (1 + len(s.centers)) }

func (s *switchFactor) logitStatistics() int {
	return s.logitTerms() * (1 + 1 + len(s.centers) + s.logitTerms())
}

func (s *switchFactor) splitStatistics(stats []float64, entry int) (observed, expected, squares kernel.Matrix) {
	n, width := s.logitTerms(), 1+len(s.centers)
	stats = stats[entry/s.outcomes*s.logitStatistics():]
	return kernel.Dense(stats, s.outcomes, width), kernel.Dense(stats[n:], n, width), kernel.Dense(stats[n+n*width:], n, n)
}

// logOdds sets dst to the unnormalised log chances of the row of the table that starts at entry.
func (d *switchDensity) logOdds(dst kernel.Matrix, s *switchScratch, entry int) {
	inputs, slopes := len(d.centers), d.params[d.entries():]
	if d.tables() == 1 {
		for outcome := range d.outcomes {
			logs, own := dst.Row(outcome), slopes[(entry+outcome)*inputs:]
			kernel.Affine(logs, own[0]*d.scales[0], s.x.Row(1), d.logs[entry+outcome])
			for i := 1; i < inputs; i++ {
				kernel.AddScaled(logs, own[i]*d.scales[i], s.x.Row(1+i))
			}
		}
		return
	}
	for row, offset := range s.offsets {
		for outcome := range d.outcomes {
			own := entry + offset + outcome
			sum := d.logs[own]
			for i, scale := range d.scales {
				sum += slopes[own*inputs+i] * scale * s.x.At(1+i, row)
			}
			dst.Set(outcome, row, sum)
		}
	}
}

// softmax turns log odds into chances, and returns the parts of their normalising constant.
func (s *switchScratch) softmax(m kernel.Matrix) (shifts, sums []float64) {
	s.vectors.Resize(2, m.Cols)
	shifts, sums = s.vectors.Row(0), s.vectors.Row(1)
	kernel.ExpShifted(m, shifts)
	kernel.Normalize(m, sums)
	return shifts, sums
}

func (d *switchDensity) accumulateLogit(stats []float64, s *switchScratch, entry int) {
	s.chances.Resize(d.outcomes, s.x.Cols)
	d.logOdds(s.chances, s, entry)
	mask, totals := s.softmax(s.chances)
	s.products.Resize(d.logitTerms(), s.x.Cols)
	for outcome := range d.outcomes {
		kernel.ScaleColumns(s.products.RowRange(outcome*s.x.Rows, (outcome+1)*s.x.Rows), s.x, s.chances.Row(outcome))
	}
	s.weighted.Resize(d.logitTerms(), s.x.Cols)
	for table := range d.tables() {
		weights := s.weights
		if d.tables() > 1 {
			clear(mask)
			for row, offset := range s.offsets {
				if offset == table*d.inner {
					mask[row] = 1
				}
			}
			weights = s.chances // no longer needed
			kernel.ScaleColumns(weights, s.weights, mask)
		}
		clear(totals)
		for outcome := range d.outcomes {
			kernel.AddScaled(totals, 1, weights.Row(outcome))
		}
		kernel.ScaleColumns(s.weighted, s.products, totals)
		observed, expected, squares := d.splitStatistics(stats, entry+table*d.inner)
		kernel.AddOuter(observed, weights, s.x)
		kernel.AddOuter(expected, s.weighted, s.x)
		kernel.AddOuter(squares, s.weighted, s.products)
	}
}

// maximizeLogit takes one Newton step, of bounded length, for a row of the table and its coefficients.
func (d *switchDensity) maximizeLogit(next []float64, held []bool, stats []float64, row Span) {
	const longestStep = 3 // in log odds
	width := 1 + len(d.centers)
	chances := In(next, row)
	total := floats.Sum(chances)
	// place returns where term (outcome, input) lies among the parameters.
	place := func(term int) int {
		if term%width == 0 {
			return row.From + term/width
		}
		return d.entries() + (row.From+term/width)*(width-1) + term%width - 1
	}
	observed, expected, _ := d.splitStatistics(stats, row.From)
	var free []int
	for term := range d.logitTerms() {
		// An intercept that has run to the floor stays there, or the step would count on its moving.
		sunk := term%width == 0 && next[place(term)] <= 2*emissions.LeastProbability && observed.Data[term] <= expected.At(term, 0)
		if !held[place(term)] && !sunk {
			free = append(free, term)
		}
	}
	weight := 0.0
	for outcome := range d.outcomes {
		weight += observed.At(outcome, 0)
	}
	if len(free) == 0 || weight < emissions.Negligible {
		return
	}
	// Held chances keep their value only if the free ones keep their sum: Σ chance·step = 0.
	tie := make([]float64, len(free))
	if anchored(chances, In(held, row)) {
		for i, term := range free {
			if term%width == 0 {
				tie[i] = 1e3 * math.Sqrt(weight) * chances[term/width]
			}
		}
	}
	// The ridge settles the shift that all intercepts share, and grows to curb directions with no curvature.
	var step []float64
	for ridge := 1e-9 * weight; step == nil || floats.Norm(step, math.Inf(1)) > longestStep; ridge *= 4 {
		if math.IsInf(ridge, 0) {
			return
		}
		step = d.newtonStep(stats, row, free, chances, tie, ridge)
	}
	odds := slices.Clone(chances)
	for i, term := range free {
		if input := term % width; input == 0 {
			odds[term/width] *= math.Exp(step[i])
		} else {
			next[place(term)] += step[i] / d.scales[input-1]
		}
	}
	maximizeRow(chances, In(held, row), odds, 0, total)
}

// anchored reports whether a chance above zero is held.
func anchored(chances []float64, held []bool) bool {
	for i, chance := range chances {
		if held[i] && chance > 0 {
			return true
		}
	}
	return false
}

// newtonStep solves for the free terms, at a cost of (tie·step)²/2, or returns nil if the ridge is too small for that.
func (d *switchDensity) newtonStep(stats []float64, row Span, free []int, chances, tie []float64, ridge float64) []float64 {
	observed, expected, squares := d.splitStatistics(stats, row.From)
	width := observed.Cols
	// Smoothing acts as extra rows at the center, for each outcome whose chance is free.
	extra, total := 0.0, floats.Sum(chances)
	for _, term := range free {
		if term%width == 0 {
			extra += d.smoothing
		}
	}
	gradient, curvature := make([]float64, len(free)), mat.NewSymDense(len(free), nil)
	for i, a := range free {
		gradient[i] = observed.Data[a] - expected.At(a-a%width, a%width)
		for j, b := range free[:i+1] {
			value := tie[i]*tie[j] - squares.At(a, b)
			if a/width == b/width {
				value += expected.At(a, b%width)
			}
			if a%width == 0 && b%width == 0 {
				value -= extra * chances[a/width] * chances[b/width] / (total * total)
			}
			curvature.SetSym(i, j, value)
		}
		diagonal := curvature.At(i, i) + ridge
		if a%width == 0 {
			gradient[i] += d.smoothing - extra*chances[a/width]/total
			diagonal += extra * chances[a/width] / total
		}
		curvature.SetSym(i, i, diagonal)
	}
	var factor mat.Cholesky
	var step mat.VecDense
	if !factor.Factorize(curvature) || factor.SolveVecTo(&step, mat.NewVecDense(len(free), gradient)) != nil {
		return nil
	}
	return step.RawVector().Data
}
