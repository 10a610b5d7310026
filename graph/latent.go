package graph

import (
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"

	"github.com/hmmrun/hmmrun/emissions"
	"github.com/hmmrun/hmmrun/specs"
)

// Latent is a hidden variable with a value at each row.
type Latent struct {
	Name   string
	States []string
	Chain  bool // it has a time edge
	Given  []Parent
	// Dimension is how many numbers a linear latent holds. Such a latent has no States.
	Dimension int

	// Initial is a chain's start or a mixture's weights. It is nil for a stationary start.
	Initial *Parameter
	// Transition is [given…][input symbols…][from][to].
	Transition   *Parameter
	Terminal     *Parameter
	Coefficients *Parameter
	// Switch, if set, carries the chance of each move in place of the trellis.
	Switch *Factor
	// Duration, if set, scores the length of a stay less one. It is not among the graph's Factors.
	Duration *Factor

	Labelled bool
	Ordered  bool // it passes through its states from left to right
	Mealy    bool // Initial is the state before the first row

	// Visits is where the statistics hold the expected rows in each state.
	Visits Span

	statesFromData, coefficientsWritten bool
	endless                             bool // its last state is never left, whatever its duration
	labels                              int  // the column
	turn                                int  // when it moves, within a step
	// Where its tables lie among the trellis weights; onward is one less the terminal chance.
	first, moves, stops, onward Span
}

// latent reads a latent's states.
func (b *block) latent(declared *specs.Latent) *Latent {
	l := &Latent{Name: declared.Name, Chain: declared.Kind == "chain"}
	labels, labelled := b.text("labels")
	switch states := b.get("states"); {
	case states == nil && labelled:
		l.statesFromData = true
		l.States = b.schema.symbols(labels)
		b.settle("states", l.States)
		if len(l.States) == 0 {
			b.invalid("labels", "The column %q holds no labels to name the states.", labels)
		}
	case states == nil:
		b.fail(declared.Range, "Missing states", `Give a count or names, as in states = 2 or states = ["low", "high"].`)
	case isNumber(states.Value):
		count, _ := b.count("states", 1, MaxStates)
		for i := range count {
			l.States = append(l.States, strconv.Itoa(i))
		}
	default:
		if l.States = b.names("states"); slices.Contains(l.States, "") {
			b.invalid("states", "A state's name cannot be empty, since an empty cell stands for an unknown state.")
		}
	}
	if len(l.States) > MaxStates {
		b.invalid("states", "%q has %d states, and the limit is %d.", l.Name, len(l.States), MaxStates)
	}
	if l.Labelled = labelled; labelled {
		l.labels = b.column(Column{Name: labels, Symbols: l.States, Labels: true})
	}
	return l
}

func isNumber(value any) bool {
	array, ok := value.(specs.Array)
	return ok && len(array.Shape) == 0
}

// law declares how a latent starts, moves and stops.
func (b *block) law(index int, declared *specs.Latent) {
	g, l := b.graph, b.graph.Latents[index]
	smoothing, _ := b.number("smoothing")
	if smoothing < 0 {
		b.invalid("smoothing", "smoothing must not be negative.")
	}
	perState := Parameter{Shape: []int{len(l.States)}, Axes: []int{index}, Constraint: emissions.Simplex, Smoothing: smoothing}
	inputs := b.inputs()
	if l.Chain {
		b.chain(index, declared, perState, inputs)
	} else {
		if len(declared.Given) > 0 || declared.Duration != nil {
			b.fail(declared.Range, "Only for a chain", `A mixture has no time edge, so it takes neither given nor a duration. Use latent "chain".`)
		}
		perState.Name = "weights"
		l.Initial = b.table(index, perState, nil, inputs)
	}
	if l.Labelled {
		g.Factors = append(g.Factors, &Factor{
			Name: l.Name, Role: Labels, Parents: []Parent{{Latent: index}}, States: len(l.States),
			Columns: []int{l.labels}, Observed: 1, Emission: labelFactor{},
		})
	}
	if b.finish(); l.Terminal != nil && !b.diags.HasErrors() {
		b.checkStops(l)
	}
	if declared.Duration != nil && l.Chain {
		b.duration(index, declared.Duration)
	}
}

