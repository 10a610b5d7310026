package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/hmmrun/hmmrun/internal/job"
	"github.com/hmmrun/hmmrun/internal/table"
	"github.com/hmmrun/hmmrun/specs"
)

// Client has a cluster solve the problems of one command, which make up a run.
type Client struct {
	Server Server
	Queue  string
	// Scratch is where the run's folder goes; by default, beside the first data file.
	Scratch string
	// Attach is the id of a run to carry on waiting for, in place of a new one.
	Attach string

	temporal client.Client
	log      zerolog.Logger
	id       string
	folder   string
	mode     fs.FileMode
	request  table.Request
	shards   []shard

	stopWatching func()
	started      sync.Map // the ids of the workflows that may still be running
	ctrlC        chan os.Signal
	submitted    atomic.Bool // some fit has been
	failed       atomic.Bool // some fit has
	cutOff       atomic.Bool // from the server
}

var runID = regexp.MustCompile(`^[a-z2-7]{12}$`)

// Begin starts a run of some models that read the same data, and returns their files.
// Unless it fails, End must follow.
func (c *Client) Begin(ctx context.Context, models []*job.Model, log zerolog.Logger) (paths []string, err error) {
	if c.request, err = models[0].Spec.Request(models); err != nil {
		return nil, err
	}
	files, err := listFiles(c.request.Paths)
	if err != nil {
		return nil, err
	}
	c.request.Paths, c.request.Stdin, c.request.Threads, c.request.MemoryLimit = nil, nil, 0, 0
	c.log, c.shards = log, divide(files)
	if err := c.name(filepath.Dir(files[0].Path)); err != nil {
		return nil, err
	}
	if c.temporal, err = c.Server.dial(ctx, log); err != nil {
		return nil, err
	}
	if err = c.ping(ctx); err == nil {
		err = c.open(models)
	}
	if err != nil {
		c.temporal.Close()
		return nil, err
	}
	log.Info().Msgf("if this command is killed, the run goes on; to get its result, repeat the command with --attach %s", c.id)
	c.submitted.Store(c.Attach != "")
	c.ctrlC = make(chan os.Signal, 1)
	signal.Notify(c.ctrlC, os.Interrupt)
	ctx, c.stopWatching = context.WithCancel(ctx)
	go c.watch(ctx)
	return files.paths(), nil
}

// name chooses the run's id and folder. The folder holds rows, so it is private unless the user
// has chosen a place, whose permissions it then takes.
func (c *Client) name(besideData string) error {
	scratch, err := resolve(cmp.Or(c.Scratch, besideData))
	var info fs.FileInfo
	if err == nil {
		info, err = os.Stat(scratch)
	}
	if err != nil {
		return fmt.Errorf("cannot use --scratch: %w", err)
	}
	if c.mode = 0o700; c.Scratch != "" {
		c.mode = info.Mode() & (fs.ModePerm | fs.ModeSetgid)
	}
	c.id = cmp.Or(c.Attach, strings.ToLower(rand.Text()[:12]))
	c.folder = filepath.Join(scratch, ".hmmrun-"+c.id)
	if _, err := os.Stat(c.folder); c.Attach != "" && (err != nil || !runID.MatchString(c.id)) {
		return fmt.Errorf("there is no run %q in %s: it has ended, or it had other data or another --scratch", c.id, scratch)
	}
	return nil
}

// open makes the run's folder, or checks that it is of the same models and files.
func (c *Client) open(models []*job.Model) error {
	f, err := c.makeFolder(c.folder)
	if err != nil {
		return err
	}
	defer f.Close()
	var declared []*specs.Model
	for _, m := range models {
		declared = append(declared, m.Declared)
	}
	return c.claim(f, digest(declared, c.request, c.shards))
}

func (c *Client) makeFolder(path string) (f folder, err error) {
	if err := cmp.Or(os.MkdirAll(path, c.mode), os.Chmod(path, c.mode)); err != nil {
		return f, fmt.Errorf("%w; name a folder that you and the workers can write in with --scratch", err)
	}
	f.Root, err = os.OpenRoot(path)
	return f, err
}

// ping reports that there is no worker, if none answers.
func (c *Client) ping(ctx context.Context) error {
	options := startOptions(c.Queue, "hmmrun-"+c.id+"/ping")
	options.WorkflowExecutionTimeout = 2 * patience
	run, err := c.temporal.ExecuteWorkflow(ctx, options, pingWorkflow)
	if err == nil {
		err = await(ctx, run, nil)
	}
	if temporal.IsTimeoutError(err) {
		return fmt.Errorf("no worker answers on the task queue %q; start one with: hmmrun-cluster worker --task-queue %s --root %s",
			c.Queue, c.Queue, filepath.Dir(c.shards[0][0].Path))
	} else if err != nil {
		return fmt.Errorf("Temporal does not take work: %w", err) //nolint:staticcheck // a name
	}
	return nil
}

// watch says so whenever the run is waiting for want of workers.
func (c *Client) watch(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(30 * time.Second):
		}
		if err := c.ping(ctx); err != nil && ctx.Err() == nil {
			c.log.Warn().Msgf("waiting: %v", err)
		}
	}
}

// End stops the run's work and removes its folder, after a success, a failed fit or Ctrl-C. After
// any other error, such as a closed terminal or a full disk, it keeps both for a client to attach to.
func (c *Client) End(ctx context.Context, err error) {
	defer c.temporal.Close()
	c.stopWatching()
	signal.Stop(c.ctrlC)
	unfinished := ctx.Err() != nil || c.cutOff.Load() || !c.failed.Load()
	if err != nil && unfinished && c.submitted.Load() && len(c.ctrlC) == 0 {
		c.log.Warn().Msgf("the run is kept in %s; to get its result, repeat the command with --attach %s", c.folder, c.id)
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	for id := range c.started.Range {
		_ = c.temporal.TerminateWorkflow(ctx, id.(string), "", "its command ended") // otherwise it fails for want of its folder
	}
	for err := os.RemoveAll(c.folder); err != nil; err = os.RemoveAll(c.folder) { // a worker may still be writing
		if time.Sleep(heartbeat / 10); errors.Is(ctx.Err(), context.DeadlineExceeded) {
			c.log.Warn().Err(err).Msgf("could not remove %s", c.folder)
			return
		}
	}
}
