package inference

import (
	"context"
	"sync"
	"sync/atomic"
)

// parallel calls work(0) to work(n-1), starting them in order, on the caller's goroutine and
// up to threads-1 others. After an error it starts no more, and returns the error of the earliest call.
func parallel(ctx context.Context, threads, n int, work func(i int) error) error {
	var next atomic.Int64
	var stopped atomic.Bool
	errs := make([]error, n)
	loop := func() {
		for !stopped.Load() && ctx.Err() == nil {
			i := int(next.Add(1)) - 1
			if i >= n {
				return
			}
			if errs[i] = work(i); errs[i] != nil {
				stopped.Store(true)
			}
		}
	}
	var group sync.WaitGroup
	for range min(threads, n) - 1 {
		group.Go(loop)
	}
	loop()
	group.Wait()
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}
