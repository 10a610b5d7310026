package plugins

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/hmmrun/hmmrun/emissions"
	"github.com/hmmrun/hmmrun/plugins/internal/memory"
)

const (
	timeoutVariable = "HMMRUN_PLUGIN_TIMEOUT"
	defaultTimeout  = 30 * time.Second
)

// Options says where a Registry finds plugins, and how it runs them.
type Options struct {
	// Dirs are searched before HMMRUN_PLUGIN_PATH and the user's config folder.
	Dirs []string
	// Isolate is the command line that serves the built-in families. If empty, they run in this process.
	Isolate []string
	// Log gets what plugins print to standard error, at debug level.
	Log zerolog.Logger
	// Timeout is how long a plugin may take to start, or to answer a small call; large calls get
	// longer. Zero means HMMRUN_PLUGIN_TIMEOUT, or else 30 seconds.
	Timeout time.Duration
}

// Registry finds emission families by name, and owns the processes that serve them.
// It is safe for concurrent use.
type Registry struct {
	options Options
	arena   memory.Arena

	mu        sync.Mutex
	processes map[string]*process // by path; "" serves the built-in families
	closed    bool
}

// NewRegistry starts nothing: a plugin starts when its family is first asked for.
func NewRegistry(options Options) *Registry {
	return &Registry{options: options, processes: map[string]*process{}}
}

// Family returns the built-in family with that name, or else the plugin hmmrun-emission-NAME's.
func (r *Registry) Family(name string) (emissions.Family, error) {
	path := ""
	if builtin := named(emissions.Builtin(), name); builtin == nil {
		var err error
		if path, err = r.find(name); err != nil {
			return nil, err
		}
	} else if len(r.options.Isolate) == 0 {
		return builtin, nil
	}
	p, err := r.process(path)
	if err != nil {
		return nil, err
	}
	families, err := p.families()
	if err != nil {
		return nil, err
	}
	if family := named(families, name); family != nil {
		return family, nil
	}
	served := families[0].Describe().Name
	return nil, p.fault("serves the family %q, not %q: name the file %s", served, name, programName(served))
}

// Open starts the plugin at path, whatever its name and folder, and returns its families.
func (r *Registry) Open(path string) ([]emissions.Family, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if err := runnable(path); err != nil {
		return nil, err
	}
	p, err := r.process(path)
	if err != nil {
		return nil, err
	}
	return p.families()
}

// Close kills the plugins. Calls in flight, and later ones, return ErrClosed.
func (r *Registry) Close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
	var stopping sync.WaitGroup
	for _, p := range r.processes {
		stopping.Go(func() {
			p.stop(func() error { return ErrClosed })
			_, _ = p.families() // a launch under way now fails at once, and removes its socket
		})
	}
	stopping.Wait()
	r.arena.Close()
}

func (r *Registry) process(path string) (*process, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return nil, ErrClosed
	}
	if r.processes[path] == nil {
		timeout, err := r.timeout()
		if err != nil {
			return nil, err
		}
		command := []string{path}
		if path == "" {
			command = r.options.Isolate
		}
		r.processes[path] = newProcess(command, &r.arena, timeout, r.options.Log)
		r.processes[path].builtin = path == ""
	}
	return r.processes[path], nil
}

func (r *Registry) timeout() (time.Duration, error) {
	text := os.Getenv(timeoutVariable)
	if r.options.Timeout > 0 || text == "" {
		return cmp.Or(r.options.Timeout, defaultTimeout), nil
	}
	timeout, err := time.ParseDuration(text)
	if err != nil || timeout <= 0 {
		return 0, fmt.Errorf("%s is %q, which is not a duration such as 90s or 10m", timeoutVariable, text)
	}
	return timeout, nil
}

func named(families []emissions.Family, name string) emissions.Family {
	for _, family := range families {
		if family.Describe().Name == name {
			return family
		}
	}
	return nil
}
