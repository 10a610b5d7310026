package report

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"html/template"
	"math"
	"path/filepath"

	"gonum.org/v1/gonum/floats"

	"github.com/hmmrun/hmmrun/internal/words"
	"github.com/hmmrun/hmmrun/specs"
)

// comparison ranks the models, with the detailed one marked.
func (s *study) comparison(_ context.Context, to *section) error {
	table := &grid{Head: []string{"model", "log-likelihood", "parameters", "AIC", "BIC", "ΔBIC"}}
	for _, e := range firstFew(to, s.Ranking, 100, "models") {
		distance := fmt.Sprintf("%.1f", s.Ranking.Distance(e))
		if e.Unsound {
			distance = "collapsed"
		}
		table.Rows = append(table.Rows, gridRow{Chosen: e.Name == s.g.Name, Cells: []string{
			e.Name, fmt.Sprintf("%.2f", e.LogLikelihood), fmt.Sprint(e.FreeParameters), fmt.Sprintf("%.1f", e.AIC), fmt.Sprintf("%.1f", e.BIC), distance,
		}})
	}
	to.add(part{Table: table})
	if len(s.Ranking) > 1 {
		to.Lead = s.Ranking.Verdict()
		to.note("A lower BIC is better, and ΔBIC is the distance from the best. The rest of this page is about %s.", s.g.Name)
	} else {
		to.note("There is no other model to compare it with.")
	}
	to.Notes = append(to.Notes, s.Remarks...)
	return nil
}

// convergence draws the log-likelihood of the winning run, by iteration.
func (s *study) convergence(_ context.Context, to *section) error {
	result := s.Model.Declared.Result
	if result == nil {
		return errors.New("the spec has no record of a fit")
	}
	if to.Lead = "The fit converged after "; !result.Converged {
		to.Lead = "The fit has NOT converged, so a higher --max-iterations may improve it. It stopped after "
	}
	to.Lead += words.Count(result.Iterations, "iteration") + "."
	trace := result.Trace
	if len(trace) < 2 {
		return nil
	}
	x := axis{title: "iteration", from: 1, to: float64(max(result.Iterations, len(trace))), whole: true}
	y := axis{title: "log-likelihood", from: floats.Min(trace), to: floats.Max(trace)}
	c, xs := newChart(2, 190, x.padded(0.03), y.padded(0.06)), floats.Span(make([]float64, len(trace)), x.from, x.to)
	c.line(xs, trace, black, 1.5)
	dots := c.cloud(mostDots / 4)
	for i, at := range xs {
		dots.dot(math.Floor(at), trace[i], black)
	}
	dots.draw()
	to.add(part{Charts: []template.HTML{c.svg("log-likelihood by iteration")}})
	return nil
}

// spec shows the detailed model as a spec of its own.
func (s *study) spec(_ context.Context, to *section) error {
	const most = 100_000 // bytes
	whole := s.Model.Spec.Source
	own := &specs.Spec{Path: whole.Path, Data: whole.Data, Models: []*specs.Model{s.Model.Declared}}
	source, arrays, err := own.Source(filepath.Dir(whole.Path))
	if err != nil {
		return err
	}
	if len(source) > most {
		source = source[:bytes.LastIndexByte(source[:most], '\n')+1]
		to.note("The spec is cut short here.")
	}
	if len(arrays) > 0 {
		to.note("Its largest tables are not on this page.")
	}
	to.Lead = "The model with every parameter written."
	to.add(part{Code: string(source)})
	return nil
}
