package cli

import (
	"cmp"
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/hmmrun/hmmrun/internal/checkpoint"
	"github.com/hmmrun/hmmrun/internal/compare"
	"github.com/hmmrun/hmmrun/internal/files"
	"github.com/hmmrun/hmmrun/internal/job"
	"github.com/hmmrun/hmmrun/specs"
)

const mostFolds = 100

func (a *app) compareCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "compare SPEC...",
		Short: "Fit every model, rank them, and say which is best",
		Long: "Fit every model of the specs to the same rows, rank them by BIC, and save them to SPEC.fitted.hcl.\n" +
			"Held-out rows are whole sequences where there are ten or more, and otherwise the later rows of each.",
		Example: "  hmmrun compare data.hcl\n  hmmrun compare gaussian.hcl student.hcl --holdout 0.2",
		Args:    cobra.MinimumNArgs(1),
	}
	a.specFlags(cmd, "the fitted models")
	a.jsonFlag(cmd)
	settings, o := a.fitFlags(cmd), compare.Options{}
	cmd.Flags().Float64Var(&o.Holdout, "holdout", 0, "also score this `share` of the data, by fits to the rest")
	cmd.Flags().IntVar(&o.Folds, "folds", 0, "also cross-validate, with this `number` of folds")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		holdout, folds := cmd.Flags().Changed("holdout"), cmd.Flags().Changed("folds")
		switch {
		case holdout && folds:
			return usage("use either --holdout or --folds")
		case holdout && !(o.Holdout > 0 && o.Holdout < 1):
			return usage("--holdout must be a share between 0 and 1, such as 0.2")
		case folds && (o.Folds < 2 || o.Folds > mostFolds):
			return usage("--folds must be from 2 to %d", mostFolds)
		case a.out == "-":
			return usage("a fitted model needs a file: its paths are relative to it")
		case a.out == "":
			a.out = fittedPath(args[0])
		}
		if o.Fit, err = settings(); err != nil {
			return err
		}
		if o.Seed, o.Threads = a.seed, a.threads; a.remote != nil {
			o.AtOnce = remoteFits
		}
		return a.compare(cmd.Context(), args, o)
	}
	return cmd
}

func (a *app) compare(ctx context.Context, paths []string, o compare.Options) error {
	var candidates []*compare.Candidate
	for i, path := range paths {
		if slices.ContainsFunc(paths[:i], func(earlier string) bool { return files.Same(earlier, path) }) {
			return usage("%s is named twice", path)
		}
		more, err := a.candidates(path)
		if err != nil {
			return err
		}
		candidates = append(candidates, more...)
	}
	compare.TellApart(candidates)
	models := compare.Models(candidates)
	if err := compare.Comparable(models); err != nil {
		return err
	}
	return a.withSolver(ctx, models, func(solve compare.Solver) error {
		o.Solve = solve
		return a.readAndCompare(ctx, candidates, o)
	})
}

func (a *app) readAndCompare(ctx context.Context, candidates []*compare.Candidate, o compare.Options) error {
	models := compare.Models(candidates)
	data, err := a.read(ctx, models...)
	if err != nil {
		return err
	}
	defer data.Close()
	saver, err := a.newSaver(models[0].Spec, data)
	if err != nil {
		return err
	}
	a.status.set("Fitting %s", count(len(models), "model"))
	o.Progress = func(done, total int) {
		a.status.set("Finished %d of %d fits", done, total)
		a.log.Debug().Msgf("finished %d of %d fits", done, total)
	}
	a.hasWork.Store(true)
	stop := a.showProgress()
	result, err := compare.Run(ctx, candidates, data, o)
	if stop(); ctx.Err() != nil {
		return cmp.Or(a.saveFinished(saver, candidates), ctx.Err())
	} else if err != nil {
		return err
	}
	a.clock.lap(&a.clock.Compute)
	if err := a.saveSound(saver, candidates); err != nil {
		return err
	}
	return a.printComparison(result)
}

// candidates loads a spec's models. Some may have failed to compile, but not all.
func (a *app) candidates(path string) (candidates []*compare.Candidate, err error) {
	all := map[*specs.Model]*compare.Candidate{}
	var first error
	a.reject = func(declared *specs.Model, err error) {
		if job.Selects(a.model, declared.Name) {
			if all[declared] = (&compare.Candidate{Err: err}); first == nil {
				first = err
			}
		}
	}
	spec, models, err := a.load(path)
	if len(models) == 0 && first != nil {
		return nil, first
	} else if err != nil {
		return nil, err
	}
	for _, m := range models {
		all[m.Declared] = &compare.Candidate{Model: m}
	}
	for _, declared := range spec.Source.Models {
		if c := all[declared]; c != nil {
			c.Name, c.Spec = declared.Name, path
			candidates = append(candidates, c)
		}
	}
	return candidates, nil
}

// saveSound leaves collapsed fits out, since nothing in a saved model would keep one from winning later.
func (a *app) saveSound(saver *checkpoint.Saver, candidates []*compare.Candidate) error {
	var sound []*job.Model
	for _, c := range candidates {
		if c.Sound() {
			sound = append(sound, c.Fitted.Model)
		}
	}
	if sound == nil {
		a.out = ""
		return nil
	}
	return saver.Finished(sound)
}

// saveFinished keeps the fits that ended before an interruption. The other models stay as declared:
// going on from half a search would rank them unfairly.
func (a *app) saveFinished(saver *checkpoint.Saver, candidates []*compare.Candidate) error {
	var models []*job.Model
	finished := 0
	for _, c := range candidates {
		if c.Sound() {
			models, finished = append(models, c.Fitted.Model), finished+1
		} else if c.Model != nil {
			models = append(models, c.Model)
		}
	}
	if finished == 0 {
		return nil
	}
	path, err := saver.Unfinished(models)
	if err == nil {
		a.log.Warn().Msgf("%d of the %d fits had finished, and %s holds them. To go on from there: %s", finished, len(models), path, a.nextCommand("compare", path))
	}
	return err
}
