package cli

import (
	"context"
	"fmt"
	"math"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hmmrun/hmmrun/inference"
	"github.com/hmmrun/hmmrun/internal/compare"
	"github.com/hmmrun/hmmrun/internal/job"
	"github.com/hmmrun/hmmrun/specs"
)

// fitFlags adds the flags that overrule a fit block. The function returns those that were given.
func (a *app) fitFlags(cmd *cobra.Command) func() (specs.Fit, error) {
	flags, defaults := cmd.Flags(), inference.DefaultSettings
	restarts := flags.Int("restarts", 0, "starting points to try (default: by the size of the job)")
	iterations := flags.Int("max-iterations", defaults.MaxIterations, "most iterations of one run")
	tolerance := flags.Float64("tolerance", defaults.Tolerance, "stop this close to the optimum, in log-likelihood; 0 runs every iteration")
	accelerate := flags.Bool("accelerate", defaults.Accelerate, "extrapolate EM's steps")
	return func() (specs.Fit, error) {
		a.fitting = true
		fit := specs.Fit{
			Restarts: given(cmd, "restarts", restarts), MaxIterations: given(cmd, "max-iterations", iterations),
			Tolerance: given(cmd, "tolerance", tolerance), Accelerate: given(cmd, "accelerate", accelerate), Seed: given(cmd, "seed", &a.seed),
		}
		switch {
		case fit.Restarts != nil && (*restarts < 1 || *restarts > 100_000):
			return fit, usage("--restarts must be from 1 to 100000")
		case *iterations < 0:
			return fit, usage("--max-iterations must not be negative")
		case !(*tolerance >= 0) || math.IsInf(*tolerance, 0):
			return fit, usage("--tolerance must be a number that is not negative")
		}
		return fit, nil
	}
}

func given[T any](cmd *cobra.Command, flag string, value *T) *T {
	if cmd.Flags().Changed(flag) {
		return value
	}
	return nil
}

// fittedPath returns where a spec's fitted models go by default.
func fittedPath(spec string) string { return strings.TrimSuffix(spec, ".hcl") + ".fitted.hcl" }

func (a *app) fitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "fit SPEC",
		Short: "Fit a spec's models, and save them as a spec",
		Long: "Fit each model by EM from several starts, print a summary, and save the best to SPEC.fitted.hcl.\n" +
			"Ctrl-C saves the best so far, and fitting the saved file goes on from there.",
		Args: cobra.ExactArgs(1),
	}
	a.specFlags(cmd, "the fitted models")
	a.jsonFlag(cmd)
	cmd.Flags().DurationVar(&a.saveEvery, "save-every", 30*time.Second, "save the best so far at this `interval`; 0 never does")
	cmd.Flags().BoolVar(&a.withErrors, "errors", false, "also give standard errors and 95% intervals")
	settings := a.fitFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		flags, err := settings()
		if err != nil {
			return err
		}
		return a.fit(cmd.Context(), args[0], flags)
	}
	return cmd
}

func (a *app) fit(ctx context.Context, path string, flags specs.Fit) error {
	switch a.out {
	case "-":
		return usage("a fitted model needs a file: its paths are relative to it")
	case "":
		a.out = fittedPath(path)
	}
	_, models, err := a.load(path)
	if err != nil {
		return err
	}
	return a.withSolver(ctx, models, func(solve compare.Solver) error {
		if a.remote != nil && !a.withErrors {
			return a.fitRemotely(ctx, models, flags)
		}
		return a.readAndFit(ctx, models, flags, solve)
	})
}

func (a *app) readAndFit(ctx context.Context, models []*job.Model, flags specs.Fit, solve compare.Solver) error {
	data, err := a.read(ctx, models...)
	if err != nil {
		return err
	}
	defer data.Close()
	if err := a.checkErrors(data, models); err != nil {
		return err
	}
	prepare := func(m *job.Model) (*job.Problem, error) { return m.Problem(data, flags, 0) }
	return a.fitAll(ctx, models, data, prepare, solve)
}

func (a *app) printFits(fits []*job.Fitted) error {
	if a.json {
		d := document{Out: a.out}
		for _, fitted := range fits {
			m := describeFit(fitted)
			m.Errors = describeErrors(fitted.Graph, a.errors[fitted])
			d.Models = append(d.Models, m)
		}
		return a.writeJSON(os.Stdout, d)
	}
	var text strings.Builder
	for _, fitted := range fits {
		summarize(&text, fitted)
		writeErrors(&text, fitted.Graph, a.errors[fitted])
	}
	_, err := fmt.Fprintf(os.Stdout, "%sSaved to %s\n", &text, a.out)
	return err
}
