package table

import (
	"runtime"
	"sync"
)

// A worker handles one job after another. Only work runs alongside other workers' same step.
type worker interface {
	take() bool // claims the next job, if there is one
	work()
	deliver() error // called in the order in which jobs were taken
}

// inOrder runs workers until the jobs end or a delivery fails. Each worker holds one job, which
// bounds the memory. A worker starts only once the one before it has found a job.
func inOrder(threads int, newWorker func() worker) error {
	if threads <= 0 {
		threads = runtime.GOMAXPROCS(0)
	}
	q := queue{newWorker: newWorker, turn: make(chan error, 1)}
	q.turn <- nil
	q.run(threads - 1)
	q.workers.Wait()
	return <-q.turn
}

type queue struct {
	newWorker func() worker
	workers   sync.WaitGroup
	mu        sync.Mutex
	turn      chan error // receives the outcome of all deliveries up to the last job taken
}

func (q *queue) run(helpers int) {
	w := q.newWorker()
	for {
		before, after := q.take(w)
		if before == nil {
			return
		}
		if more := helpers - 1; more >= 0 {
			q.workers.Go(func() { q.run(more) })
			helpers = 0
		}
		w.work()
		err := <-before
		if err == nil {
			err = w.deliver()
		}
		after <- err
		if err != nil {
			return
		}
	}
}

func (q *queue) take(w worker) (before, after chan error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !w.take() {
		return nil, nil
	}
	before, q.turn = q.turn, make(chan error, 1)
	return before, q.turn
}
