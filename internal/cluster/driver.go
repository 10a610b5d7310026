package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
	"gonum.org/v1/gonum/floats"

	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/inference"
	"github.com/hmmrun/hmmrun/internal/job"
	"github.com/hmmrun/hmmrun/specs"
)

// driver carries one fit on from its checkpoint.
type driver struct {
	*Worker
	plan
	checkpoint
	// ctx is the activity's. Nothing is worth finishing once it ends, as another worker carries on.
	ctx    context.Context
	folder folder
}

func (w *Worker) withDriver(ctx context.Context, path string, work func(*driver) error) error {
	return w.attend(ctx, path, func(f folder) (err error) {
		d := &driver{Worker: w, ctx: ctx, folder: f}
		if d.plan, err = get[plan](f, planFile); err != nil {
			return err
		}
		if d.checkpoint, err = get[checkpoint](f, checkpointFile); errors.Is(err, fs.ErrNotExist) {
			d.Owners = make([]string, len(d.Shards))
		} else if err != nil {
			return err
		}
		d.Settings.Threads = w.Threads
		w.Log.Info().Str("model", d.Spec.Models[0].Name).Str("folder", path).Bool("resumed", d.searched()).Msg("fitting")
		return work(d)
	})
}

func (d *driver) searched() bool { return len(d.Progress.Rest.Candidates) > 0 }

// drive fits a model across the shards, unless they prove so small that one worker should do it alone.
func (w *Worker) drive(ctx context.Context, path string) (alone bool, err error) {
	err = w.withDriver(ctx, path, func(d *driver) (err error) {
		f := &inference.Fitter{Settings: d.Settings, Whole: d}
		if f.Graph, f.Data, err = d.prepare(); err != nil {
			return err
		}
		if alone = f.Data == nil && !d.searched(); alone {
			return nil
		}
		return d.climb(f)
	})
	return alone, err
}

// solve fits a model to all the files, exactly as hmmrun does.
func (w *Worker) solve(ctx context.Context, path string) error {
	return w.withDriver(ctx, path, func(d *driver) error {
		files := slices.Concat(d.Shards...)
		if err := files.check(w.roots); err != nil {
			return err
		}
		held, err := w.parse(ctx, &d.plan, files, nil)
		if err != nil {
			return err
		}
		defer held.Close()
		if d.searched() && d.Reading.Checksums[0] != held.checksum {
			return files.changed()
		}
		d.Reading.Checksums = []uint32{held.checksum}
		p, err := d.problem(job.NewData(held.Table, d.Request.Columns))
		if err != nil {
			return err
		}
		p.Settings, d.Observations = d.Settings, p.Observations
		if err := d.climb(&p.Fitter); err != nil {
			return err
		}
		return files.check(w.roots)
	})
}

func (d *driver) problem(data *job.Data) (*job.Problem, error) {
	if err := d.folder.put(schemaFile, data.Schema()); err != nil {
		return nil, err
	}
	spec, err := job.Compile(&d.Spec, job.Environment{Families: d.Families})
	if err != nil {
		return nil, err
	}
	p, err := spec.Models[0].Problem(data, specs.Fit{}, d.Skip)
	if err != nil || d.Kept == nil {
		return p, err
	}
	return p.Keep(d.Kept, d.Unfinished)
}

// climb is inference.Fitter.Fit, with checkpoints. It stores the result.
func (d *driver) climb(f *inference.Fitter) (err error) {
	var saved time.Time
	f.Report = func(p inference.Progress) {
		if time.Since(saved) < heartbeat || d.ctx.Err() != nil {
			return
		}
		c := d.checkpoint
		c.Progress, saved = p, time.Now()
		if err := d.folder.put(checkpointFile, c); err != nil {
			d.Log.Warn().Err(err).Msg("no checkpoint")
		}
	}
	list := d.Progress.Rest
	if !d.searched() {
		if list, err = f.Search(d.ctx); err != nil {
			return err
		}
		saved = time.Time{}
		f.Report(inference.Progress{Started: list.Restarts, Restarts: list.Restarts, Rest: list})
	}
	fit, err := f.Finish(d.ctx, list)
	if err != nil {
		return err
	}
	return d.folder.put(resultFile, result{*fit, d.Observations})
}

// Expect adds up the shards' E-steps in their order, so it does not matter which worker did which.
func (d *driver) Expect(_ context.Context, _ *graph.Graph, params, stats []float64) (logLikelihood float64, err error) {
	err = ask(d, expect{params}, func(shard int, x expectation) error {
		if len(x.Statistics) != len(stats) {
			return fmt.Errorf("the worker that holds %s has other statistics than the rest; give all the same release and plugins", d.Shards[shard])
		}
		logLikelihood += x.LogLikelihood
		floats.Add(stats, x.Statistics)
		return nil
	})
	return logLikelihood, err
}

// ask puts a question to every shard, and takes their answers in order.
func ask[T any](d *driver, q question, take func(shard int, answer T) error) error {
	name := rand.Text()
	if err := d.folder.put(name, order{d.Reading, q}); err != nil {
		return err
	}
	defer func() { // whatever is left goes with the folder
		_ = d.folder.Remove(name)
		for shard := range d.Shards {
			_ = d.folder.Remove(answerFile(name, shard))
		}
	}()
	if err := d.pass(name); err != nil {
		return err
	}
	for shard := range d.Shards {
		answer, err := get[T](d.folder, answerFile(name, shard))
		if err != nil {
			return err
		}
		if err := take(shard, answer); err != nil {
			return err
		}
	}
	return nil
}

func (d *driver) pass(order string) error {
	id := activity.GetInfo(d.ctx).WorkflowExecution.ID + "/" + order
	run, err := d.temporal.ExecuteWorkflow(d.ctx, startOptions(d.Queue, id), passWorkflow, d.folder.Name(), order, d.Owners)
	if err == nil {
		err = run.Get(d.ctx, &d.Owners)
	}
	if _, ended := errors.AsType[*temporal.WorkflowExecutionError](err); err != nil && !ended {
		return outage{err}
	}
	return d.folder.recall(err)
}
