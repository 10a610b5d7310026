package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/rs/zerolog"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/hmmrun/hmmrun/plugins"
)

// Worker does the work of any fit on a task queue.
type Worker struct {
	Queue string
	// Roots are the only folders that it reads or writes.
	Roots []string
	// NewRegistry finds its plugins. Each fit starts them afresh, so one that breaks harms no later fit.
	NewRegistry func() *plugins.Registry
	Threads     int
	// TableBytes bounds the parsed rows that it keeps between passes.
	TableBytes int64
	Log        zerolog.Logger

	temporal client.Client
	roots    roots
	own      string // the queue for the shards that it holds
	cache    *cache
}

// Run works until ctx ends.
func (w *Worker) Run(ctx context.Context, server Server) (err error) {
	if w.roots, err = newRoots(w.Roots); err != nil {
		return err
	}
	if w.temporal, err = server.dial(ctx, w.Log); err != nil {
		return err
	}
	defer w.temporal.Close()
	w.own, w.cache = w.Queue+"/worker/"+rand.Text(), newCache(w.TableBytes)
	defer w.cache.close()
	fatal := make(chan error, 1)
	for _, poller := range w.pollers(fatal) {
		if err := poller.Start(); err != nil {
			return err
		}
		defer poller.Stop()
	}
	w.Log.Info().Str("queue", w.Queue).Strs("roots", w.roots).Msg("ready for work")
	for sweep := time.Tick(10 * time.Second); ; {
		select {
		case <-ctx.Done():
			return nil
		case err := <-fatal:
			return err
		case <-sweep:
			w.cache.sweep()
		}
	}
}

// pollers returns one poller for each queue. The shared queue's takes one task at a time, which
// spreads the work; the own queue's takes all at once, so that a task left there means a dead worker.
func (w *Worker) pollers(fatal chan<- error) []worker.Worker {
	options := worker.Options{
		MaxHeartbeatThrottleInterval: heartbeat, StickyScheduleToStartTimeout: heartbeat, DeadlockDetectionTimeout: time.Minute,
		OnFatalError: func(err error) {
			select {
			case fatal <- err:
			default:
			}
		},
	}
	main := worker.New(w.temporal, w.Queue, options)
	options.DisableWorkflowWorker = true
	own := worker.New(w.temporal, w.own, options)
	options.MaxConcurrentActivityExecutionSize = 1
	shared := worker.New(w.temporal, sharedQueue(w.Queue), options)

	main.RegisterWorkflowWithOptions(ping, workflow.RegisterOptions{Name: pingWorkflow})
	main.RegisterWorkflowWithOptions(fit, workflow.RegisterOptions{Name: fitWorkflow})
	main.RegisterWorkflowWithOptions(pass, workflow.RegisterOptions{Name: passWorkflow})
	main.RegisterActivityWithOptions(w.drive, activity.RegisterOptions{Name: driveActivity})
	own.RegisterActivityWithOptions(w.answer, activity.RegisterOptions{Name: answerActivity})
	shared.RegisterActivityWithOptions(w.answer, activity.RegisterOptions{Name: answerActivity})
	shared.RegisterActivityWithOptions(w.solve, activity.RegisterOptions{Name: solveActivity})
	return []worker.Worker{own, shared, main}
}

// attend runs an activity in a fit's folder. It sends heartbeats, and keeps error messages out of the history.
func (w *Worker) attend(ctx context.Context, path string, work func(folder) error) (err error) {
	f, err := w.roots.open(path)
	if err != nil {
		return refuse(err)
	}
	defer f.Close()
	beating, stop := context.WithCancel(ctx)
	defer stop()
	go beat(beating)
	defer func() {
		if cause := recover(); cause != nil {
			err = f.store(fmt.Errorf("a worker met a fault in hmmrun: %v", cause))
		}
	}()
	err = work(f)
	if _, broken := errors.AsType[*plugins.Fault](err); broken {
		time.Sleep(heartbeat) // a machine that shuts down may stop the plugin before the worker
	}
	switch {
	case err == nil || isOutage(err):
		return err
	case ctx.Err() != nil:
		return errStopped
	default:
		return f.store(err)
	}
}

func beat(ctx context.Context) {
	for ticks := time.Tick(heartbeat / 2); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			activity.RecordHeartbeat(ctx)
		}
	}
}
