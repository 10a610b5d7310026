package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/internal/job"
	"github.com/hmmrun/hmmrun/internal/uncertainty"
	"github.com/hmmrun/hmmrun/specs"
)

// checkErrors refuses, before any time is spent on fits, a model that is too large for --errors.
func (a *app) checkErrors(data *job.Data, models []*job.Model) error {
	for i := 0; i < len(models) && a.withErrors; i++ {
		m := models[i]
		g, err := graph.Compile(m.Spec.Source, m.Declared, m.Spec.Families, data.Schema())
		if err == nil {
			err = uncertainty.Check(g)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// measureErrors works out the standard errors of saved fits, if --errors asks for them.
func (a *app) measureErrors(ctx context.Context, data *job.Data, fits []*job.Fitted) error {
	a.clock.lap(&a.clock.Write)
	defer a.clock.lap(&a.clock.Compute)
	a.errors = map[*job.Fitted]*uncertainty.Errors{}
	for i := 0; i < len(fits) && a.withErrors; i++ {
		fitted := fits[i]
		p, err := fitted.Problem(data, specs.Fit{}, 0)
		if err == nil {
			a.errors[fitted], err = uncertainty.Estimate(ctx, p.Graph, p.Data, p.Graph.Values, a.threads)
		}
		if err != nil {
			return fmt.Errorf("%s is fitted and saved to %s, but has no standard errors: %w", fitted.Graph.Name, a.out, err)
		}
		if e := a.errors[fitted]; !fitted.Fit.Converged {
			e.Notes = append(e.Notes, "The fit has not converged, so these errors may be far off.")
		}
	}
	return nil
}

// errorsDocument is what --errors adds to a model in JSON. Its numbers are shaped like the parameters.
type errorsDocument struct {
	Level          float64                               `json:"level"`
	StandardErrors map[string]map[string]json.RawMessage `json:"standard_errors"`
	Lower          map[string]map[string]json.RawMessage `json:"lower"`
	Upper          map[string]map[string]json.RawMessage `json:"upper"`
	Boundary       []string                              `json:"boundary"`
	Unidentified   []string                              `json:"unidentified"`
	Notes          []string                              `json:"notes,omitempty"`
}

func describeErrors(g *graph.Graph, e *uncertainty.Errors) *errorsDocument {
	if e == nil {
		return nil
	}
	d := &errorsDocument{
		Level: uncertainty.Level, StandardErrors: describeParameters(g, e.StandardError),
		Lower: describeParameters(g, e.Lower), Upper: describeParameters(g, e.Upper),
		Boundary: []string{}, Unidentified: []string{}, Notes: e.Notes,
	}
	e.Each(g, func(name string, _ *graph.Parameter, i int) {
		switch e.Status[i] {
		case uncertainty.Boundary:
			d.Boundary = append(d.Boundary, name)
		case uncertainty.Unidentified:
			d.Unidentified = append(d.Unidentified, name)
		}
	})
	return d
}

func writeErrors(w io.Writer, g *graph.Graph, e *uncertainty.Errors) {
	if e == nil {
		return
	}
	table := grid{{"parameter", "estimate", "std. error", "lower", "upper"}}
	e.Each(g, func(name string, p *graph.Parameter, i int) {
		row := []string{name, parameterText(p, g.Values[i])}
		switch e.Status[i] {
		case uncertainty.Boundary:
			row = append(row, "boundary")
		case uncertainty.Unidentified:
			row = append(row, "unidentified")
		default:
			row = append(row, number(e.StandardError[i], 3), parameterText(p, e.Lower[i]), parameterText(p, e.Upper[i]))
		}
		table = append(table, row)
	})
	if len(table) == 1 {
		fmt.Fprint(w, "No parameter is free, so there are no standard errors.\n\n")
		return
	}
	fmt.Fprintf(w, "Standard errors and %g%% intervals\n%s\n", 100*uncertainty.Level, table)
	notes := e.Notes
	if slices.Contains(e.Status, uncertainty.Boundary) {
		notes = slices.Concat([]string{"On a boundary the likelihood has no peak to measure, so those estimates are taken as known."}, notes)
	}
	writeNotes(w, notes)
}
