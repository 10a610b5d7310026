package cluster

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/hmmrun/hmmrun/inference"
	"github.com/hmmrun/hmmrun/internal/job"
	"github.com/hmmrun/hmmrun/plugins"
	"github.com/hmmrun/hmmrun/specs"
)

// driver carries one fit on from its checkpoint.
type driver struct {
	*Worker
	plan
	checkpoint
	// ctx is the activity's. Nothing is worth finishing once it ends, as another worker carries on.
	ctx     context.Context
	folder  folder
	plugins *plugins.Registry
	// pass has every shard answer the order that is stored under a name.
	pass func(order string) error
}

func (w *Worker) withDriver(ctx context.Context, path string, work func(*driver) error) error {
	return w.attend(ctx, path, func(f folder) error {
		d, err := w.newDriver(ctx, f)
		if err != nil {
			return err
		}
		defer d.plugins.Close()
		w.Log.Info().Str("model", d.Spec.Models[0].Name).Str("folder", path).Bool("resumed", d.searched()).Msg("fitting")
		return work(d)
	})
}

func (w *Worker) newDriver(ctx context.Context, f folder) (d *driver, err error) {
	d = &driver{Worker: w, ctx: ctx, folder: f}
	if d.plan, err = get[plan](f, planFile); err != nil {
		return nil, err
	}
	if d.checkpoint, err = get[checkpoint](f, checkpointFile); errors.Is(err, fs.ErrNotExist) {
		d.Owners = make([]string, len(d.Shards))
	} else if err != nil {
		return nil, err
	}
	d.Settings.Threads, d.plugins, d.pass = w.Threads, w.NewRegistry(), d.passThroughTemporal
	return d, nil
}

func (d *driver) searched() bool { return len(d.Progress.Rest.Candidates) > 0 }

// drive fits a model across the shards, unless they prove so small that one worker should do it alone.
func (w *Worker) drive(ctx context.Context, path string) (alone bool, err error) {
	err = w.withDriver(ctx, path, func(d *driver) (err error) {
		alone, err = d.drive()
		return err
	})
	return alone, err
}

func (d *driver) drive() (alone bool, err error) {
	f := &inference.Fitter{Settings: d.Settings, Whole: d}
	if f.Graph, f.Data, err = d.prepare(); err != nil {
		return false, err
	} else if f.Data == nil && !d.searched() {
		return true, nil
	}
	return false, d.climb(f)
}

// solve fits a model to all the files, exactly as hmmrun does.
func (w *Worker) solve(ctx context.Context, path string) error {
	return w.withDriver(ctx, path, (*driver).solve)
}

func (d *driver) solve() error {
	files := slices.Concat(d.Shards...)
	if err := files.check(d.roots); err != nil {
		return err
	}
	held, err := d.parse(d.ctx, &d.plan, files, nil)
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
	return files.check(d.roots)
}

func (d *driver) problem(data *job.Data) (*job.Problem, error) {
	if err := d.folder.put(schemaFile, data.Schema()); err != nil {
		return nil, err
	}
	spec, err := job.Compile(&d.Spec, job.Environment{Families: d.plugins})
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
