package graph

import (
	"math"
	"slices"

	"github.com/hmmrun/hmmrun/emissions"
	"github.com/hmmrun/hmmrun/specs"
)

// Limits on a linear model.
const (
	MaxDimension = 256  // of its state
	MaxSensors   = 1024 // observed columns, and also regressors
)

// Law is one normal distribution of a linear model. Its mean is Offset + Slopes·state +
// Coefficients·regressors, where a nil parameter is zero, and its covariance is Noise.
type Law struct {
	Offset, Slopes, Coefficients, Noise *Parameter
	// Outcomes describes what the law draws, and Terms the state's dimensions and then the regressors.
	Outcomes, Terms []emissions.Column
	// Floors holds the least variance that a fit gives each outcome.
	Floors []float64

	// Tied says that a fit derives this law's noise from the moves; see tieInitial.
	Tied bool

	factor     *Factor // nil for the laws of the state
	statistics Span
	spiky      bool // the sequences are too few for a free noise
}

// The laws of the state, which come before that of each observed node.
const (
	InitialLaw = iota
	MoveLaw
	NodeLaws
)

func (c *compiler) linearNodes() {
	g := c.graph
	if c.checkLinearPlan(); c.diags.HasErrors() {
		return
	}
	declared := g.model.Latents[0]
	b := c.block(declared.Name, &declared.Body)
	d, ok := b.count("dimension", 1, MaxDimension)
	if !ok {
		if b.body.Get("dimension") == nil {
			b.fail(declared.Range, "Missing dimension", "Say how many numbers the state holds, as in dimension = 1.")
		}
		return
	}
	g.Engine, g.Latents = LinearGaussian, []*Latent{{Name: declared.Name, Chain: true, Dimension: d}}
	state := make([]emissions.Column, d)
	initial, move := &Law{Outcomes: state}, &Law{Outcomes: state, Terms: state}
	move.Slopes, move.Noise = b.real("transition", d, d), b.covariance("noise", d)
	initial.Offset, initial.Noise = b.real("initial_mean", d), b.covariance("initial_covariance", d)
	b.finish()
	g.Laws = []*Law{initial, move}
	for _, observed := range g.model.Observed {
		c.linearObserved(observed, d)
	}
	if !c.diags.HasErrors() {
		g.scaleState(state)
		g.placeLaws(state)
		g.tieInitial(c.schema[g.Columns[0].key()].Sequences)
	}
}

// checkLinearPlan reports the graphs that the Kalman filter cannot solve.
func (c *compiler) checkLinearPlan() {
	model := c.graph.model
	linear := model.Latents[slices.IndexFunc(model.Latents, func(l *specs.Latent) bool { return l.Kind == "linear" })]
	for _, l := range model.Latents {
		switch {
		case l.Kind != "linear":
			c.fail(l.Range, "No exact plan", "%q is discrete and %q is linear. Together, the state's distribution would be a mixture "+
				"that grows with every row. For a switching regression, use a chain alone, with lags on a gaussian node.", l.Name, linear.Name)
		case l != linear:
			c.fail(l.Range, "Several linear latents", "A model has at most one linear latent. Raise the dimension of %q instead, "+
				"and keep its parts apart with zeros that fixed holds.", linear.Name)
		case len(l.Given) > 0 || l.Duration != nil:
			c.fail(l.Range, "Only for a chain", "A linear latent depends on its own previous state alone, so it takes neither given nor a duration.")
		}
	}
	if len(model.Observed) == 0 {
		c.fail(model.Range, "Nothing is observed", `A linear latent needs an observed block with emission "linear".`)
	}
	for _, o := range model.Observed {
		switch {
		case c.diags.HasErrors():
		case o.Emission.Family != "linear":
			c.fail(o.Emission.Range, "No exact plan", `The Kalman filter is exact only if the observed values are linear in the state, `+
				`with normal noise. Under %q, use emission "linear" in place of %q.`, linear.Name, o.Emission.Family)
		case len(o.Given) != 1 || o.Given[0].Previous:
			c.fail(o.Range, "Invalid parent", "Under a linear latent, write given = [latent.%s]. "+
				"To observe an earlier state, carry it along in further dimensions.", linear.Name)
		}
	}
}

func (b *block) real(name string, shape ...int) *Parameter {
	return b.declare(Parameter{Name: name, Shape: shape, Constraint: emissions.Real})
}

func (b *block) covariance(name string, n int) *Parameter {
	return b.declare(Parameter{Name: name, Shape: []int{n, n}, Constraint: emissions.Covariance})
}

