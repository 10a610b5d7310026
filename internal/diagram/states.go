package diagram

import (
	"cmp"
	"math"
	"math/cmplx"
	"slices"
	"strconv"
	"strings"

	"github.com/hmmrun/hmmrun/graph"
)

// states draws each latent's states and the moves between them, once for each of its tables.
func states(g *graph.Graph, most limits) *Diagram {
	d := &Diagram{title: g.Name + ": states"}
	for _, l := range g.Latents {
		if l.StatesFromData() {
			d.note("The labels in the data name the states of %s; fit the model to see them.", l.Name)
			continue
		}
		m := newMachine(g, l, most)
		for table := range min(m.tables(), most.nodes-len(d.panels)) {
			d.panels = append(d.panels, m.draw(table))
		}
		m.explain(d)
	}
	if len(d.panels) == 1 && len(g.Latents) == 1 {
		d.panels[0].title = ""
	} else if len(d.panels) == most.nodes {
		d.note("At most %d tables are drawn; the DOT format has them all.", most.nodes)
	}
	if g.Unwritten() != nil {
		d.note("A move with no number is allowed, and has yet to be fitted.")
	}
	return d
}

// machine is a latent seen as an automaton. The states of a linear latent are its dimensions.
type machine struct {
	*graph.Latent
	g      *graph.Graph
	most   limits
	names  []string
	table  *graph.Parameter // [selectors…][from][to], or a mixture's [selectors…][to]
	size   int              // of one table
	pruned bool
}

func newMachine(g *graph.Graph, l *graph.Latent, most limits) *machine {
	m := &machine{Latent: l, g: g, most: most, names: l.States, table: g.Parameter(l.Name, "transition")}
	for i := range l.Dimension {
		m.names = append(m.names, l.Name+"."+strconv.Itoa(i))
	}
	if m.size = len(m.names) * len(m.names); m.table == nil {
		m.table, m.size = l.Initial, len(m.names)
	}
	return m
}

func (m *machine) tables() int   { return m.table.Len() / m.size }
func (m *machine) mixture() bool { return m.table == m.Initial }

// value returns an entry of a parameter, or NaN if it has yet to be fitted.
func (m *machine) value(p *graph.Parameter, i int) float64 {
	if !m.g.Known[p.From+i] {
		return math.NaN()
	}
	return m.g.Values[p.From+i]
}

// title says when a table applies.
func (m *machine) title(table int) string {
	var selectors, conditions []string
	for _, parent := range m.Given {
		selectors = append(selectors, when(parent.Previous, "previous ")+m.g.Latents[parent.Latent].Name)
	}
	if m.Switch != nil {
		selectors = append(selectors, columnNames(m.g, m.Switch.Columns)...)
	}
	axes := m.g.AxisNames(m.table)
	if axes = axes[:len(axes)-1]; !m.mixture() {
		axes = axes[:len(axes)-1]
	}
	for axis, names := range slices.Backward(axes) {
		conditions = slices.Insert(conditions, 0, selectors[axis]+" = "+names[table%len(names)])
		table /= len(names)
	}
	return m.Name + when(conditions != nil, ", when "+strings.Join(conditions, " and "))
}

func (m *machine) draw(table int) *panel {
	p := &panel{title: m.title(table)}
	var stays []float64
	if m.g.Unwritten() == nil && m.Duration != nil {
		stays = m.ExpectedStays(m.g.Values)
	}
	for state, name := range m.names[:min(len(m.names), m.most.states)] {
		lines := []string{name}
		if stays != nil {
			lines = append(lines, "stays "+strconv.FormatFloat(stays[state], 'f', 1, 64))
		}
		p.add(round, Color(state, len(m.names)), lines...)
	}
	nodes := slices.Clone(p.nodes)
	if m.mixture() {
		start := p.add(entry, "", "start")
		start.at = complex(0, -100-spread(nodes, 0, 30)/6)
		for state, n := range nodes {
			p.move(start, n, m.value(m.table, table*m.size+state))
		}
		return p
	}
	sides := ring(nodes)
	if m.Ordered && len(nodes) <= 8 {
		sides = line(nodes)
	}
	m.drawMoves(p, nodes, sides, table)
	if m.States != nil {
		m.drawEnds(p, nodes, sides)
	}
	return p
}

// ring puts nodes on a circle, clockwise from the left, and returns the way out from each.
func ring(nodes []*node) (sides []point) {
	widest := 0.0
	for _, n := range nodes {
		widest = max(widest, real(n.size))
	}
	count := float64(len(nodes))
	radius := (widest + max(170-10*count, 70)) / (2 * math.Sin(math.Pi/max(count, 2)))
	for i, n := range nodes {
		sides = append(sides, -cmplx.Rect(1, 2*math.Pi*float64(i)/count))
		n.at = scale(sides[i], radius)
	}
	return sides
}

