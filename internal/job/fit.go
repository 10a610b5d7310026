package job

import (
	"context"
	"math"

	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/inference"
	"github.com/hmmrun/hmmrun/specs"
)

// Problem is a model compiled against the data that it is to be fitted to.
type Problem struct {
	Model *Model
	inference.Fitter
	Observations float64
	// Skip and Kept say how Data came from the table: they are what Problem and Keep were given.
	Skip int
	Kept []graph.Span

	budget *budget
}

// Fitted is a model with every parameter written, and how it was found.
type Fitted struct {
	*Model
	Fit *inference.Fit
	Criteria
}

// Criteria weigh a log-likelihood against a model's size.
type Criteria struct {
	LogLikelihood  float64 `json:"log_likelihood"`
	FreeParameters int     `json:"free_parameters"`
	Observations   float64 `json:"observations"`
	AIC            float64 `json:"aic"`
	BIC            float64 `json:"bic"`
}

// NewCriteria works out the information criteria of a graph's log-likelihood.
func NewCriteria(g *graph.Graph, logLikelihood, observations float64) Criteria {
	free := g.FreeParameters()
	return Criteria{
		LogLikelihood: logLikelihood, FreeParameters: free, Observations: observations,
		AIC: 2*float64(free) - 2*logLikelihood,
		BIC: float64(free)*math.Log(max(observations, 1)) - 2*logLikelihood,
	}
}

// Settings returns the defaults, overruled by the model's fit block and then by flags.
func (m *Model) Settings(flags specs.Fit) inference.Settings {
	s := inference.DefaultSettings
	s.Threads = m.Spec.Threads
	for _, fit := range []specs.Fit{m.Declared.Fit, flags} {
		overrule(&s.Restarts, fit.Restarts)
		overrule(&s.MaxIterations, fit.MaxIterations)
		overrule(&s.Tolerance, fit.Tolerance)
		overrule(&s.Accelerate, fit.Accelerate)
		overrule(&s.Seed, fit.Seed)
	}
	return s
}

func overrule[T any](setting, written *T) {
	if written != nil {
		*setting = *written
	}
}

// Problem prepares a fit. It takes at least the first skip rows of each sequence as given,
// so that models with different lags can be put on the same rows.
func (m *Model) Problem(data *Data, flags specs.Fit, skip int) (*Problem, error) {
	g, err := graph.Compile(m.Spec.Source, m.Declared, m.Spec.Families, data.Schema())
	if err != nil {
		return nil, err
	}
	if err := g.CheckComplete(data.Table); err != nil {
		return nil, err
	}
	rows, err := g.Bind(data.Table, max(skip, g.Conditioned))
	if err != nil {
		return nil, err
	}
	if err := g.CheckFittable(rows); err != nil {
		return nil, err
	}
	return &Problem{
		Model: m, budget: &data.budget, Skip: skip, Observations: g.Observations(rows, graph.Span{To: rows.Rows()}),
		Fitter: inference.Fitter{Graph: g, Data: rows, Settings: m.Settings(flags)},
	}, nil
}

// Keep returns the problem on some of its rows, with each span as one sequence.
func (p Problem) Keep(spans []graph.Span, unfinished bool) (*Problem, error) {
	p.Kept, p.Data = spans, p.Data.Select(spans, 1)
	p.Data.Unfinished = unfinished
	p.Observations = p.Graph.Observations(p.Data, graph.Span{To: p.Data.Rows()})
	return &p, p.Graph.CheckFittable(p.Data)
}

// Solve fits the model. If ctx ends first, it returns the best so far, if any, together with the error.
func (p *Problem) Solve(ctx context.Context) (*Fitted, error) {
	release, err := p.reserve(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	fit, err := p.Fit(ctx)
	if fit == nil || err != nil && ctx.Err() == nil {
		return nil, err
	}
	fitted, failure := p.Fitted(fit)
	if failure != nil {
		return nil, failure
	}
	return fitted, err
}

// Fitted turns a fit into a model, by the same route as loading it from a file.
func (p *Problem) Fitted(fit *inference.Fit) (*Fitted, error) {
	declared := p.Graph.Export(fit.Params)
	declared.Result = &specs.Result{
		LogLikelihood: fit.LogLikelihood, Observations: int(math.Round(min(p.Observations, 1<<53))),
		Iterations: len(fit.Trace), Converged: fit.Converged, Trace: thin(fit.Trace, 100),
	}
	m, err := p.Model.Spec.compile(declared)
	if err != nil {
		return nil, err
	}
	return &Fitted{Model: m, Fit: fit, Criteria: NewCriteria(p.Graph, fit.LogLikelihood, p.Observations)}, nil
}

// thin returns at most n evenly spaced values, with the first and the last.
func thin(values []float64, n int) []float64 {
	if len(values) <= n {
		return values
	}
	thinned := make([]float64, n)
	for i := range thinned {
		thinned[i] = values[i*(len(values)-1)/(n-1)]
	}
	return thinned
}
