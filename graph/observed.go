package graph

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/hmmrun/hmmrun/emissions"
	"github.com/hmmrun/hmmrun/specs"
)

// UnknownSymbol is the name of the symbol that stands for all unseen ones.
const UnknownSymbol = "<unknown>"

func (c *compiler) observed(declared *specs.Observed) {
	g := c.graph
	node, b := c.block(declared.Name, &declared.Body), c.block(declared.Name, &declared.Emission.Body)
	f := &Factor{Name: declared.Name, Family: declared.Emission.Family, Parents: c.parents(declared.Given)}
	for _, parent := range f.Parents {
		if l := g.Latents[parent.Latent]; parent.Previous && !l.Chain {
			c.fail(declared.Range, "No previous state", `%q is a mixture, which has no time edge. Use latent "chain".`, l.Name)
		} else if parent.Previous {
			l.Mealy = true
		}
	}
	names := node.names("columns")
	if len(names) == 0 {
		names = []string{declared.Name}
	}
	family := b.family(f.Family)
	if family == nil {
		return
	}
	var setup emissions.Setup
	if family.Describe().Symbolic && len(names) == 1 {
		column := b.symbolColumn(names[0])
		setup.Symbols = column.Levels()
		f.Columns = []int{c.column(column)}
	} else {
		for _, name := range names {
			f.Columns = append(f.Columns, c.column(Column{Name: name}))
		}
	}
	f.Observed = len(f.Columns)
	f.Columns = append(f.Columns, node.regressors(names)...)
	b.unlistedInputs = node.unlistedInputs
	node.finish()
	for _, column := range f.Columns {
		setup.Columns = append(setup.Columns, c.schema.describe(g.Columns[column]))
		if g.Columns[column].Lag > 0 {
			f.lagged = append(f.lagged, column)
		}
	}
	setup.Columns, setup.Regressors = setup.Columns[:f.Observed:f.Observed], setup.Columns[f.Observed:]
	b.configure(f, family, setup, node)
	g.Factors = append(g.Factors, f)
}

func (b *block) family(name string) emissions.Family {
	if name == "linear" {
		b.fail(b.body.Range, "No linear latent", `This emission needs a latent "linear". For a regression in each discrete state, use "gaussian" with inputs.`)
		return nil
	}
	family, err := b.families.Family(name)
	if err != nil {
		b.fail(b.body.Range, "Unavailable family", "%v", err)
		return nil
	}
	return family
}

func (b *block) symbolColumn(name string) Column {
	column := Column{Name: name, Symbols: b.names("symbols"), Unknown: b.flag("unknown")}
	if b.body.Get("symbols") == nil {
		if b.body.Get("probabilities") != nil {
			b.invalid("probabilities", "To write probabilities, also list the symbols, so that their order is known.")
		}
		column.Symbols = slices.DeleteFunc(slices.Clone(b.schema.symbols(name)), func(symbol string) bool {
			return column.Unknown && symbol == UnknownSymbol // as sample writes it
		})
		b.settle("symbols", column.Symbols)
	}
	if len(column.Symbols) == 0 {
		b.fail(b.body.Range, "No symbols", "Every cell of the column %q is missing.", name)
		column.Symbols = []string{""}
	}
	return column
}

// regressors returns the lagged columns, lag by lag, and then the inputs, where each symbol
// but the first is an indicator.
func (b *block) regressors(observed []string) (columns []int) {
	lags, _ := b.count("lags", 0, MaxLags)
	b.graph.Conditioned = max(b.graph.Conditioned, lags)
	for lag := 1; lag <= lags; lag++ {
		for _, name := range observed {
			columns = append(columns, b.column(Column{Name: name, Lag: lag}))
		}
	}
	for _, input := range b.inputs() {
		if slices.Contains(observed, input.Name) {
			b.invalid("inputs", "%q cannot be an input of itself. For its earlier values, use lags.", input.Name)
		}
		if input.Symbols == nil {
			columns = append(columns, b.column(input))
		}
		for input.Indicator = 1; input.Indicator < len(input.Symbols); input.Indicator++ {
			columns = append(columns, b.column(input))
		}
	}
	return columns
}

