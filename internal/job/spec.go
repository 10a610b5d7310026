// Package job joins a spec, its data and its emission families, for the command line and the Go API alike.
package job

import (
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/inference"
	"github.com/hmmrun/hmmrun/specs"
)

// Environment is what a job runs in.
type Environment struct {
	Families graph.Families
	Threads  int
	Stdin    io.Reader
	// Memory, if positive, is the bytes that the whole process may use. A job that needs more is refused.
	Memory int64
	// MemoryLimit, if positive, is the bytes that a table may keep in memory.
	MemoryLimit int64
	// Fitting says that the models will be fitted, so that one too large for that is refused at once.
	Fitting bool
	// Reject, if set, is told of each model that does not compile, which is then left out.
	Reject func(*specs.Model, error)
}

// Spec is a spec whose models have been checked as far as they can be with no data.
type Spec struct {
	Environment
	Source *specs.Spec
	Models []*Model
}

// Model is one model of a spec.
type Model struct {
	Spec     *Spec
	Declared *specs.Model
	Graph    *graph.Graph
	// Ready returns the model at its written parameters, or an error if it must be fitted first.
	Ready func() (*inference.Model, error)
}

// Load reads and checks a spec.
func Load(path string, vars map[string]string, env Environment) (*Spec, error) {
	source, err := specs.Load(path, vars)
	if err != nil {
		return nil, err
	}
	return Compile(source, env)
}

// Compile checks a spec that has been read.
func Compile(source *specs.Spec, env Environment) (*Spec, error) {
	s := &Spec{Environment: env, Source: source}
	if err := env.affordGraphs(source.Path, source.Models...); err != nil {
		return nil, err
	}
	size := 0
	for _, declared := range source.Models {
		m, err := s.compile(declared)
		if err != nil && env.Reject != nil {
			env.Reject(declared, err)
			continue
		} else if err != nil {
			return nil, err
		}
		if size += len(m.Graph.Values); size > graph.MaxParameters {
			return nil, tooManyParameters(source.Path)
		}
		if err := env.affordGraphs(source.Path); err != nil { // emissions have sizes that only compiling tells
			return nil, err
		}
		s.Models = append(s.Models, m)
	}
	return s, nil
}

func (s *Spec) compile(declared *specs.Model) (*Model, error) {
	g, err := graph.Compile(s.Source, declared, s.Families, nil)
	if err != nil {
		return nil, err
	}
	return &Model{Spec: s, Declared: declared, Graph: g, Ready: sync.OnceValues(func() (*inference.Model, error) {
		if p := g.Unwritten(); p != nil {
			return nil, fmt.Errorf("%s: the model %s is not fitted: %q has no %s. Run \"hmmrun fit %s\" and use the file that it writes, or write every parameter",
				s.Source.Path, g.Name, p.Node, p.Name, s.Source.Path)
		}
		return inference.NewModel(g, g.Values)
	})}, nil
}

// Select returns the model with that name, or all variants of the block with that label.
// An empty name selects every model.
func (s *Spec) Select(name string) ([]*Model, error) {
	var selected []*Model
	for _, m := range s.Models {
		if Selects(name, m.Graph.Name) {
			selected = append(selected, m)
		}
	}
	if selected == nil {
		return nil, fmt.Errorf("%s has no model named %q; it has %s", s.Source.Path, name, Names(s.Models))
	}
	return selected, nil
}

// Selects reports whether Select(name) takes the given model.
func Selects(name, model string) bool {
	return name == "" || model == name || strings.HasPrefix(model, name+"[")
}

// Names lists the models' names, for a message.
func Names(models []*Model) string {
	var names []string
	for _, m := range models {
		names = append(names, m.Graph.Name)
	}
	return strings.Join(names, ", ")
}

// Save writes models as a spec, with this one's data block.
func (s *Spec) Save(path string, models []*Model) error {
	saved := &specs.Spec{Path: s.Source.Path, Data: s.Source.Data}
	for _, m := range models {
		saved.Models = append(saved.Models, m.Declared)
	}
	return saved.Save(path)
}
