package cli

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/hmmrun/hmmrun/emissions"
	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/internal/job"
	"github.com/hmmrun/hmmrun/internal/words"
)

// summarize writes what a statistician wants to know of a fit.
func summarize(w io.Writer, fitted *job.Fitted) {
	g, fit := fitted.Graph, fitted.Fit
	fmt.Fprintf(w, "Model %s\n", printable(g.Name))
	fmt.Fprintf(w, "  log-likelihood %.3f, AIC %.1f, BIC %.1f\n", fitted.LogLikelihood, fitted.AIC, fitted.BIC)
	fmt.Fprintf(w, "  %s, %s\n", count(fitted.FreeParameters, "free parameter"), count(int(math.Round(fitted.Observations)), "observation"))
	outcome := "converged after"
	if !fit.Converged {
		outcome = "NOT CONVERGED: stopped after"
	}
	fmt.Fprintf(w, "  %s %s; %d of %s reached this optimum\n", outcome, count(len(fit.Trace), "iteration"), fit.AtBest, count(fit.Restarts, "start"))
	for _, note := range fit.Notes {
		fmt.Fprintf(w, "  Note: %s\n", note)
	}
	for i, l := range g.Latents {
		fmt.Fprintf(w, "\nLatent %s\n", printable(l.Name))
		writeNode(w, g, l.Name, stateGrid(g, l, fit.Visits[i]))
	}
	for _, f := range g.Factors {
		if f.Role == graph.Observation {
			fmt.Fprintf(w, "\nObserved %s (%s)\n", printable(f.Name), f.Family)
			writeNode(w, g, f.Name, nil)
		}
	}
	fmt.Fprintln(w)
}

// Short names for what most output needs.
var count, number = words.Count, words.Number

// stateGrid gives each state's share of the rows and its expected stay.
func stateGrid(g *graph.Graph, l *graph.Latent, visits []float64) grid {
	if l.States == nil {
		return nil
	}
	stays := l.ExpectedStays(g.Values)
	states := grid{{"state", "share"}}
	if stays != nil {
		states[0] = append(states[0], "expected stay")
	}
	for i, name := range l.States {
		row := []string{name, fmt.Sprintf("%.1f%%", 100*visits[i]/max(floats.Sum(visits), 1e-300))}
		if stays != nil && stays[i] > 1e15 {
			row = append(row, "for ever")
		} else if stays != nil {
			row = append(row, number(stays[i], 3))
		}
		states = append(states, row)
	}
	return states
}

// writeNode writes a node's parameters, joining those with the same rows while they fit a line.
func writeNode(w io.Writer, g *graph.Graph, node string, current grid) {
	for _, p := range g.Parameters {
		if p.Node != node {
			continue
		}
		next := parameterGrid(g, p)
		if joined := current.join(next); joined != nil {
			current = joined
			continue
		}
		if current != nil {
			fmt.Fprintln(w, current)
		}
		current = next
	}
	fmt.Fprint(w, current)
}

const mostRows, mostColumns = 16, 10

// parameterGrid lays a parameter out with its last axis across, unless that is its only state.
func parameterGrid(g *graph.Graph, p *graph.Parameter) grid {
	axes := g.AxisNames(p)
	for len(axes) > len(p.Axes) && len(axes[len(axes)-1]) == 1 && p.Name != "coefficients" {
		axes = axes[:len(axes)-1]
	}
	across, corner := []string{p.Title()}, "state"
	if n := len(axes); n > 1 || n > len(p.Axes) {
		across, axes = slices.Clone(axes[n-1]), axes[:n-1]
		prefix := p.Title() + " "
		if slices.ContainsFunc(axes[min(n-1, 1):], isLong) || len(p.Axes) != 1 || len(across) > 3 {
			prefix, corner = "", p.Title()
		}
		for i := range across {
			if across[i] = prefix + across[i]; p.Name == "transition" && n == len(p.Axes) {
				across[i] = "to " + across[i]
			}
		}
	} else if len(p.Axes) == 0 {
		corner = ""
	}
	if p.Name == "covariances" && p.Width() == 1 {
		for i := range across {
			across[i] = strings.Replace(across[i], "covariances", "variances", 1)
		}
	}
	table := grid{append([]string{corner}, across[:min(len(across), mostColumns)]...)}
	values := graph.In(g.Values, p.Span)
	for row := range min(len(values)/len(across), mostRows) {
		cells := []string{rowName(axes, row)}
		for _, value := range values[row*len(across):][:len(table[0])-1] {
			cells = append(cells, parameterText(p, value))
		}
		table = append(table, cells)
	}
	if shown := (len(table) - 1) * (len(table[0]) - 1); shown < len(values) {
		table = append(table, []string{fmt.Sprintf("… %d more", len(values)-shown)})
	}
	return table
}

func isLong(axis []string) bool { return len(axis) > 1 }

func rowName(axes [][]string, row int) string {
	var parts []string
	for axis, names := range slices.Backward(axes) {
		if isLong(names) || axis == 0 {
			parts = slices.Insert(parts, 0, names[row%len(names)])
		}
		row /= len(names)
	}
	return strings.Join(parts, ", ")
}

func parameterText(p *graph.Parameter, value float64) string {
	if p.Constraint != emissions.Simplex && p.Constraint != emissions.Probability {
		return number(value, 4)
	}
	if value == 0 {
		return "0"
	}
	return strconv.FormatFloat(value, 'f', 4, 64)
}