// configure makes f's emission from a family and the block's attributes, and declares its
// parameters. Mistakes in inputs or columns are reported in node.
func (b *block) configure(f *Factor, family emissions.Family, setup emissions.Setup, node *block) {
	g, description := b.graph, family.Describe()
	axes, shape := g.axes(f.Parents)
	f.States = product(shape)
	if f.States > MaxJoint {
		b.fail(node.body.Range, "Model too large", "The parents of %q have %d states together, and the limit is %d.", f.Name, f.States, MaxJoint)
		return
	}
	before := len(b.diags)
	setup.States = f.States
	b.settings(f, description, &setup)
	if len(b.diags) > before {
		return
	}
	var err error
	if f.Emission, err = family.Configure(setup); err != nil {
		b.familyError(err, node)
		return
	}
	f.Layout = f.Emission.Layout()
	f.Parameters.From = len(g.Values)
	for _, p := range f.Layout.Parameters {
		parameter := Parameter{Name: p.Name, Shape: p.Shape, Constraint: p.Constraint, Units: p.Units, Smoothing: p.Smoothing}
		if !p.Shared {
			parameter.Axes, parameter.Shape = axes, slices.Concat(shape, p.Shape)
		}
		if b.declare(parameter); b.holdsText(p.Name) {
			return
		}
	}
	f.Parameters.To = len(g.Values)
	b.explainChoices(family, setup)
	b.finish()
}

// explainChoices reports a parameter that the family has only under another setting,
// as a Gaussian has variances only where covariance is "diag" or "spherical".
func (b *block) explainChoices(family emissions.Family, setup emissions.Setup) {
	for _, written := range b.body.Attributes {
		for _, setting := range family.Describe().Attributes {
			if slices.Contains(b.asked, written.Name) {
				break
			}
			choices := slices.DeleteFunc(slices.Clone(setting.Choices), func(choice string) bool {
				other := setup
				other.Texts = maps.Clone(setup.Texts)
				other.Texts[setting.Name] = choice
				emission, err := family.Configure(other)
				return err != nil || !slices.ContainsFunc(emission.Layout().Parameters, func(p emissions.Parameter) bool { return p.Name == written.Name })
			})
			if len(choices) > 0 {
				b.get(written.Name)
				b.fail(written.NameRange, "Unsupported argument", "This block has %s only if %s is one of %s.", written.Name, setting.Name, quoted(choices))
			}
		}
	}
}

// settings reads the attributes that a family describes.
func (b *block) settings(f *Factor, description emissions.Description, setup *emissions.Setup) {
	setup.Numbers, setup.Texts = map[string]float64{}, map[string]string{}
	for _, attribute := range description.Attributes {
		name := attribute.Name
		if attribute.Required && b.body.Get(name) == nil {
			b.fail(b.body.Range, "Missing argument", "The family %q needs the argument %q.", description.Name, name)
		}
		if attribute.Kind == emissions.Number || attribute.Kind == emissions.NumberOrColumn && !b.holdsText(name) {
			if value, ok := b.number(name); ok {
				setup.Numbers[name] = value
			}
		} else if value, ok := b.text(name, attribute.Choices...); ok {
			setup.Texts[name] = value
			if attribute.Kind == emissions.NumberOrColumn {
				f.Columns = append(f.Columns, b.column(Column{Name: value, Input: true}))
			}
		}
	}
	if version, ok := b.text("plugin_version"); ok && version != description.Version {
		b.graph.Warnings = append(b.graph.Warnings, fmt.Sprintf("%s was fitted with version %q of the plugin %s, but version %q is installed",
			f.Name, version, description.Name, description.Version))
	}
	if description.Version != "" {
		b.settle("plugin_version", description.Version)
	}
}

func (b *block) familyError(err error, node *block) {
	var mistake *emissions.AttributeError
	if !errors.As(err, &mistake) {
		b.fail(b.body.Range, "Invalid emission", "%v.", err)
		return
	}
	name := mistake.Attribute
	if name == "inputs" && node.body.Get(name) == nil {
		name = "lags"
	}
	if b.body.Get(name) == nil && node.body.Get(name) != nil {
		b = node
	}
	b.invalid(name, "%s: %s.", name, mistake.Reason)
}
