package emissions

import (
	"math"
	"slices"
	"sync"

	"github.com/hmmrun/hmmrun/internal/kernel"
)

// univariateDensity is a univariate at given parameters.
type univariateDensity struct {
	*univariate
	thetas [][]float64        // [pair]
	units  func() [][]float64 // [pair][parameter], measured when a stencil first needs them

	mutex sync.Mutex
	table Matrix // [pair][count], the log-densities of the small counts met so far
}

// At implements Emission.
func (u *univariate) At(params []float64) (Density, error) {
	d := &univariateDensity{univariate: u}
	for pair := range u.pairs() {
		theta := u.load(params, pair)
		for i, s := range u.Parameters {
			if !s.allows(theta[i]) {
				return nil, &AttributeError{s.Name, "has a value that is not " + rangeNames[s.Constraint]}
			}
		}
		if _, coefficients := u.split(theta); !Reals.containsAll(coefficients...) {
			return nil, &AttributeError{"coefficients", "has a value that is not finite"}
		}
		d.thetas = append(d.thetas, theta)
	}
	d.units = sync.OnceValue(func() (units [][]float64) {
		for pair, theta := range d.thetas {
			units = append(units, u.unitsAt(theta, pair%len(u.setup.Columns)))
		}
		return units
	})
	return d, nil
}

var rangeNames = map[Constraint]string{
	Real: "finite", Angle: "finite", Positive: "positive", NonNegative: "0 or more", Probability: "from 0 to 1",
}

// eachBatch calls f for each column of each piece of the rows, with that piece of m.
func (d *univariateDensity) eachBatch(rows Block, m Matrix, f func(b *batch, column int, m Matrix) error) error {
	b := batches.Get().(*batch)
	defer batches.Put(b)
	for from := 0; from < rows.Cols; from += batchRows {
		to := min(from+batchRows, rows.Cols)
		for column := range d.setup.Columns {
			d.gather(b, rows.ColRange(from, to), column, d.tabulated)
			if err := f(b, column, m.ColRange(from, to)); err != nil {
				return err
			}
		}
	}
	return nil
}

// LogLikelihood implements Density.
func (d *univariateDensity) LogLikelihood(dst Matrix, rows Block) error {
	return d.eachBatch(rows, dst, func(b *batch, column int, dst Matrix) error {
		table, err := d.tableFor(b.counts)
		for state := 0; state < d.setup.States && err == nil; state++ {
			pair, row := state*len(d.setup.Columns)+column, dst.Row(state)
			if column == 0 && b.whole {
				err = d.evaluate(row, b, d.thetas[pair])
				continue
			}
			if column == 0 {
				clear(row)
			}
			err = d.evaluate(sized(&b.output, len(b.X)), b, d.thetas[pair])
			b.scatter(row, table.Row(pair))
		}
		return err
	})
}

// scatter adds the log-density of every kind of cell to its row.
func (b *batch) scatter(dst, table []float64) {
	if b.whole {
		kernel.AddScaled(dst, 1, b.output)
	}
	for i, j := range b.rows {
		dst[j] += b.output[i]
	}
	for i, j := range b.small {
		dst[j] += table[b.counts[i]]
	}
	for _, j := range b.impossible {
		dst[j] = math.Inf(-1)
	}
}

// tableFor returns a table that covers the counts.
func (d *univariateDensity) tableFor(counts []int) (Matrix, error) {
	if len(counts) == 0 {
		return Matrix{}, nil
	}
	largest := slices.Max(counts)
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if largest < d.table.Cols {
		return d.table, nil
	}
	table := kernel.NewMatrix(d.pairs(), min(max(largest+1, 2*d.table.Cols), smallCounts))
	table.Fill(math.Inf(-1))
	var values []float64
	for count := range table.Cols {
		if d.possible(float64(count), d.attributes) {
			values = append(values, float64(count))
		}
	}
	b, output := d.batchOf(values), make([]float64, len(values))
	for pair, theta := range d.thetas {
		if err := d.evaluate(output, b, theta); err != nil {
			return Matrix{}, err
		}
		for i, x := range values {
			table.Set(pair, int(x), output[i])
		}
	}
	d.table = table
	return table, nil
}

