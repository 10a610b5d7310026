package plugins

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/hmmrun/hmmrun/emissions"
	"github.com/hmmrun/hmmrun/plugins/internal/memory"
	"github.com/hmmrun/hmmrun/plugins/protocol"
)

const (
	// A deadline is counted in ticks, so that time in which the host itself was suspended is not.
	ticksPerTimeout = 10
	// valuesPerTick of a call's arrays earn it one more tick.
	valuesPerTick = 1 << 19
)

// process is the host's connection to one plugin. The first fault that breaks it is the answer
// to every call from then on.
type process struct {
	name     string
	builtin  bool
	timeout  time.Duration
	arena    *memory.Arena
	child    *child
	families func() ([]emissions.Family, error) // starts the program, once
	service  protocol.EmissionClient

	alive     context.Context
	end       context.CancelCauseFunc
	ending    sync.Once
	densities atomic.Uint64 // counts them, to name the next

	mu          sync.Mutex
	lanes, idle []*lane
}

// lane is a long-lived stream, which carries one call at a time.
type lane struct {
	stream         protocol.Emission_CallsClient
	ticks, allowed int // allowed is zero between calls
}

func newProcess(command []string, arena *memory.Arena, timeout time.Duration, log zerolog.Logger) *process {
	p := &process{name: strings.Join(command, " "), timeout: timeout, arena: arena}
	p.alive, p.end = context.WithCancelCause(context.Background())
	p.families = sync.OnceValues(p.launch)
	var complaint sync.Once
	p.child = &child{
		cmd:    exec.Command(command[0], command[1:]...),
		words:  &words{log: log.With().Str("plugin", p.name).Logger()},
		exited: make(chan struct{}),
		printed: func(line string) {
			complaint.Do(func() { go p.printed(line) })
		},
	}
	p.child.cmd.SysProcAttr = ownGroup()
	return p
}

// printed ends a plugin that wrote to standard output. If that was before its handshake, the
// line to show is the first.
func (p *process) printed(line string) {
	if first := p.child.greeted(); spokenVersion(first) == "" {
		line = first
	}
	_ = p.fail(printedProblem(line))
}

// exchange sends a call that refers to so many values, and waits for its reply.
func (p *process) exchange(call *protocol.Call, values int) (*protocol.Reply, error) {
	lane := p.takeLane(ticksPerTimeout + values/valuesPerTick)
	reply, err := lane.exchange(p, call)
	if err != nil {
		return nil, p.broken(err)
	}
	p.mu.Lock()
	lane.allowed = 0
	p.idle = append(p.idle, lane)
	p.mu.Unlock()
	if reply.Error != nil {
		return nil, p.decodeError(call, reply.Error)
	}
	return reply, nil
}

func (l *lane) exchange(p *process, call *protocol.Call) (reply *protocol.Reply, err error) {
	if l.stream == nil {
		if l.stream, err = p.service.Calls(p.alive); err != nil {
			return nil, err
		}
	}
	_ = l.stream.Send(call) // a failure ends the stream, and Recv says why
	return l.stream.Recv()
}

func (p *process) takeLane(allowed int) *lane {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 {
		p.idle = append(p.idle, &lane{})
		p.lanes = append(p.lanes, p.idle[0])
	}
	lane := p.idle[len(p.idle)-1]
	p.idle = p.idle[:len(p.idle)-1]
	lane.ticks, lane.allowed = 0, allowed
	return lane
}

// watch ends the plugin when a call is overdue.
func (p *process) watch() {
	tick := p.timeout / ticksPerTimeout
	for {
		select {
		case <-p.alive.Done():
			return
		case <-time.After(tick):
		}
		if waited := p.overdue(); waited > 0 {
			_ = p.fail(hungProblem(time.Duration(waited) * tick))
		}
	}
}

// overdue counts a tick, and returns the allowance of a call that has used it up, or zero.
func (p *process) overdue() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, lane := range p.lanes {
		if lane.ticks++; lane.allowed > 0 && lane.ticks > lane.allowed {
			return lane.allowed
		}
	}
	return 0
}

func hungProblem(waited time.Duration) string {
	return fmt.Sprintf("did not answer within %v; if it is only slow, set %s to allow longer", waited, timeoutVariable)
}

// broken explains a failed connection.
func (p *process) broken(err error) error {
	if p.alive.Err() == nil && p.child.await(2*drainTime) {
		return p.fail(fmt.Sprintf("crashed (%v)", p.child.cmd.ProcessState))
	}
	return p.fail("broke the connection: " + printable(err.Error()))
}

// fail ends the plugin, and returns the first reason that anyone gave.
func (p *process) fail(problem string) error {
	p.stop(func() error { return &Fault{p.name, problem, p.child.words.last()} })
	return context.Cause(p.alive)
}

// stop kills the process before it releases the calls in flight, so that nothing writes to their
// memory afterwards.
func (p *process) stop(cause func() error) {
	p.ending.Do(func() {
		_ = p.child.Kill(p.alive)
		p.child.await(2 * drainTime)
		p.end(cause())
	})
}

// fault reports a wrong answer. The plugin lives on, since other parameters may suit it.
func (p *process) fault(format string, args ...any) error {
	time.Sleep(10 * time.Millisecond) // its words come by another pipe than its answer
	return &Fault{p.name, fmt.Sprintf(format, args...), p.child.words.last()}
}
