package emissions

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/hmmrun/hmmrun/internal/kernel"
)

// multinomialImpossible stands in for log 0, so that a count of zero cancels it.
const multinomialImpossible = -1e290

// multinomialCounts is the multinomial of several columns of counts, given each row's total.
// A row with gaps has no known total, so its other cells are taken given their own sum.
type multinomialCounts struct {
	multinomialTable
	trials float64 // the total of a row that is yet to be seen, or 0
}

func multinomialCountFault(x float64) string {
	switch {
	case x < 0:
		return "is negative, so it is not a count"
	case x > multinomialMaxCount:
		return "is too large to be a count"
	case x > math.Floor(x):
		return "is not a whole number"
	}
	return ""
}

func (e *multinomialCounts) Check(rows Block) error {
	for row := range rows.Cols {
		for column := range e.categories {
			if fault := multinomialCountFault(rows.At(column, row)); fault != "" {
				return &CellError{row, column, fault}
			}
		}
	}
	return nil
}

func (e *multinomialCounts) Start(params []float64, held []bool, rows Block, weights Matrix, _ uint64) error {
	uniform, err := e.At(slices.Repeat([]float64{1 / float64(e.categories)}, e.states*e.categories))
	if err != nil {
		return err
	}
	stats := make([]float64, e.Layout().Statistics)
	if err := uniform.Accumulate(stats, rows, weights); err != nil {
		return err
	}
	e.start(params, held, stats)
	return nil
}

func (e *multinomialCounts) At(params []float64) (Density, error) {
	d := &multinomialCountDensity{
		multinomialCounts: e,
		probabilities:     kernel.Dense(params, e.states, e.categories),
		logs:              kernel.Dense(make([]float64, e.states*e.categories), e.states, e.categories),
	}
	if err := multinomialLog(d.logs.Data, d.probabilities.Data); err != nil {
		return nil, err
	}
	for i, value := range d.logs.Data {
		if value < multinomialImpossible {
			d.logs.Data[i], d.hasZeros = multinomialImpossible, true
		}
	}
	return d, nil
}

type multinomialCountDensity struct {
	*multinomialCounts
	probabilities, logs Matrix // [state][category]
	hasZeros            bool
}

// piece returns the counts of rows from ≤ j < to, with zero for a missing one.
func (d *multinomialCountDensity) piece(s *multinomialScratch, rows Block, from, to int) Matrix {
	counts := rows.RowRange(0, d.categories).ColRange(from, to)
	s.offsets = s.offsets[:0] // the rows with gaps
	if !rows.Gaps {
		return counts
	}
	s.values.Resize(counts.Rows, counts.Cols)
	s.values.CopyFrom(counts)
	for j := range counts.Cols {
		gap := false
		for c := range counts.Rows {
			if math.IsNaN(counts.At(c, j)) {
				s.values.Set(c, j, 0)
				gap = true
			}
		}
		if gap {
			s.offsets = append(s.offsets, from+j)
		}
	}
	return s.values
}

// mark sets s.present to 1 for each of a row's cells that is not missing, and returns their sum.
func (d *multinomialCountDensity) mark(s *multinomialScratch, rows Block, row int) (total float64) {
	s.present = s.present[:0]
	for c := range d.categories {
		if x := rows.At(c, row); math.IsNaN(x) {
			s.present = append(s.present, 0)
		} else {
			s.present = append(s.present, 1)
			total += x
		}
	}
	return total
}

func (d *multinomialCountDensity) LogLikelihood(dst Matrix, rows Block) error {
	s := multinomialScratches.Get().(*multinomialScratch)
	defer multinomialScratches.Put(s)
	for from := 0; from < rows.Cols; from += multinomialPiece {
		to := min(from+multinomialPiece, rows.Cols)
		counts, out := d.piece(s, rows, from, to), dst.ColRange(from, to)
		kernel.MatMul(out, d.logs, counts)
		s.common = multinomialCoefficients(s.common[:0], counts)
		for state := range d.states {
			kernel.AddScaled(out.Row(state), 1, s.common)
			if d.hasZeros {
				for j, value := range out.Row(state) {
					if value < multinomialImpossible/2 {
						out.Set(state, j, math.Inf(-1))
					}
				}
			}
		}
		for _, row := range s.offsets {
			total := d.mark(s, rows, row)
			for state := range d.states {
				if seen := kernel.Dot(d.probabilities.Row(state), s.present); seen > 0 {
					dst.Row(state)[row] -= total * math.Log(seen)
				}
			}
		}
	}
	return nil
}