// Accumulate implements Density.
func (d *univariateDensity) Accumulate(stats []float64, rows Block, weights Matrix) error {
	return d.eachBatch(rows, weights, func(b *batch, column int, weights Matrix) error {
		for state := range d.setup.States {
			pair, row := state*len(d.setup.Columns)+column, weights.Row(state)
			sums, histogram := d.statisticsOf(stats, pair)
			for i, j := range b.small {
				histogram[b.counts[i]] += row[j]
			}
			if err := d.addSums(sums, b, b.pick(sized(&b.weights, len(b.X)), row), pair); err != nil {
				return err
			}
		}
		return nil
	})
}

func (d *univariateDensity) statisticsOf(stats []float64, pair int) (sums, histogram []float64) {
	own := stats[pair*d.statistics():][:d.statistics()]
	return own[:d.sums()], own[d.sums():]
}

func (d *univariateDensity) addSums(sums []float64, b *batch, weights []float64, pair int) error {
	switch {
	case len(b.X) == 0:
	case d.exact:
		b.addFeatures(sums, weights)
	default:
		return d.addStencil(sums, b, weights, d.thetas[pair], d.units()[pair])
	}
	return nil
}

// addFeatures adds the weighted sums of 1, x, the features and the attributes.
func (b *batch) addFeatures(sums, weights []float64) {
	sums[0] += kernel.Sum(weights)
	sums[1] += kernel.Dot(weights, b.X)
	for f := range b.Features.Rows {
		sums[2+f] += kernel.Dot(weights, b.Features.Row(f))
	}
	for a := range b.Attributes.Rows {
		sums[2+b.Features.Rows+a] += kernel.Dot(weights, b.Attributes.Row(a))
	}
}

// Maximize implements Density.
func (d *univariateDensity) Maximize(next []float64, held []bool, stats []float64) error {
	for pair, theta := range d.thetas {
		fit := d.newFit(pair, theta, held)
		if !fit.anyFree() {
			continue
		}
		sums, err := d.foldHistogram(stats, pair)
		switch {
		case err != nil:
		case sums[0] < Negligible:
			continue
		case d.exact:
			err = fit.maximize(sums)
		default:
			err = fit.step(sums, d.units()[pair])
		}
		if err != nil {
			return err
		}
		fit.store(next)
	}
	return nil
}

// foldHistogram returns a pair's sums over all rows, those with small counts included.
func (d *univariateDensity) foldHistogram(stats []float64, pair int) ([]float64, error) {
	sums, histogram := d.statisticsOf(stats, pair)
	var values, weights []float64
	for count, weight := range histogram {
		if weight > 0 && d.possible(float64(count), d.attributes) {
			values, weights = append(values, float64(count)), append(weights, weight)
		}
	}
	if values == nil {
		return sums, nil
	}
	sums = slices.Clone(sums)
	return sums, d.addSums(sums, d.batchOf(values), weights, pair)
}

// Collapsed implements Density.
func (d *univariateDensity) Collapsed() ([]bool, error) {
	collapsed, columns := make([]bool, d.setup.States), len(d.setup.Columns)
	for pair, theta := range d.thetas {
		p, column := d.typical(theta), pair%columns
		written := d.Widen != nil && d.narrow(p, column, 0.9) // a fit cannot get under the floor
		if d.narrow(p, column, 1.05) && !written || d.onKnifeEdge(pair) {
			collapsed[pair/columns] = true
		}
	}
	return collapsed, nil
}

// onKnifeEdge reports whether a state with no floor of its own is so narrow that two parameters
// must move in step to a few parts in a thousand. Differences cannot follow such a ridge, so
// a collapsing state stops there, short of the floor.
func (d *univariateDensity) onKnifeEdge(pair int) bool {
	if d.exact || d.Widen != nil {
		return false
	}
	sensitive := 0
	for i, unit := range d.units()[pair] {
		if d.Parameters[i].Constraint != Real && unit < 2e-3 {
			sensitive++
		}
	}
	return sensitive > 1
}
