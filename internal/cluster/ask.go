package cluster

import (
	"context"
	"crypto/rand"
	"fmt"

	"go.temporal.io/sdk/activity"
	"gonum.org/v1/gonum/floats"

	"github.com/hmmrun/hmmrun/graph"
)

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

func (d *driver) passThroughTemporal(order string) error {
	id := activity.GetInfo(d.ctx).WorkflowExecution.ID + "/" + order
	run, err := d.temporal.ExecuteWorkflow(d.ctx, startOptions(d.Queue, id), passWorkflow, d.folder.Name(), order, d.Owners)
	if err == nil {
		err = await(d.ctx, run, &d.Owners)
	}
	if unanswered(err) {
		return outage{err}
	}
	return d.folder.recall(err)
}
