package guess

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// groups says which sequence each row belongs to.
type groups struct {
	of    []int
	count int
}

func byFile(starts []int) groups {
	g := groups{count: len(starts) - 1}
	for i := range g.count {
		g.of = append(g.of, slices.Repeat([]int{i}, starts[i+1]-starts[i])...)
	}
	return g
}

func byColumn(c *Column) groups {
	levels := slices.Compact(slices.Clone(c.sorted))
	g := groups{of: make([]int, len(c.values)), count: len(levels)}
	for row, value := range c.values {
		g.of[row], _ = slices.BinarySearch(levels, value)
	}
	return g
}

// steps calls visit on each present value and the one before it in its sequence.
func (g groups) steps(c *Column, visit func(before, value float64)) {
	last := slices.Repeat([]float64{math.NaN()}, g.count)
	for row, value := range c.values {
		if before := last[g.of[row]]; !math.IsNaN(value) {
			if last[g.of[row]] = value; !math.IsNaN(before) {
				visit(before, value)
			}
		}
	}
}

// moves counts how a column changes within sequences.
type moves struct{ up, down, level, byOne int }

func (g groups) moves(c *Column) (m moves) {
	g.steps(c, func(before, value float64) {
		switch {
		case value > before:
			m.up++
		case value < before:
			m.down++
		default:
			m.level++
		}
		if value == before+1 {
			m.byOne++
		}
	})
	return m
}

func (m moves) total() int { return m.up + m.down + m.level }

// oneWay reports a column that rises at every step, or falls at every step.
func (m moves) oneWay() bool { return m.total() > 0 && max(m.up, m.down) == m.total() }

// unique reports whether no sequence has a value twice.
func (g groups) unique(c *Column) bool {
	if c.distinct == len(c.values) || c.distinct*g.count < len(c.values) {
		return c.distinct == len(c.values)
	}
	cells := make([][2]float64, len(c.values))
	for row, value := range c.values {
		cells[row] = [2]float64{float64(g.of[row]), value}
	}
	slices.SortFunc(cells, func(a, b [2]float64) int { return slices.Compare(a[:], b[:]) })
	return len(slices.Compact(cells)) == len(c.values)
}

// orderedBy reports whether a column that may be a time can order each sequence. A number called
// "time" may be a measurement, and a time of day may come round again, so these must show order.
func (g groups) orderedBy(c *Column) bool {
	switch {
	case c.dates && !c.clock():
		return g.unique(c)
	case c.consecutive() && g.unique(c):
		return true
	}
	return g.moves(c).oneWay()
}

// clock reports times of day with no date.
func (c *Column) clock() bool {
	return c.dates && strings.Contains(c.symbols[0][:min(len(c.symbols[0]), 3)], ":")
}

// findStructure picks the sequence and time columns.
func (p *Plan) findStructure(fileStarts []int) groups {
	g, clocks := byFile(fileStarts), p.timeCandidates()
	if sequence := p.findSequence(g, clocks); sequence != nil {
		sequence.decide(Sequence, "%d independent sequences", sequence.distinct)
		g = byColumn(sequence)
	}
	if i := slices.IndexFunc(clocks, g.orderedBy); i >= 0 && clocks[i].dates {
		clocks[i].decide(Time, "dates or times")
	} else if i >= 0 {
		clocks[i].decide(Time, "from %.12g to %.12g", clocks[i].least(), clocks[i].most())
	}
	return g
}

// timeCandidates returns the first column of dates, since a later one may be of anything, and then
// the times of day and the numbers that are named like a time.
func (p *Plan) timeCandidates() (candidates []*Column) {
	if i := slices.IndexFunc(p.Columns, func(c *Column) bool { return c.dates && !c.clock() && c.distinct > 1 }); i >= 0 {
		candidates = append(candidates, p.Columns[i])
	}
	for _, c := range p.Columns {
		if c.clock() || c.symbols == nil && named(times, c.Name) {
			candidates = append(candidates, c)
		}
	}
	return slices.DeleteFunc(candidates, func(c *Column) bool { return !c.complete() || c.distinct < 2 })
}

// findSequence weighs three signs that a column names sequences: times start again with each of its
// values, its name says so, and each value's rows lie together.
func (p *Plan) findSequence(files groups, clocks []*Column) (best *Column) {
	ordered, bestScore := slices.ContainsFunc(clocks, files.orderedBy), 0
	for _, c := range p.Columns {
		if len(p.Columns) == 1 || !c.complete() || !c.discrete() || c.dates || c.distinct < 2 || 2*c.distinct > p.Rows || named(calendarParts, c.Name) {
			continue
		}
		score, isNamed, together := 0, named(subjects, c.Name), c.runs() == c.distinct
		if !ordered && slices.ContainsFunc(clocks, func(t *Column) bool {
			return t != c && (isNamed || 4*t.distinct <= 3*p.Rows) && byColumn(c).orderedBy(t)
		}) {
			score += 4
		}
		if isNamed {
			score += 2
		}
		// Under one running clock, or as a number with two values, a block of rows is more likely a regime.
		if together && (score > 0 || !ordered && files.count == 1 && (c.symbols != nil || c.distinct > 2 && c.consecutive())) {
			score++
		}
		if score > 0 && (best == nil || cmp.Or(score-bestScore, c.distinct-best.distinct) > 0) {
			best, bestScore = c, score
		}
	}
	return best
}