// multinomialCoefficients appends log(n!/Π x!) for each row of data.
func multinomialCoefficients(dst []float64, counts Matrix) []float64 {
	for j := range counts.Cols {
		var total, sum float64
		for c := range counts.Rows {
			total += counts.At(c, j)
			sum += multinomialLogFactorial(counts.At(c, j))
		}
		dst = append(dst, multinomialLogFactorial(total)-sum)
	}
	return dst
}

var multinomialLogFactorials = func() (table [1024]float64) {
	for n := range table {
		table[n], _ = math.Lgamma(float64(n + 1))
	}
	return table
}()

func multinomialLogFactorial(n float64) float64 {
	if n >= 0 && n < float64(len(multinomialLogFactorials)) {
		return multinomialLogFactorials[int(n)]
	}
	value, _ := math.Lgamma(n + 1)
	return value
}

// Accumulate counts, for a missing cell, the draws expected to fall in it while the others got theirs.
func (d *multinomialCountDensity) Accumulate(stats []float64, rows Block, weights Matrix) error {
	s := multinomialScratches.Get().(*multinomialScratch)
	defer multinomialScratches.Put(s)
	for from := 0; from < rows.Cols; from += multinomialPiece {
		to := min(from+multinomialPiece, rows.Cols)
		kernel.AddOuter(kernel.Dense(stats, d.categories, d.states), d.piece(s, rows, from, to), weights.ColRange(from, to))
		for _, row := range s.offsets {
			total := d.mark(s, rows, row)
			for state := range d.states {
				p := d.probabilities.Row(state)
				draws := weights.At(state, row) * total / max(kernel.Dot(p, s.present), kernel.Floor)
				for c, present := range s.present {
					stats[c*d.states+state] += (1 - present) * draws * p[c]
				}
			}
		}
	}
	return nil
}

// Sample keeps the total of a row that has all its cells and some counts, and otherwise uses trials.
func (d *multinomialCountDensity) Sample(rows Block, states []int, seed uint64) error {
	source := rand.NewPCG(seed, 0)
	rest := make([]float64, d.categories+1) // the probability of each category and those after it
	for row, state := range states[:rows.Cols] {
		p, total := d.probabilities.Row(state), 0.0
		for c := d.categories - 1; c >= 0; c-- {
			total += rows.At(c, row)
			rest[c] = rest[c+1] + p[c]
		}
		if math.IsNaN(total) && d.trials == 0 {
			return &AttributeError{"trials", "is needed to draw counts: set it to the total of a row"}
		} else if !(total > 0) {
			total = d.trials
		}
		for c := range p {
			var count float64
			if chance := p[c] / rest[c]; chance >= 1 {
				count = total
			} else if chance > 0 && total > 0 {
				count = distuv.Binomial{N: total, P: chance, Src: source}.Rand()
			}
			rows.Set(c, row, count)
			total -= count
		}
	}
	return nil
}

var errMultinomialTrials = fmt.Errorf("%w: counts have no forecast without trials, the total of a row", ErrUnsupported)

func (d *multinomialCountDensity) Moments(means, variances Matrix, _ Block) error {
	if d.trials == 0 {
		return errMultinomialTrials
	}
	for i, p := range d.probabilities.Data {
		means.RowRange(i, i+1).Fill(d.trials * p)
		variances.RowRange(i, i+1).Fill(d.trials * p * max(1-p, 0))
	}
	return nil
}

func (d *multinomialCountDensity) CDF(dst Matrix, rows Block) error {
	if d.trials == 0 {
		return errMultinomialTrials
	}
	for i, p := range d.probabilities.Data {
		for row, x := range rows.Row(i % d.categories) {
			if !math.IsNaN(x) {
				x = distuv.Binomial{N: d.trials, P: min(p, 1)}.CDF(x)
			}
			dst.Set(i, row, x)
		}
	}
	return nil
}
