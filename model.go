package hmmrun

import (
	"context"
	"slices"

	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/internal/job"
	"github.com/hmmrun/hmmrun/specs"
)

// Model is one model of a spec. To score or decode, it must be fitted or have every parameter written.
type Model struct{ model *job.Model }

// Name returns the model's name.
func (m *Model) Name() string { return m.model.Graph.Name }

// Parameter returns a node's parameter in row-major order, and its shape; or nil if there is none.
func (m *Model) Parameter(node, name string) (values []float64, shape []int) {
	g := m.model.Graph
	for _, p := range g.Parameters {
		if p.Node == node && p.Title() == name && !slices.Contains(graph.In(g.Known, p.Span), false) {
			return slices.Clone(graph.In(g.Values, p.Span)), slices.Clone(p.Shape)
		}
	}
	return nil, nil
}

// Save writes the model as a spec, whole or not at all.
func (m *Model) Save(path string) error { return m.model.Spec.Save(path, []*job.Model{m.model}) }

// FitOptions overrule a spec's fit block, where they are not nil.
type FitOptions = specs.Fit

// Fit is a fitted model and how well it fits.
type Fit struct {
	*Model
	LogLikelihood, AIC, BIC float64
	FreeParameters          int
	Converged               bool
	// Trace is the log-likelihood after each iteration of the winning run.
	Trace []float64
	// Notes say what a reader should know about the optimum, in words.
	Notes []string
}

// Fit learns the parameters by EM from several starts. If ctx ends first, it returns the best so
// far, if there is any, together with the error.
func (m *Model) Fit(ctx context.Context, data *Data, options FitOptions) (*Fit, error) {
	problem, err := m.model.Problem(data.data, options, 0)
	if err != nil {
		return nil, err
	}
	f, err := problem.Solve(ctx)
	if f == nil {
		return nil, err
	}
	return &Fit{
		Model: &Model{f.Model}, LogLikelihood: f.LogLikelihood, AIC: f.AIC, BIC: f.BIC, FreeParameters: f.FreeParameters,
		Converged: f.Fit.Converged, Trace: f.Fit.Trace, Notes: f.Fit.Notes,
	}, err
}

// Score returns the log-likelihood of the data. Data that the model cannot produce gives -Inf
// and an error that says where. Scoring a short sequence allocates nothing.
func (m *Model) Score(ctx context.Context, data *Data) (float64, error) {
	bound, err := m.model.Bind(data.data)
	if err != nil {
		return 0, err
	}
	return bound.Score(ctx)
}

// ScoreSequences returns the log-likelihood of each sequence.
func (m *Model) ScoreSequences(ctx context.Context, data *Data) ([]float64, error) {
	return m.model.SequenceScores(ctx, data.data)
}

// Decoding is what a model's latents were at each row, less any that lags take as given.
type Decoding struct {
	Latents map[string]Latent
	// LogProbability is that of the most probable path and the data together.
	LogProbability float64
}

// Latent is one latent's part of a Decoding.
type Latent struct {
	States []string
	// Path indexes States.
	Path []uint16
	// Probabilities[state][row] are given all rows.
	Probabilities [][]float64
	// Means and Deviations, as [dimension][row], stand in for all those where the latent is linear.
	Means, Deviations [][]float64
}

// Decode finds the most probable path and, if asked, each state's probability at each row.
func (m *Model) Decode(ctx context.Context, data *Data, probabilities bool) (*Decoding, error) {
	bound, err := m.model.Bind(data.data)
	if err != nil {
		return nil, err
	}
	found, err := bound.Decode(ctx, probabilities)
	if err != nil {
		return nil, err
	}
	decoding := &Decoding{Latents: map[string]Latent{}, LogProbability: found.LogProbability}
	for i, l := range bound.Graph.Latents {
		var rows [][]float64
		for row := 0; found.Marginals != nil && row < found.Marginals[i].Rows; row++ {
			rows = append(rows, found.Marginals[i].Row(row))
		}
		if found.Path == nil {
			decoding.Latents[l.Name] = Latent{Means: rows[:len(rows)/2], Deviations: rows[len(rows)/2:]}
		} else {
			decoding.Latents[l.Name] = Latent{States: slices.Clone(l.States), Path: found.Path[i], Probabilities: rows}
		}
	}
	return decoding, nil
}
