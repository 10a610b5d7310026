package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/hmmrun/hmmrun/internal/files"
)

// grace is how long an interrupted command has to end by itself. One that waits for input never would.
const grace = 500 * time.Millisecond

// interruptibly runs a command until it ends or a signal stops it. A command that has set
// a.hasWork is waited for, until a second signal.
func (a *app) interruptibly(command func(context.Context) error) (interrupted bool, err error) {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	// Ctrl-C also ends the reader of "2>&1 | tee log", and that must not end us before we have saved.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	done := make(chan error, 1)
	go func() { done <- command(ctx) }()
	select {
	case err := <-done:
		return false, err
	case <-signals:
		cancel()
	}
	// Launchers such as timeout and go run can deliver one interruption twice.
	select {
	case err := <-done:
		return true, err
	case <-time.After(grace):
	}
	if a.hasWork.Load() {
		for len(signals) > 0 {
			<-signals
		}
		a.log.Info().Msg("stopping; press Ctrl-C again to quit at once")
		select {
		case err := <-done:
			return true, err
		case <-signals:
		}
	}
	files.Abandon()
	return true, ctx.Err()
}
