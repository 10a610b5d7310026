package job

import (
	"context"
	"fmt"
	"runtime"
	"runtime/metrics"
	"sync"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/semaphore"
	"gonum.org/v1/gonum/floats"

	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/specs"
)

// programMemory is the resident part of the program itself.
const programMemory = 36 << 20

// HeapShare returns the part of a process's memory that is for Go's heap. The rest is for the
// program, for the pages of a spilled table, and for garbage that is not yet collected.
func HeapShare(memory int64) int64 { return max(memory-memory/8-programMemory, 1<<20) }

// TableShare returns the part of a process's memory that a table may keep.
func TableShare(memory int64) int64 { return HeapShare(memory) / 2 }

// room returns the bytes that the heap has left. It collects garbage only if that could matter.
func (e Environment) room(wanted int64) int64 {
	held := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	if metrics.Read(held); HeapShare(e.Memory)-int64(held[0].Value.Uint64()) < wanted {
		runtime.GC()
		metrics.Read(held)
	}
	return HeapShare(e.Memory) - int64(held[0].Value.Uint64())
}

// refusal is nil if the bytes fit the room. The advice says how to need less.
func (e Environment) refusal(bytes, room int64, task, advice string) error {
	if bytes <= room {
		return nil
	}
	return fmt.Errorf("%s needs about %s of memory, but the limit is %s; %s, or allow more memory", task,
		humanize.Bytes(uint64(e.Memory+(bytes-room)*8/7)), humanize.Bytes(uint64(e.Memory)), advice)
}

// threadsWithin returns the most threads with which need stays within room, or else one.
func threadsWithin(room int64, threads int, need func(threads int) int64) int {
	for threads > 1 && need(threads) > room {
		threads--
	}
	return threads
}

// affordGraphs refuses models that are too large to compile, from their declarations alone.
func (e Environment) affordGraphs(path string, models ...*specs.Model) error {
	var parameters, bytes int64
	for _, m := range models {
		transitions, edges := declaredSize(m)
		parameters, bytes = parameters+transitions, bytes+20*transitions+12*edges
	}
	if parameters > graph.MaxParameters && len(models) > 1 {
		return tooManyParameters(path)
	}
	if e.Memory <= 0 {
		return nil
	} else if e.Fitting {
		bytes *= 3 // as declared, as bound to the data, and as fitted
	}
	return e.refusal(bytes, e.room(bytes), path, "use fewer states or fewer models")
}

func tooManyParameters(path string) error {
	return fmt.Errorf("%s: the models have more than the limit of %d parameters together", path, graph.MaxParameters)
}

// declaredSize counts a model's transition probabilities, and the moves between its joint states.
// A model past a limit counts as nothing, so that the compiler says which.
func declaredSize(m *specs.Model) (transitions, edges int64) {
	joint, moves := 1.0, 0.0
	for _, l := range m.Latents {
		k := declaredStates(l)
		if joint *= k; k > graph.MaxStates || joint > graph.MaxJoint {
			return 0, 0
		} else if l.Kind != "chain" {
			continue
		}
		transitions += int64(k * k)
		if written := l.Get("transition"); written != nil {
			array, _ := written.Value.(specs.Array)
			possible := floats.Count(func(p float64) bool { return p != 0 }, array.Values)
			moves += k * float64(possible) / float64(max(len(array.Values), 1))
		} else if l.Get("topology") == nil {
			moves += k
		}
	}
	return transitions, int64(min(joint*moves, graph.MaxEdges))
}

func declaredStates(l *specs.Latent) float64 {
	if states := l.Get("states"); states != nil {
		switch value := states.Value.(type) {
		case []string:
			return float64(max(len(value), 1))
		case specs.Array:
			if len(value.Shape) == 0 {
				return max(value.Values[0], 1)
			}
			return float64(max(len(value.Values), 1))
		}
	}
	return 1
}

// budget shares memory among the fits to one table, so that they wait for each other if they must.
type budget struct {
	once sync.Once
	room int64
	free *semaphore.Weighted
}

// reserve waits until the fit has the memory that it needs, on fewer threads if that helps.
func (p *Problem) reserve(ctx context.Context) (release func(), err error) {
	env, b := p.Model.Spec.Environment, p.budget
	if env.Memory <= 0 {
		return func() {}, nil
	}
	b.once.Do(func() {
		b.room = env.room(HeapShare(env.Memory) / 2)
		b.free = semaphore.NewWeighted(b.room)
	})
	need := func(threads int) int64 {
		p.Threads = threads
		return p.Memory()
	}
	bytes := need(threadsWithin(b.room, p.Threads, need))
	if err := env.refusal(bytes, b.room, "the fit", "use fewer states or --restarts 1"); err != nil {
		return nil, err
	}
	return func() { b.free.Release(bytes) }, b.free.Acquire(ctx, bytes)
}
