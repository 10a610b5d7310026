package cluster

import (
	"slices"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"
)

// The names that Temporal shows.
const (
	pingWorkflow   = "Ping"
	fitWorkflow    = "Fit"
	passWorkflow   = "Pass"
	driveActivity  = "Drive"
	solveActivity  = "Solve"
	answerActivity = "Answer"
)

const (
	heartbeat = time.Second
	// patience is how long a worker may be silent before its work goes to another.
	patience = 4 * heartbeat
	// mostAttempts ends a task that kills every worker that takes it, as by using all its memory.
	mostAttempts = 20
	forever      = 365 * 24 * time.Hour
)

// sharedQueue is where work waits for any worker that is free.
func sharedQueue(queue string) string { return queue + "/work" }

func startOptions(queue, id string) client.StartWorkflowOptions {
	return client.StartWorkflowOptions{ID: id, TaskQueue: queue, WorkflowTaskTimeout: patience, EnableEagerStart: true}
}

func activityOptions(queue string) workflow.ActivityOptions {
	return workflow.ActivityOptions{
		TaskQueue: queue, StartToCloseTimeout: forever, HeartbeatTimeout: patience, DisableEagerExecution: true,
		RetryPolicy: &temporal.RetryPolicy{InitialInterval: heartbeat / 10, MaximumInterval: time.Minute, MaximumAttempts: mostAttempts},
	}
}

// ping ends as soon as any worker takes it.
func ping(workflow.Context) error { return nil }

// fit drives a fit over the shards, or has one worker do it alone.
func fit(ctx workflow.Context, folder string, alone bool) error {
	queue := workflow.GetInfo(ctx).TaskQueueName
	if !alone {
		options := activityOptions(queue)
		options.RetryPolicy.MaximumAttempts = 5 * mostAttempts // a driver must outlast many workers
		err := workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, options), driveActivity, folder).Get(ctx, &alone)
		if !alone {
			return err
		}
	}
	return workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, activityOptions(sharedQueue(queue))), solveActivity, folder).Get(ctx, nil)
}

// task asks some shards to answer the order that is stored under a name.
type task struct {
	Folder, Order string
	Shards        []int
}

// pass has every shard answer an order, and returns the queues of the workers that now hold them.
// A worker gets all the shards that it holds as one task. If it is gone, any worker may take each.
func pass(ctx workflow.Context, folder, order string, owners []string) ([]string, error) {
	selector, pending := workflow.NewSelector(ctx), 0
	var failed error
	var assign func(owner string, shards []int)
	assign = func(owner string, shards []int) {
		if owner == "" && len(shards) > 1 {
			for _, shard := range shards {
				assign("", []int{shard})
			}
			return
		}
		pending++
		options := ownerOptions(workflow.GetInfo(ctx).TaskQueueName, owner)
		answer := workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, options), answerActivity, task{folder, order, shards})
		selector.AddFuture(answer, func(workflow.Future) {
			var holder string
			if err := answer.Get(ctx, &holder); err != nil && owner != "" && !isFinal(err) {
				assign("", shards)
			} else {
				failed = err
			}
			for _, shard := range shards {
				owners[shard] = holder
			}
		})
	}
	held := map[string][]int{}
	for shard, owner := range owners {
		held[owner] = append(held[owner], shard)
	}
	for _, owner := range slices.Compact(slices.Sorted(slices.Values(owners))) {
		assign(owner, held[owner])
	}
	for ; pending > 0 && failed == nil; pending-- {
		selector.Select(ctx)
	}
	return owners, failed
}

func ownerOptions(queue, owner string) workflow.ActivityOptions {
	if owner == "" {
		return activityOptions(sharedQueue(queue))
	}
	options := activityOptions(owner)
	options.ScheduleToStartTimeout, options.RetryPolicy.MaximumAttempts = patience, 1
	return options
}
