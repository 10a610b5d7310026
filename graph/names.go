package graph

import (
	"slices"
	"strconv"

	"github.com/hmmrun/hmmrun/emissions"
)

// AxisNames returns a name for each index along each axis of a parameter: states, columns,
// symbols or inputs where the shape shows that, and otherwise numbers.
func (g *Graph) AxisNames(p *Parameter) [][]string {
	names := make([][]string, len(p.Shape))
	observed, inputs, selectors := g.columnNames(p)
	for axis, length := range slices.Backward(p.Shape) {
		fromEnd := len(p.Shape) - 1 - axis
		var candidate []string
		switch {
		case axis < len(p.Axes) && p.Axes[axis] >= 0:
			candidate = g.Latents[p.Axes[axis]].States
		case axis < len(p.Axes) && len(selectors) > 0:
			candidate, selectors = selectors[len(selectors)-1], selectors[:len(selectors)-1]
		case p.Name == "coefficients" && fromEnd == 0:
			candidate = inputs
		case p.Name == "loadings":
			candidate = [][]string{nil, observed}[min(fromEnd, 1)]
		case p.Name == "weights":
		case fromEnd == 0 || fromEnd == 1 && (p.Constraint == emissions.Covariance || p.Name == "coefficients"):
			candidate = observed
		}
		if names[axis] = candidate; len(candidate) != length {
			names[axis] = make([]string, length)
			for i := range length {
				names[axis][i] = strconv.Itoa(i)
			}
		}
	}
	return names
}

// columnNames returns, for the factor that holds a parameter, the names of its observed columns
// (or of its symbols), of its numeric inputs, and of each symbolic input's symbols.
func (g *Graph) columnNames(p *Parameter) (observed, inputs []string, selectors [][]string) {
	for _, f := range g.Factors {
		if p.From < f.Parameters.From || p.From >= f.Parameters.To {
			continue
		}
		for i, index := range f.Columns {
			switch column := g.Columns[index]; {
			case i < f.Observed:
				observed = append(observed, column.Outcomes()...)
			case column.Symbols != nil && column.Indicator == 0:
				selectors = append(selectors, column.Symbols)
			default:
				inputs = append(inputs, column.Title())
			}
		}
	}
	return observed, inputs, selectors
}

// Outcomes returns the column's symbols, with the unknown one, or else its name alone.
func (c Column) Outcomes() []string {
	switch {
	case c.Symbols == nil:
		return []string{c.Name}
	case c.Unknown:
		return append(slices.Clip(c.Symbols), UnknownSymbol)
	}
	return c.Symbols
}

// Title returns the parameter's name within its node, such as "means" or "duration.rates".
func (p *Parameter) Title() string {
	if p.Of != "" {
		return p.Of + "." + p.Name
	}
	return p.Name
}

// StatesFromData reports whether the data's labels name the states, so that without data they are unknown.
func (l *Latent) StatesFromData() bool { return l.statesFromData }
