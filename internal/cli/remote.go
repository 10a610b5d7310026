package cli

import (
	"context"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/hmmrun/hmmrun/inference"
	"github.com/hmmrun/hmmrun/internal/compare"
	"github.com/hmmrun/hmmrun/internal/job"
	"github.com/hmmrun/hmmrun/plugins"
	"github.com/hmmrun/hmmrun/specs"
)

// remoteFits is how many fits a comparison keeps waiting at a Remote.
const remoteFits = 256

// Remote solves problems on other machines.
type Remote interface {
	// Begin starts a run of models that read the same data, and returns their files.
	Begin(ctx context.Context, models []*job.Model, log zerolog.Logger) (files []string, err error)
	// Submit starts on a problem, which needs no Graph and no Data. Solve also waits for the result.
	Submit(context.Context, *job.Problem) error
	Solve(context.Context, *job.Problem) (*job.Fitted, error)
	// End follows a Begin that succeeded, with the command's error.
	End(context.Context, error)
}

// Program is another program made of hmmrun's commands.
type Program struct {
	// Root has the common flags, and the command plugins.
	Root *cobra.Command
	app  *app
}

// NewProgram returns a program whose fits are solved by remote.
func NewProgram(name, summary string, remote Remote) *Program {
	a := newApp()
	a.remote = remote
	root := a.root(name, summary)
	root.AddCommand(pluginsCommand(a.registry))
	return &Program{root, a}
}

// FitCommands returns fit and compare.
func (p *Program) FitCommands() []*cobra.Command {
	return []*cobra.Command{p.app.fitCommand(), p.app.compareCommand()}
}

// Environment returns what the common flags have set up, to a command that is running.
// An interruption then waits for that command to end.
func (p *Program) Environment() (job.Environment, zerolog.Logger) {
	p.app.hasWork.Store(true)
	return p.app.environment(), p.app.log
}

// NewRegistry returns plugins that are found as the common flags say. The caller closes it.
func (p *Program) NewRegistry() *plugins.Registry { return p.app.newRegistry() }

// Main runs the program with the process's arguments and returns its exit status.
func (p *Program) Main() int { return p.app.execute(p.Root) }

// withSolver runs work with the solver of the models' problems, be it here or remote.
func (a *app) withSolver(ctx context.Context, models []*job.Model, work func(compare.Solver) error) (err error) {
	if a.remote == nil {
		return work(compare.Local)
	}
	files, err := a.remote.Begin(ctx, models, a.log)
	if err != nil {
		return err
	}
	a.hasWork.Store(true)
	defer func() { a.remote.End(ctx, err) }()
	a.inputs = append(a.inputs, files...)
	if err := a.checkOutput(a.out); err != nil {
		return err
	}
	return work(a.remote.Solve)
}

// fitRemotely reads no data. It starts all the fits first, so that none depends on this process.
func (a *app) fitRemotely(ctx context.Context, models []*job.Model, flags specs.Fit) error {
	prepare := func(m *job.Model) (*job.Problem, error) {
		return &job.Problem{Model: m, Fitter: inference.Fitter{Settings: m.Settings(flags)}}, nil
	}
	if _, err := a.newSaver(models[0].Spec, nil); err != nil {
		return err
	}
	for _, m := range models {
		problem, _ := prepare(m)
		if err := a.remote.Submit(ctx, problem); err != nil {
			return err
		}
	}
	return a.fitAll(ctx, models, nil, prepare, a.remote.Solve)
}
