package diagram

import (
	"fmt"
	"slices"

	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/internal/words"
)

const factorFill = "#fdf1d6"

// plan draws the factor graph of one step, and the stages in which messages pass through it.
func plan(g *graph.Graph, most limits) *Diagram {
	d := &Diagram{title: g.Name + ": inference plan"}
	d.note("Amber boxes are factors; each is joined to the variables that it weighs.")
	d.panels = []*panel{factorGraph(d.network(g, most)), schedule(g)}
	if g.Unwritten() == nil {
		d.note("%s; EM sums %s.", words.Count(g.FreeParameters(), "free parameter"), words.Count(g.Statistics, "statistic"))
	}
	return d
}

// The lines of a factor graph, from the top.
const (
	givenLine = iota
	moveLine
	latentLine
	emissionLine
	observedLine
	lineCount
)

func factorGraph(variables network) *panel {
	p := &panel{title: "The factors of row t"}
	var lines [lineCount][]*node
	place := func(line int, n *node) *node {
		lines[line] = append(lines[line], n)
		return n
	}
	nodes := map[link]*node{}
	find := func(l link, line int) *node {
		if l.lag = min(l.lag, 1); nodes[l] == nil {
			when := []string{"t", "t−1"}[l.lag]
			if l.kind == observed && l.lag > 0 {
				when = "earlier rows"
			}
			nodes[l] = place(line, p.draw(l.variable, l.name, when))
		}
		return nodes[l]
	}
	for _, v := range variables.of(hidden) {
		find(link{v, 0}, latentLine)
	}
	for _, v := range slices.Concat(variables.of(hidden), variables.of(observed)) {
		line, others := moveLine, givenLine
		if v.kind == observed {
			line, others = emissionLine, observedLine
		}
		factor := place(line, p.add(square, factorFill, v.factorLines()...))
		p.join(factor, find(link{v, 0}, others)).plain = true
		for _, parent := range v.parents {
			if parent.kind == hidden {
				p.join(find(parent, givenLine), factor).plain = true
			} else if parent.lag <= 1 {
				p.join(find(parent, others), factor).plain = true
			}
		}
		if v.kind == hidden && v.latent.Labelled {
			p.join(nodes[link{v, 0}], place(emissionLine, p.add(square, factorFill, "labels", "where one is given"))).plain = true
		}
	}
	for i, line := range lines {
		spread(line, complex(0, float64(100*i)), 30)
	}
	return p
}

func (v *variable) factorLines() []string {
	l := v.latent
	if l == nil {
		return []string{v.factor.Family, "emission"}
	}
	lines := []string{"transition"}
	if !l.Chain {
		lines[0] = "weights"
	}
	if l.Switch != nil {
		lines = append(lines, "set by the row's inputs")
	}
	if l.Terminal != nil {
		lines = append(lines, "with a chance of stopping")
	}
	return append(lines, v.details...)
}

// schedule lists what the engine does for each row.
func schedule(g *graph.Graph) *panel {
	p := &panel{title: "Engine: linear-Gaussian chain"}
	steps := [][]string{{"predict", "move the state's mean and covariance"}, {"update", "Kalman filter, on the cells present"}, {"smooth", "from the last row to the first"}}
	if g.Engine != graph.LinearGaussian {
		p.title, steps = discreteSteps(g)
	}
	for i, step := range steps {
		n := p.add(square, paper, step...)
		if n.at = complex(0, float64(85*i)); i > 0 {
			p.join(p.nodes[i-1], n)
		}
	}
	return p
}

func discreteSteps(g *graph.Graph) (title string, steps [][]string) {
	t, _ := g.Trellis(1) // the compiler has built it
	// sized is false where the data has yet to name the states, or to say how long stays are.
	sized := !slices.ContainsFunc(g.Latents, func(l *graph.Latent) bool { return l.StatesFromData() || l.Duration != nil })
	step := func(name, size, unsized string) {
		if !sized {
			size = unsized
		}
		steps = append(steps, []string{name, size})
	}
	step("score", words.Count(len(g.Factors), "factor")+" over "+words.Count(t.States, "joint state"), words.Count(len(g.Factors), "factor"))
	if g.Engine == graph.IndependentRows {
		return "Engine: independent rows", append(steps, []string{"normalise", "each row on its own"})
	}
	for i, stage := range t.Stages {
		step("forward"+when(len(t.Stages) > 1, fmt.Sprintf(", stage %d of %d", i+1, len(t.Stages))),
			fmt.Sprintf("%d → %s by %s", stage.From, words.Count(stage.To, "state"), words.Count(len(stage.Edges), "move")), "over states and, with a duration, their ages")
	}
	return "Engine: discrete chain", append(steps, []string{"backward", "the same moves, in reverse"})
}
