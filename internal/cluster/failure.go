package cluster

import (
	"crypto/rand"
	"errors"

	"go.temporal.io/sdk/temporal"

	"github.com/hmmrun/hmmrun/inference"
)

// The types of the errors that go through Temporal. Neither is retried.
const (
	storedFailure = "SeeFile" // its message is a file's name
	plainFailure  = "Refused"
)

// failure is an error from another process. Its message may quote cells, so it travels as a file.
type failure struct {
	Message string
	DeadEnd bool
}

func (f *failure) Error() string { return f.Message }

// Unwrap lets EM try other parameters, as it would after the original error.
func (f *failure) Unwrap() error {
	if f.DeadEnd {
		return &inference.ImpossibleError{}
	}
	return nil
}

// refuse is for an error that quotes no data.
func refuse(err error) error {
	return temporal.NewNonRetryableApplicationError(err.Error(), plainFailure, nil)
}

// store keeps an error in the folder, and returns one that only refers to it.
func (f folder) store(err error) error {
	name := rand.Text() + ".failure"
	if err := f.put(name, failure{err.Error(), inference.IsDeadEnd(err)}); err != nil {
		return refuse(err)
	}
	return temporal.NewNonRetryableApplicationError(name, storedFailure, nil)
}

// recall undoes store and refuse.
func (f folder) recall(err error) error {
	cause, ok := errors.AsType[*temporal.ApplicationError](err)
	switch {
	case ok && cause.Type() == plainFailure:
		return &failure{Message: cause.Message()}
	case ok && cause.Type() == storedFailure:
		stored, err := get[*failure](f, cause.Message())
		if err != nil {
			return err
		}
		return stored
	case temporal.IsTimeoutError(err):
		return &failure{Message: "worker after worker died or hung on this fit; see their logs, and whether they have memory enough"}
	}
	return err
}

// outage is a fault of the server or of the way to it, which is no reason to give up a fit.
type outage struct{ error }

// unanswered reports whether waiting for a workflow failed before the workflow ended.
func unanswered(err error) bool {
	_, ended := errors.AsType[*temporal.WorkflowExecutionError](err)
	return err != nil && !ended
}

func isOutage(err error) bool { return errors.As(err, &outage{}) }

// isFinal reports whether another worker would fail in the same way.
func isFinal(err error) bool {
	cause, ok := errors.AsType[*temporal.ApplicationError](err)
	return ok && cause.NonRetryable()
}

var errStopped = errors.New("the worker was stopped")
