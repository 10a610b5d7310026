package emissions

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/hmmrun/hmmrun/internal/kernel"
)

const (
	batchRows   = 1024 // longer blocks are cut, so that a batch stays in cache
	smallCounts = 512  // counts below this are tabulated
)

// batch is the usable cells of one column, with room to work on them.
type batch struct {
	Batch
	regressors Matrix // [regressor][value]
	design     Matrix // ones, then the regressors centred and scaled

	whole      bool  // X is the entire column; otherwise the lists below sort its rows
	rows       []int // the rows in X
	impossible []int // the rows outside the support
	small      []int // the rows with tabulated counts
	counts     []int // and their counts

	values, weights, output, links, p, moved []float64
	differences, weighted                    Matrix
}

var batches = sync.Pool{New: func() any { return new(batch) }}

// sized returns a vector of length n with unspecified contents, in *buffer's memory if it fits.
func sized[T any](buffer *[]T, n int) []T {
	*buffer = slices.Grow((*buffer)[:0], n)[:n]
	return *buffer
}

// gather fills b from one column. With tabulate, it sets small counts aside.
func (u *univariate) gather(b *batch, rows Matrix, column int, tabulate bool) {
	b.X = rows.Row(column)
	b.rows, b.impossible, b.small, b.counts = b.rows[:0], b.impossible[:0], b.small[:0], b.counts[:0]
	b.whole = !tabulate && !u.varying && u.Refuse == nil && u.Support.containsAll(b.X...)
	if !b.whole {
		u.sortRows(b, Block{Matrix: rows}, tabulate)
		b.X = b.pick(sized(&b.values, len(b.rows)), b.X)
	}
	b.regressors.Resize(len(u.setup.Regressors), len(b.X))
	for r := range b.regressors.Rows {
		b.pick(b.regressors.Row(r), rows.Row(len(u.setup.Columns)+r))
	}
	b.Attributes.Resize(len(u.attributes), len(b.X))
	for a, source := range u.sources {
		if source >= 0 {
			b.pick(b.Attributes.Row(a), rows.Row(source))
		}
	}
	u.complete(b)
}

func (u *univariate) sortRows(b *batch, rows Block, tabulate bool) {
	attributes := sized(&b.p, len(u.attributes))
	copy(attributes, u.attributes)
	lower, upper := u.Support.limits()
	plain := u.Support != Counts && u.Refuse == nil
	for j, x := range b.X {
		switch count := int(x); {
		case tabulate && x >= 0 && x < smallCounts && x == float64(count):
			b.small, b.counts = append(b.small, j), append(b.counts, count)
		case math.IsNaN(x) || u.varying && !u.readRow(attributes, rows, j):
		case plain && x >= lower && x <= upper || u.possible(x, attributes):
			b.rows = append(b.rows, j)
		default:
			b.impossible = append(b.impossible, j)
		}
	}
}

// pick returns the entries of a column that belong to X, in dst unless that is all of them.
func (b *batch) pick(dst, column []float64) []float64 {
	if b.whole {
		return column
	}
	for i, j := range b.rows {
		dst[i] = column[j]
	}
	return dst
}

// batchOf returns a batch of possible values, for a p that is the same in all rows.
func (u *univariate) batchOf(values []float64) *batch {
	b := &batch{Batch: Batch{X: values, Attributes: kernel.NewMatrix(len(u.attributes), len(values))}, whole: true}
	u.complete(b)
	return b
}

// complete adds what follows from the values: constant attributes, features and the design.
func (u *univariate) complete(b *batch) {
	for a, source := range u.sources {
		if source < 0 {
			b.Attributes.RowRange(a, a+1).Fill(u.attributes[a])
		}
	}
	b.Features.Resize(len(u.Features), len(b.X))
	for f, feature := range u.Features {
		feature(b.Features.Row(f), b.Batch)
	}
	if u.location >= 0 {
		b.design.Resize(1+len(u.setup.Regressors), len(b.X))
		b.design.RowRange(0, 1).Fill(1)
		for r, regressor := range u.setup.Regressors {
			kernel.Affine(b.design.Row(1+r), 1/regressor.Scale, b.regressors.Row(r), -regressor.Center/regressor.Scale)
		}
	}
}

// evaluate sets dst to the log-density of each value at θ.
func (u *univariate) evaluate(dst []float64, b *batch, theta []float64) error {
	p, _ := u.split(theta)
	switch {
	case u.location >= 0 && u.Regressed != nil && finiteNumber(u.Parameters[u.location].link(p[u.location])):
		u.Regressed(dst, b.Batch, u.linksOf(b, theta), p)
	case u.location < 0 && u.LogDensities != nil:
		u.LogDensities(dst, b.Batch, p)
	case u.varying:
		links := u.linksOf(b, theta)
		for j, x := range b.X {
			dst[j] = u.LogDensity(x, u.valueParameters(b, j, p, links))
		}
	default:
		for j, x := range b.X {
			dst[j] = u.LogDensity(x, p)
		}
	}
	if kernel.Sum(dst) < math.Inf(1) {
		return nil
	}
	for j, value := range dst {
		if !(value < math.Inf(1)) {
			return u.fault("log-density", value, fmt.Sprintf("x = %v, ", b.X[j]), u.valueParameters(b, j, p, u.linksOf(b, theta)))
		}
	}
	return nil
}

// linksOf returns each value's link of the regressed parameter, or nil without regression.
func (u *univariate) linksOf(b *batch, theta []float64) []float64 {
	if u.location < 0 {
		return nil
	}
	p, coefficients := u.split(theta)
	s, links := u.Parameters[u.location], sized(&b.links, len(b.X))
	base := s.link(p[u.location])
	kernel.Affine(links, float64(s.Mean)*coefficients[0], b.regressors.Row(0), base)
	for r := 1; r < len(coefficients); r++ {
		kernel.AddScaled(links, float64(s.Mean)*coefficients[r], b.regressors.Row(r))
	}
	if limit := s.linkLimit(); finiteNumber(base) && limit < math.MaxFloat64 {
		for j, link := range links {
			if math.Abs(link) > limit {
				links[j] = math.Copysign(limit, link)
			}
		}
	}
	return links
}

// valueParameters returns p as it is for value j.
func (u *univariate) valueParameters(b *batch, j int, p, links []float64) []float64 {
	own := sized(&b.p, len(p))
	copy(own, p)
	for a := range u.attributes {
		own[len(u.Parameters)+a] = b.Attributes.At(a, j)
	}
	if links != nil {
		own[u.location] = u.Parameters[u.location].unlink(links[j])
	}
	return own
}

// fault describes a wrong result from one of the author's functions.
func (u *univariate) fault(what string, result float64, argument string, p []float64) error {
	var values []string
	for i, s := range u.Parameters {
		values = append(values, fmt.Sprintf("%s = %v", s.Name, p[i]))
	}
	for a, attribute := range u.Attributes {
		values = append(values, fmt.Sprintf("%s = %v", attribute.Name, p[len(u.Parameters)+a]))
	}
	return fmt.Errorf("the %s family's %s is %v at %s%s", u.Name, what, result, argument, strings.Join(values, ", "))
}
