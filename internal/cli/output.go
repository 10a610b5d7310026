package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/internal/files"
	"github.com/hmmrun/hmmrun/internal/job"
	"github.com/hmmrun/hmmrun/internal/table"
)

// checkOutput refuses a path that is an input or cannot be written, before any time is spent.
func (a *app) checkOutput(path string) error {
	if path == "" || path == "-" {
		return nil
	}
	for _, input := range a.inputs {
		if files.Same(input, path) {
			return fmt.Errorf("%s is an input of this command, so it will not be replaced; choose another --out", path)
		}
		if table.Matches(input, path) {
			return fmt.Errorf("%s would be read as data next time, since it matches %s; choose another --out", path, input)
		}
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return fmt.Errorf("%s is a folder; --out needs a file's name", path)
	}
	if _, err := os.Stat(filepath.Dir(path)); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}

// output writes a command's main result to --out, whole or not at all, or else to standard output.
func (a *app) output(write func(io.Writer) error) error {
	if a.out == "" || a.out == "-" {
		return write(os.Stdout)
	}
	if err := a.checkOutput(a.out); err != nil {
		return err
	}
	return files.Replace(a.out, write)
}

// clock divides a command's time among its three phases.
type clock struct {
	Read    float64 `json:"read"`
	Compute float64 `json:"compute"`
	Write   float64 `json:"write"`
	last    time.Time
}

// lap adds the time since the last lap to a phase.
func (c *clock) lap(phase *float64) {
	now := time.Now()
	*phase, c.last = *phase+now.Sub(c.last).Seconds(), now
}

// document is what --json prints.
type document struct {
	Models  []modelDocument `json:"models"`
	Best    string          `json:"best,omitempty"`
	Verdict string          `json:"verdict,omitempty"`
	Split   string          `json:"split,omitempty"`
	Out     string          `json:"out,omitempty"`
	Seconds *clock          `json:"seconds"`
}

type modelDocument struct {
	Name string `json:"name"`
	*job.Criteria
	*fitDocument
	*rankDocument
	LogProbability *float64                              `json:"log_probability,omitempty"`
	States         map[string][]string                   `json:"states,omitempty"`
	Parameters     map[string]map[string]json.RawMessage `json:"parameters,omitempty"`
	Errors         *errorsDocument                       `json:"errors,omitempty"`
}

type fitDocument struct {
	Iterations int       `json:"iterations"`
	Converged  bool      `json:"converged"`
	Trace      []float64 `json:"trace"`
	Restarts   struct {
		Run    int `json:"run"`
		AtBest int `json:"at_best"`
	} `json:"restarts"`
	Notes []string `json:"notes,omitempty"`
}

func describeModel(g *graph.Graph) modelDocument {
	d := modelDocument{Name: g.Name, States: map[string][]string{}, Parameters: describeParameters(g, g.Values)}
	for _, l := range g.Latents {
		if l.States != nil {
			d.States[l.Name] = l.States
		}
		if l.Chain && l.States != nil && l.Initial == nil {
			d.Parameters[l.Name]["initial"] = appendNested(nil, l.Start(g.Values), []int{len(l.States)})
		}
	}
	return d
}

// describeParameters arranges a vector like the graph's parameters, by node and name.
func describeParameters(g *graph.Graph, values []float64) map[string]map[string]json.RawMessage {
	nodes := map[string]map[string]json.RawMessage{}
	for _, p := range g.Parameters {
		if nodes[p.Node] == nil {
			nodes[p.Node] = map[string]json.RawMessage{}
		}
		nodes[p.Node][p.Title()] = appendNested(nil, graph.In(values, p.Span), p.Shape)
	}
	return nodes
}

func describeFit(fitted *job.Fitted) modelDocument {
	d, fit := describeModel(fitted.Graph), fitted.Fit
	d.Criteria = &fitted.Criteria
	d.fitDocument = &fitDocument{Iterations: len(fit.Trace), Converged: fit.Converged, Trace: append([]float64{}, fit.Trace...), Notes: fit.Notes}
	d.Restarts.Run, d.Restarts.AtBest = fit.Restarts, fit.AtBest
	return d
}

// appendNested appends values as nested JSON lists; what is not a finite number becomes null.
func appendNested(dst []byte, values []float64, shape []int) []byte {
	if len(shape) == 0 {
		if values[0]-values[0] != 0 {
			return append(dst, "null"...)
		}
		return strconv.AppendFloat(dst, values[0], 'g', -1, 64)
	}
	dst = append(dst, '[')
	for i := range shape[0] {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendNested(dst, values[i*(len(values)/shape[0]):][:len(values)/shape[0]], shape[1:])
	}
	return append(dst, ']')
}

func (a *app) writeJSON(w io.Writer, d document) error {
	a.clock.lap(&a.clock.Write)
	d.Seconds = &a.clock
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(d)
}
