package report

import (
	"context"
	"fmt"
	"html/template"
	"math"
	"strings"

	"github.com/hmmrun/hmmrun/emissions"
	"github.com/hmmrun/hmmrun/internal/diagram"
	"github.com/hmmrun/hmmrun/internal/kernel"
	"github.com/hmmrun/hmmrun/internal/words"
)

// states describes each state in a table, and draws the moves between them.
func (s *study) states(_ context.Context, to *section) error {
	for i := range firstFew(to, s.g.Latents, mostLatents, "latents") {
		if s.Path != nil {
			to.add(part{Table: s.stateTable(to, i)})
		}
	}
	var svg strings.Builder
	err := diagram.Write(&svg, s.g, "states", "svg")
	to.add(part{Charts: []template.HTML{template.HTML(svg.String())}}) // the diagram has escaped its text
	return err
}

func (s *study) stateTable(to *section, latent int) *grid {
	l := s.g.Latents[latent]
	table, shares, stays := &grid{Head: []string{l.Name, "share\nof rows"}}, s.shares(l), l.ExpectedStays(s.g.Values)
	for state, name := range firstFew(to, l.States, mostStates, "states") {
		table.Rows = append(table.Rows, gridRow{Color: diagram.Color(state, len(l.States)), Cells: []string{name, fmt.Sprintf("%.1f%%", 100*shares[state])}})
	}
	extend := func(head string, cell func(state int) string) {
		table.Head = append(table.Head, head)
		for state := range table.Rows {
			table.Rows[state].Cells = append(table.Rows[state].Cells, cell(state))
		}
	}
	if stays != nil {
		extend("mean stay\nin rows", func(state int) string {
			if stays[state] > 1e15 {
				return "for ever"
			}
			return words.Number(stays[state], 3)
		})
	}
	for _, c := range s.measured() {
		f := s.g.Factors[c.factor]
		if c.latent != latent || !hasOneParent(f) || len(f.Columns) > f.Observed || len(table.Head) == 2+mostColumns {
			continue // a state has no one mean, or the table is full
		}
		means, variances := kernel.NewMatrix(f.States*f.Observed, 1), kernel.NewMatrix(f.States*f.Observed, 1)
		if s.model.Density(c.factor).Moments(means, variances, emissions.Block{Matrix: kernel.NewMatrix(f.Observed, 1)}) == nil {
			extend(diagram.Shorten(c.Name, 20)+"\nmean (sd)", func(state int) string {
				i := state*f.Observed + c.index
				return moments(means.At(i, 0), math.Sqrt(variances.At(i, 0)))
			})
		}
	}
	return table
}

// moments shows a mean to the precision of its deviation. A heavy tail may lack either.
func moments(mean, sd float64) string {
	switch {
	case !everything.holds(mean):
		return "none"
	case !everything.holds(sd):
		return words.Number(mean, 3) + " (none)"
	case sd < 1e-4 || max(sd, math.Abs(mean)) > 1e12:
		return fmt.Sprintf("%.4g (%.3g)", mean, sd)
	}
	return fmt.Sprintf("%.[1]*[2]f (%.[1]*[3]f)", max(2-int(math.Floor(math.Log10(sd))), 0), mean, sd)
}
