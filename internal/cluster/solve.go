package cluster

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"

	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/inference"
	"github.com/hmmrun/hmmrun/internal/job"
	"github.com/hmmrun/hmmrun/specs"
)

// Submit starts on a problem, whose result Solve can then wait for.
func (c *Client) Submit(ctx context.Context, p *job.Problem) error {
	f, _, err := c.submit(ctx, p)
	if err != nil {
		return err
	}
	return f.Close()
}

// Solve is job.Problem.Solve on the cluster. It is safe for concurrent use. The problem needs no
// Data; its Graph and Observations are then set before any progress is reported.
func (c *Client) Solve(ctx context.Context, p *job.Problem) (*job.Fitted, error) {
	f, run, err := c.submit(ctx, p)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	done := make(chan error, 1)
	go func() { done <- await(ctx, run, nil) }()
	for ticks := time.Tick(heartbeat); ; {
		select {
		case <-ticks:
			if p.Report == nil {
				continue
			}
			if progress, ok := lastProgress(f, p); ok {
				p.Report(progress)
			}
		case err := <-done:
			if err != nil && ctx.Err() != nil {
				return bestSoFar(ctx, f, p)
			}
			return c.collect(f, p, run, err)
		}
	}
}

func (c *Client) plan(p *job.Problem) plan {
	source := p.Model.Spec.Source
	planned := plan{
		Spec:     specs.Spec{Path: source.Path, Data: source.Data, Models: []*specs.Model{p.Model.Declared}},
		Settings: p.Settings, Request: c.request, Shards: c.shards,
		NoMissing: c.request.Missing != nil && len(c.request.Missing) == 0,
		Skip:      p.Skip, Kept: p.Kept, Unfinished: p.Data != nil && p.Data.Unfinished,
	}
	planned.Settings.Threads = 0
	return planned
}

// submit starts a problem's workflow, or finds the one that an earlier client started.
func (c *Client) submit(ctx context.Context, p *job.Problem) (f folder, run client.WorkflowRun, err error) {
	planned := c.plan(p)
	name := digest(planned.Spec.Path, p.Model.Declared.Name, p.Kept)
	if f, err = c.makeFolder(filepath.Join(c.folder, name)); err != nil {
		return f, nil, err
	}
	if err = c.putPlan(f, planned); err == nil {
		options := startOptions(c.Queue, "hmmrun-"+c.id+"/"+name)
		options.WorkflowIDReusePolicy = enums.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE
		options.StaticSummary = "Fit " + p.Model.Declared.Name
		alone := len(c.shards) == 1 || p.Kept != nil || p.Data != nil && inference.IsSmall(p.Graph, p.Data)
		c.started.Store(options.ID, true)
		c.submitted.Store(true)
		run, err = c.temporal.ExecuteWorkflow(ctx, options, fitWorkflow, f.Name(), alone)
	}
	if err != nil {
		f.Close()
	}
	return f, run, err
}

func (c *Client) putPlan(f folder, planned plan) error {
	if _, err := f.Stat(planFile); err != nil {
		if err := f.put(planFile, planned); err != nil {
			return err
		}
	}
	return c.claim(f, digest(planned))
}

// claim marks a folder with the digest of what it is for, or checks the mark of an earlier client.
func (c *Client) claim(f folder, now string) error {
	const name = "digest"
	if earlier, err := get[string](f, name); err != nil {
		return f.put(name, now)
	} else if earlier != now {
		return fmt.Errorf("the run %s began with another spec, other flags or other data; attach with the very command that began it", c.id)
	}
	return nil
}

func digest(values ...any) string {
	sum := sha256.New()
	_ = json.NewEncoder(sum).Encode(values) // they are plain values, and finite
	return hex.EncodeToString(sum.Sum(nil)[:10])
}

// collect returns the outcome of a workflow that was waited for with the given error.
func (c *Client) collect(f folder, p *job.Problem, run client.WorkflowRun, err error) (*job.Fitted, error) {
	if unanswered(err) {
		c.cutOff.Store(true)
		return nil, fmt.Errorf("lost the Temporal server: %w", err)
	}
	c.started.Delete(run.GetID())
	mistake := settle(f, p)
	if err != nil {
		c.failed.Store(true)
		if _, inSpec := errors.AsType[*specs.Error](mistake); inSpec { // only the client has the source to quote
			return nil, mistake
		}
		return nil, f.recall(err)
	} else if mistake != nil {
		return nil, mistake
	}
	r, err := get[result](f, resultFile)
	if err != nil {
		return nil, err
	}
	p.Observations = r.Observations
	return p.Fitted(&r.Fit)
}

// settle gives a problem the graph that the workers compiled.
func settle(f folder, p *job.Problem) error {
	if p.Graph != nil {
		return nil
	}
	schema, err := get[graph.Schema](f, schemaFile)
	if err == nil {
		p.Graph, err = graph.Compile(p.Model.Spec.Source, p.Model.Declared, p.Model.Spec.Families, schema)
	}
	return err
}

func lastProgress(f folder, p *job.Problem) (inference.Progress, bool) {
	c, err := get[checkpoint](f, checkpointFile)
	if err != nil || settle(f, p) != nil {
		return inference.Progress{}, false
	}
	p.Observations = c.Observations
	return c.Progress, true
}

func bestSoFar(ctx context.Context, f folder, p *job.Problem) (*job.Fitted, error) {
	progress, _ := lastProgress(f, p)
	if progress.Best == nil {
		return nil, ctx.Err()
	}
	progress.Best.Converged = false
	fitted, err := p.Fitted(&inference.Fit{Run: *progress.Best, Restarts: progress.Started, AtBest: 1})
	if err != nil {
		return nil, err
	}
	return fitted, ctx.Err()
}
