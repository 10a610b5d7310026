package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hmmrun/hmmrun/inference"
	"github.com/hmmrun/hmmrun/internal/checkpoint"
	"github.com/hmmrun/hmmrun/internal/compare"
	"github.com/hmmrun/hmmrun/internal/files"
	"github.com/hmmrun/hmmrun/internal/job"
)

// fitting fits a spec's models in turn, showing progress and saving as it goes.
type fitting struct {
	*app
	saver   *checkpoint.Saver
	models  []*job.Model // each as declared, or as far as it has come
	fits    []*job.Fitted
	saved   time.Time
	drafted bool // a checkpoint holds some work
}

// newSaver fails before any time is spent if the models that --model leaves out could not be kept.
func (a *app) newSaver(spec *job.Spec, data *job.Data) (*checkpoint.Saver, error) {
	saver := &checkpoint.Saver{Spec: spec, Out: a.out, Merge: a.model != "", Data: data, Check: a.checkOutput}
	_, err := saver.Others()
	return saver, err
}

// fitAll fits every model, saves them and prints them. One that fails does not stop the others.
func (a *app) fitAll(ctx context.Context, models []*job.Model, data *job.Data, prepare func(*job.Model) (*job.Problem, error), solve compare.Solver) error {
	saver, err := a.newSaver(models[0].Spec, data)
	if err != nil {
		return err
	}
	f := &fitting{app: a, saver: saver, models: slices.Clone(models), saved: time.Now()}
	a.hasWork.Store(true)
	stop := a.showProgress()
	defer stop()
	var failure error
	for i := 0; i < len(models) && ctx.Err() == nil; i++ {
		a.status.set("Fitting %s", f.title(i))
		problem, err := prepare(models[i])
		if err == nil {
			err = f.solve(ctx, i, problem, solve)
		}
		if err != nil && failure != nil && err.Error() != failure.Error() {
			a.logFailure(err)
		}
		failure = cmp.Or(failure, err)
	}
	stop()
	a.clock.lap(&a.clock.Compute)
	if failure = cmp.Or(failure, ctx.Err()); failure != nil {
		return cmp.Or(f.salvage(ctx.Err() != nil), failure)
	}
	if err := saver.Finished(f.models); err != nil {
		return err
	}
	if err := a.measureErrors(ctx, data, f.fits); err != nil {
		return err
	}
	return a.printFits(f.fits)
}

// solve fits the i-th model. An interruption is no failure.
func (f *fitting) solve(ctx context.Context, i int, problem *job.Problem, solve compare.Solver) error {
	problem.Report = func(p inference.Progress) {
		f.status.set("Fitting %s: %s", f.title(i), describeProgress(p))
		if p.Best == nil || !f.saveIsDue() {
			return
		}
		run := *p.Best
		run.Params, run.Trace, run.Converged = slices.Clone(run.Params), slices.Clone(run.Trace), false
		if fitted, err := problem.Fitted(&inference.Fit{Run: run}); err == nil { // the final fit would report it
			f.models[i] = fitted.Model
			f.checkpoint()
		}
	}
	fitted, err := solve(ctx, problem)
	if fitted != nil {
		f.fits, f.models[i] = append(f.fits, fitted), fitted.Model
		if err == nil && i+1 < len(f.models) && f.saveIsDue() {
			f.checkpoint()
		}
	}
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("fitting %s: %w", problem.Model.Graph.Name, err)
	}
	return nil
}

func (f *fitting) title(i int) string {
	if len(f.models) == 1 {
		return f.models[i].Graph.Name
	}
	return fmt.Sprintf("%s (%d of %d)", f.models[i].Graph.Name, i+1, len(f.models))
}

func describeProgress(p inference.Progress) string {
	starts := count(p.Started, "start")
	if p.Restarts > p.Started {
		starts = fmt.Sprintf("%d of %d starts", p.Started, p.Restarts)
	}
	if p.Best == nil {
		return starts + " on a sample of the rows"
	}
	return fmt.Sprintf("%s, iteration %d, log-likelihood %.3f", starts, len(p.Best.Trace), p.Best.LogLikelihood)
}

func (f *fitting) saveIsDue() bool {
	return f.saveEvery > 0 && time.Since(f.saved) >= f.saveEvery && !files.IsStream(f.out)
}

// checkpoint lets the fit go on if it fails, since there may be room again by the end.
func (f *fitting) checkpoint() {
	if path, err := f.saver.Unfinished(f.models); err != nil {
		f.log.Warn().Msgf("the fit so far is not saved: %v", err)
	} else {
		f.drafted = true
		f.log.Debug().Str("file", path).Msg("saved the fit so far")
	}
	f.saved = time.Now()
}

// salvage saves what there is after an interruption or a failure, and says how to go on.
func (f *fitting) salvage(interrupted bool) error {
	if len(f.fits) == 0 && !f.drafted {
		return nil
	}
	path, err := f.saver.Unfinished(f.models)
	if err != nil {
		return err
	}
	if path != f.out {
		f.log.Warn().Msgf("%s is left as it was, since it holds a fit that may be better", f.out)
	}
	if interrupted || len(f.fits) == 0 {
		f.log.Warn().Msgf("the best fit so far is saved in %s. To go on from there: %s", path, f.nextCommand("fit", path))
	} else {
		f.log.Warn().Msgf("%d of the %d models could be fitted, and %s holds them", len(f.fits), len(f.models), path)
	}
	return nil
}
