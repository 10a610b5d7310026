// Package guess looks at a data file and proposes a first spec for it.
//
// Each column gets one role, with a reason that a reader can check: it names the sequences, orders
// the rows, is observed through a family, or is left out.
package guess

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hmmrun/hmmrun/specs"
)

// The roles of a column, besides the name of a family.
const (
	Sequence = "sequence"
	Time     = "time"
	LeftOut  = "left out"
)

// Plan is what was guessed of a data file.
type Plan struct {
	Data            specs.Data
	Files           []string
	Rows, Sequences int
	Columns         []*Column // in the file's order
	// States is the most states to try.
	States int
	// Diagonal says that there are too few rows, or too many columns, to fit correlations.
	Diagonal bool
}

// Inspect reads the files that a data block names, and fills in the rest.
func Inspect(ctx context.Context, data specs.Data, threads int) (*Plan, error) {
	r := &reader{ctx: ctx, data: &data, threads: threads}
	t, err := r.readAll()
	if err != nil {
		return nil, err
	}
	defer t.Close()
	p := &Plan{Files: t.Files, Rows: t.Rows}
	for _, column := range t.Columns {
		p.Columns = append(p.Columns, newColumn(column))
	}
	groups := p.findStructure(t.Starts)
	if err := p.confirmStructure(r); err != nil {
		return nil, err
	}
	p.Data, p.Sequences = data, groups.count
	if p.findFamilies(groups); len(p.observed()) == 0 {
		return nil, p.nothingToModel()
	}
	p.chooseSize()
	return p, nil
}

// with returns the columns that have a role. Those with the empty role are still undecided.
func (p *Plan) with(role string) []*Column {
	return slices.DeleteFunc(slices.Clone(p.Columns), func(c *Column) bool { return c.Role != role })
}

func (p *Plan) observed() []*Column {
	return slices.DeleteFunc(slices.Clone(p.Columns), func(c *Column) bool {
		return c.Role == Sequence || c.Role == Time || c.Role == LeftOut
	})
}

func (p *Plan) nothingToModel() error {
	var reasons []string
	for _, c := range p.Columns[:min(len(p.Columns), 10)] {
		reasons = append(reasons, fmt.Sprintf("%q: %s", c.Name, c.Reason))
	}
	return fmt.Errorf("%s has no column to model (%s)", p.Files[0], strings.Join(reasons, "; "))
}

// chooseSize keeps the largest chain to a third as many parameters as there are rows.
func (p *Plan) chooseSize() {
	const rowsPerParameter, mostCorrelated = 3, 20
	perState, gaussians := 0, len(p.with("gaussian"))
	for _, c := range p.observed() {
		switch c.Role {
		case "multinomial":
			perState += c.distinct - 1
		case "poisson":
			perState++
		case "student_t":
			perState += 3
		default:
			perState += 2
		}
	}
	affords := func(states, each int) bool { return rowsPerParameter*(states*states-1+states*each) <= p.Rows }
	correlations := gaussians * (gaussians - 1) / 2
	if p.Diagonal = gaussians > mostCorrelated || gaussians > 1 && !affords(3, perState+correlations); !p.Diagonal {
		perState += correlations
	}
	p.States = 5
	if p.Rows >= 2000 {
		p.States = 6
	}
	for p.States > 2 && !affords(p.States, perState) {
		p.States--
	}
}