func (b *block) chain(index int, declared *specs.Latent, perState Parameter, inputs []Column) {
	l := b.graph.Latents[index]
	l.Given = b.parents(declared.Given)
	for i, parent := range l.Given {
		if parent.Latent == index {
			b.fail(declared.Given[i].Range, "Invalid parent", "A chain already depends on its own previous state.")
		}
	}
	initial, terminal, transition := perState, perState, perState
	initial.Name, terminal.Name, transition.Name = "initial", "terminal", "transition"
	if !b.keyword("initial", "stationary") {
		l.Initial = b.declare(initial)
	}
	if b.keyword("terminal", "learn") || b.body.Get("terminal") != nil {
		terminal.Constraint = emissions.Probability
		l.Terminal = b.declare(terminal)
	}
	b.get("terminal")
	transition.Rest = l.Terminal
	l.Transition = b.table(index, transition, append(slices.Clone(l.Given), Parent{index, true}), inputs)
	if b.diags.HasErrors() {
		b.get("topology")
		return
	}
	b.shapeMoves(l, declared.Duration != nil)
	if l.Initial == nil {
		b.checkStationary(l, declared)
	}
	if l.Switch != nil && declared.Duration != nil {
		b.invalid("inputs", "A chain with a duration moves only when a stay ends, so a row's inputs cannot drive it.")
	}
}

// shapeMoves forbids the moves that a topology or a duration rules out.
func (b *block) shapeMoves(l *Latent, timed bool) {
	g, k := b.graph, len(l.States)
	_, topology := b.text("topology", "left_right")
	if timed && k < 2 {
		b.invalid("states", "A chain with a duration needs at least two states.")
	}
	forbid := func(p *Parameter, i int, reason string) {
		if g.Values[i] != 0 && !b.diags.HasErrors() {
			b.invalid(p.Name, "%s must be 0: %s.", p.groupName(Span{i, i + 1}), reason)
		}
		g.pin(i, 0)
	}
	l.endless = timed && topology && l.Terminal == nil
	backward := false
	for i := l.Transition.From; i < l.Transition.To; i++ {
		from, to := (i-l.Transition.From)/k%k, (i-l.Transition.From)%k
		switch {
		case topology && to != from && to != from+1:
			forbid(l.Transition, i, "a left_right chain stays or moves to the next state")
		case timed && to == from && (from < k-1 || !l.endless):
			forbid(l.Transition, i, "the duration decides how long a stay lasts")
		}
		backward = backward || to < from && (!g.Held[i] || g.Values[i] > 0)
	}
	l.Ordered = k > 1 && !backward
	for state := 1; topology && l.Initial != nil && state < k; state++ {
		forbid(l.Initial, l.Initial.From+state, "a left_right chain starts in its first state")
	}
	if l.Terminal != nil && !g.Known[l.Terminal.From] && b.body.Get("transition") != nil {
		b.startTerminal(l)
	}
	if l.Switch != nil {
		b.holdReference(l)
	}
}

func (l *Latent) placeTables(size *int) {
	place := func(length int) Span {
		*size += length
		return Span{*size - length, *size}
	}
	k := len(l.States)
	l.Visits, l.first = place(k), place(k)
	if l.Chain && l.Switch == nil {
		l.moves = place(l.Transition.Len())
	}
	if l.Terminal != nil {
		l.stops, l.onward = place(k), place(k)
	}
}

// ExpectedStays returns the mean number of rows in a stay in each state, or nil where that
// depends on inputs or on other latents, or there is no time edge.
func (l *Latent) ExpectedStays(params []float64) []float64 {
	k := len(l.States)
	if !l.Chain || k == 0 || l.Switch != nil || len(l.Given) > 0 {
		return nil
	}
	means := make([]float64, k)
	if l.Duration == nil {
		for state := range means {
			means[state] = 1 / max(1-params[l.Transition.From+state*k+state], 0)
		}
		return means
	}
	stays, err := l.Stays(params, 0)
	if err != nil {
		return nil
	}
	for state := range means {
		means[state] = math.Exp(floats.LogSumExp(stays.LogSurvival.Row(state)))
	}
	if l.endless {
		means[k-1] = math.Inf(1)
	}
	return means
}