func (c *compiler) linearObserved(declared *specs.Observed, d int) {
	g := c.graph
	node, b := c.block(declared.Name, &declared.Body), c.block(declared.Name, &declared.Emission.Body)
	f := &Factor{Name: declared.Name, Family: "linear", Parents: []Parent{{}}, States: 1, Emission: linearFactor{}}
	names := node.names("columns")
	if len(names) == 0 {
		names = []string{declared.Name}
	}
	for _, name := range names {
		f.Columns = append(f.Columns, c.column(Column{Name: name}))
	}
	f.Observed, f.Columns = len(names), append(f.Columns, node.regressors(names)...)
	node.finish()
	if g.Factors = append(g.Factors, f); len(g.Columns) > MaxSensors {
		c.fail(declared.Range, "Model too large", "A linear model reads at most %d columns, with their lags and inputs.", MaxSensors)
		return
	}
	var described []emissions.Column
	for _, column := range f.Columns {
		if described = append(described, c.schema.describe(g.Columns[column])); g.Columns[column].Lag > 0 {
			f.lagged = append(f.lagged, column)
		}
	}
	p := f.Observed
	law := &Law{Outcomes: described[:p], Terms: append(make([]emissions.Column, d), described[p:]...), factor: f}
	f.Parameters.From = len(g.Values)
	law.Slopes = b.real("loadings", p, d)
	if b.keyword("offset", "learn") || b.body.Get("offset") != nil {
		law.Offset = b.real("offset", p)
	}
	if b.get("offset"); len(described) > p {
		law.Coefficients = b.real("coefficients", p, len(described)-p)
	}
	law.Noise = b.covariance("noise", p)
	f.Parameters.To = len(g.Values)
	b.finish()
	g.Laws = append(g.Laws, law)
}

// scaleState gives each dimension of the state the scale that written parameters imply: through
// the columns it is loaded on, or else the dimensions it feeds, or else its noise.
func (g *Graph) scaleState(state []emissions.Column) {
	through := func(law *Law) {
		for at, slope := range In(g.Values, law.Slopes.Span) {
			outcome, own := law.Outcomes[at/len(state)], &state[at%len(state)]
			scale := outcome.Scale / math.Abs(slope)
			if scale > 0 && scale < 1e150 && (own.Scale == 0 || law.factor != nil && scale < own.Scale) {
				own.Scale = scale
			}
		}
	}
	for _, law := range g.Laws[NodeLaws:] {
		through(law)
	}
	move := g.Laws[MoveLaw]
	for range state {
		through(move)
	}
	for i := range state {
		if state[i].Scale == 0 {
			state[i].Scale = math.Sqrt(g.Values[move.Noise.From+i*(len(state)+1)])
		}
		if state[i].Scale == 0 {
			state[i].Scale = 1
		}
	}
}

// Floors, as shares of a squared scale. A series that wanders far has noise much below its scale.
// The first state's floor is higher, since one sequence could otherwise put all its faith in one row.
const (
	noiseFloor   = 1e-18
	initialFloor = 1e-10
)

// placeLaws sets the laws' units and floors, and lays out their statistics.
func (g *Graph) placeLaws(state []emissions.Column) {
	for i, law := range g.Laws {
		copy(law.Terms, state)
		floor := noiseFloor
		if i == InitialLaw {
			floor = initialFloor
		}
		for _, outcome := range law.Outcomes {
			law.Floors = append(law.Floors, max(floor*outcome.Scale*outcome.Scale, 1e-280))
			if law.Offset != nil {
				law.Offset.Units = append(law.Offset.Units, outcome.Scale)
			}
			for j, term := range law.Terms {
				p := law.Slopes
				if j >= len(state) {
					p = law.Coefficients
				}
				p.Units = append(p.Units, outcome.Scale/term.Scale)
			}
		}
		law.statistics = Span{g.Statistics, g.Statistics + law.side()*law.side()}
		g.Statistics = law.statistics.To
	}
}

// side is the order of the law's matrix of statistics.
func (law *Law) side() int { return 1 + len(law.Outcomes) + len(law.Terms) }

// linearFactor stands for an observed node under a linear latent. It scores no row by itself:
// the engine reads the node's Law.
type linearFactor struct{ internalFactor }

func (f linearFactor) At([]float64) (emissions.Density, error) { return f, nil }

func (linearFactor) Check(rows emissions.Block) error {
	const largest = 1e140
	for column := range rows.Rows {
		if row := slices.IndexFunc(rows.Row(column), func(x float64) bool { return math.Abs(x) > largest }); row >= 0 {
			return &emissions.CellError{Row: row, Column: column, Reason: "is too large to have a variance"}
		}
	}
	return nil
}

func (linearFactor) LogLikelihood(emissions.Matrix, emissions.Block) error {
	return emissions.ErrUnsupported
}

func (linearFactor) Accumulate([]float64, emissions.Block, emissions.Matrix) error {
	return emissions.ErrUnsupported
}

func (linearFactor) Maximize([]float64, []bool, []float64) error { return emissions.ErrUnsupported }
