package guess

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/hmmrun/hmmrun/inference"
)

const (
	// mostLevels is how many different whole numbers may be codes or ratings.
	mostLevels = 10
	// mostSymbols is how many symbols a column may have without outweighing the others.
	mostSymbols = 50
)

// findFamilies decides on every column that is neither the sequence nor the time.
func (p *Plan) findFamilies(g groups) {
	var doubtful []*Column
	for _, c := range p.with("") {
		m := g.moves(c)
		if reason := c.useless(m); reason != "" {
			c.decide(LeftOut, "%s", reason)
		} else if reason := c.doubt(g, m); reason != "" {
			c.decide(LeftOut, "%s", reason)
			doubtful = append(doubtful, c)
		}
	}
	chosen := p.with("")
	if len(chosen) == 0 {
		chosen = doubtful
	}
	for _, c := range chosen {
		c.chooseFamily(g)
	}
}

// useless says why a column tells nothing of regimes, if that is so.
func (c *Column) useless(m moves) string {
	const enough = 10 // values, for a pattern not to be chance
	present := len(c.sorted)
	switch {
	case present == 0:
		return "empty"
	case c.distinct == 1:
		return "constant"
	case c.dates:
		return "dates or times that repeat, have empty cells or come second, so they order no rows"
	case c.discrete() && named(calendarParts, c.Name):
		return "a part of a date"
	case c.whole && (m.byOne == m.total() && m.byOne > 1 || c.consecutive() && c.distinct == present && present > enough):
		return "row numbers"
	case c.discrete() && named(identifiers, c.Name):
		return "an identifier"
	case c.symbols != nil && 2*c.distinct > present && c.distinct > 3:
		return "free text or identifiers"
	}
	return ""
}

// doubt says why a column is worth modelling only if there is no other, if that is so.
func (c *Column) doubt(g groups, m moves) string {
	const enough = 20 // steps, for a pattern not to be chance
	switch {
	case m.total() >= enough && m.level == m.total():
		return "constant within each sequence"
	case c.symbols != nil && c.distinct > mostSymbols:
		return "too many different symbols"
	case c.symbols == nil && m.up+m.down >= enough && min(m.up, m.down) == 0:
		return "only rises or only falls, like a running total"
	case c.symbols == nil && c.distinct > mostLevels && m.total() >= enough && c.staircase(g):
		return "moves in equal steps, like a setting: it may suit inputs"
	case 10*len(c.sorted) < len(c.values):
		return "nearly all missing"
	}
	return ""
}

// staircase reports a column that nearly always goes up or down by one amount.
func (c *Column) staircase(g groups) bool {
	var sizes []float64
	g.steps(c, func(before, value float64) { sizes = append(sizes, math.Abs(value-before)) })
	slices.Sort(sizes)
	small, large := sizes[len(sizes)/10], sizes[len(sizes)*9/10]
	return small > 0 && large < 1.05*small
}

func (c *Column) chooseFamily(g groups) {
	switch {
	case c.symbols != nil:
		c.decide("multinomial", "%d symbols", c.distinct)
	case c.holdsCodes():
		c.decide("multinomial", "only %d different values", c.distinct)
	case c.holdsCounts() && c.dispersion(g) > 2:
		c.decide("negative_binomial", "counts from %.12g to %.12g, too noisy for poisson", c.least(), c.most())
	case c.holdsCounts():
		c.decide("poisson", "counts from %.12g to %.12g", c.least(), c.most())
	case c.longTailed():
		c.decide("lognormal", "positive numbers with a long tail, up to %.6g", c.most())
	case inference.Outliers(c.sorted) != nil:
		c.decide("student_t", "numbers from %.6g to %.6g, with outliers that would mislead gaussian", c.least(), c.most())
	default:
		c.decide("gaussian", "numbers from %.6g to %.6g", c.least(), c.most())
	}
}

// holdsCodes reports a few values that each recur. Those that run on from zero are more likely counts.
func (c *Column) holdsCodes() bool {
	if c.distinct == 2 {
		return true
	}
	return c.distinct <= mostLevels && len(c.sorted) >= 5*c.distinct && !(c.holdsCounts() && (c.least() == 0 || named(counts, c.Name)))
}

// holdsCounts tells counts from rounded measurements, by name or by their being small.
func (c *Column) holdsCounts() bool {
	small := c.least() <= 10 && c.sorted[len(c.sorted)/2] <= 25
	return c.whole && c.least() >= 0 && c.most() < 1e9 && (small || named(counts, c.Name))
}

// dispersion estimates variance over mean within regimes, from neighbouring rows: for two Poisson
// counts with one rate, (a−b)²/(a+b) has mean 1.
func (c *Column) dispersion(g groups) float64 {
	sum, pairs := 0.0, 0.0
	g.steps(c, func(a, b float64) {
		if a+b > 0 {
			sum, pairs = sum+(a-b)*(a-b)/(a+b), pairs+1
		}
	})
	return sum / max(pairs, 1)
}

// longTailed reports positive values whose marked skew mostly goes when logarithms are taken.
func (c *Column) longTailed() bool {
	if c.least() <= 0 {
		return false
	}
	logs := slices.Clone(c.sorted)
	for i, value := range logs {
		logs[i] = math.Log(value)
	}
	skew := stat.Skew(c.sorted, nil)
	return skew > 1.5 && math.Abs(stat.Skew(logs, nil)) < skew/2
}