func line(nodes []*node) (sides []point) {
	spread(nodes, 0, 110)
	return slices.Repeat([]point{-1i}, len(nodes))
}

// drawMoves draws the likeliest moves out of each state.
func (m *machine) drawMoves(p *panel, nodes []*node, sides []point, table int) {
	k := len(m.names)
	for from, source := range nodes {
		chance := func(to int) float64 {
			if m.States == nil {
				return m.value(m.table, to*k+from)
			}
			return m.value(m.table, table*m.size+from*k+to)
		}
		var targets []int
		for to := range nodes {
			if chance(to) != 0 {
				targets = append(targets, to)
			}
		}
		slices.SortStableFunc(targets, func(a, b int) int { return cmp.Compare(math.Abs(chance(b)), math.Abs(chance(a))) })
		for rank, to := range targets {
			// A move is rare only against the others that leave, since most chains seldom leave at all.
			size, leaving := math.Abs(chance(to)), math.Abs(1-chance(from))
			if rank >= m.most.moves/len(nodes) || size < max(m.most.least*leaving, m.most.trace) {
				m.pruned = m.pruned || size >= m.most.trace
				break
			}
			e := p.move(source, nodes[to], chance(to))
			if e.side, e.color = sides[from], source.fill; !m.Ordered {
				e.bend = 16
			}
		}
	}
}

// drawEnds gives each state its own mark for starting and for stopping, to either side of its loop.
func (m *machine) drawEnds(p *panel, nodes []*node, sides []point) {
	var stationary []float64
	if m.Initial == nil && m.g.Unwritten() == nil {
		stationary = m.Start(m.g.Values)
	}
	for state, n := range nodes {
		end := func(s shape, name string, turn, chance float64) {
			if chance == 0 || chance < m.most.trace || chance < m.most.least && s == entry {
				m.pruned = m.pruned || chance >= m.most.trace
				return
			}
			mark, side := p.add(s, "", name), sides[state]*cmplx.Rect(1, turn)
			mark.id, mark.at = name, n.rim(side)+78*side
			if s == entry {
				p.move(mark, n, chance).weight = 0
			} else {
				p.move(n, mark, chance).weight = 0
			}
		}
		turn, start := 1.1, math.NaN()
		if len(nodes) > 8 {
			turn = 0.85
		}
		if stationary != nil {
			start = stationary[state]
		} else if m.Initial != nil {
			start = m.value(m.Initial, state)
		}
		if end(entry, "start", -turn, start); m.Terminal != nil {
			end(exit, "stop", turn, m.value(m.Terminal, state))
		}
	}
}

func (p *panel) move(from, to *node, chance float64) *edge {
	e := p.join(from, to)
	if !math.IsNaN(chance) {
		e.label, e.weight = chanceText(chance), min(math.Abs(chance), 1)
	}
	return e
}

// chanceText shows two digits of a chance, or of what it lacks of 1, so that 0.998 is not "1".
func chanceText(chance float64) string {
	if small := min(chance, 1-chance); small >= 1e-4 {
		return strconv.FormatFloat(chance, 'f', 1-int(math.Floor(math.Log10(small*1.001))), 64)
	} else if chance > 0.5 && small > 5e-7 {
		return strconv.FormatFloat(chance, 'f', 6, 64)
	}
	return strconv.FormatFloat(chance, 'g', 3, 64)
}

func (m *machine) explain(d *Diagram) {
	switch {
	case m.States == nil:
		d.note("An arrow is how much of one dimension enters another at the next row.")
	case m.mixture():
		d.note("Each row draws its state afresh, with these weights.")
	case m.Terminal != nil:
		d.note("An arrow is the chance of a move. A sequence starts at a dot, and stops at a ring.")
	default:
		d.note("An arrow is the chance of a move. A sequence starts at a dot.")
	}
	if m.Duration != nil {
		d.note("%s moves only when a stay ends; a state shows the mean rows of its stay.", m.Name)
	}
	if m.Coefficients != nil {
		d.note("The chances of %s are those with each numeric input at its centre.", m.Name)
	}
	if len(m.names) > m.most.states {
		d.note("Only the first %d of the %d states of %s are drawn; the DOT format has them all.", m.most.states, len(m.names), m.Name)
	}
	if m.pruned {
		d.note("The least likely moves are left out.")
	}
}
