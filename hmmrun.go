// Package hmmrun fits, scores and decodes hidden Markov models and their relatives.
//
// Load a spec, read or build its data, and call a model's methods. The same code serves the
// hmmrun command, so results are the same. All types are safe for concurrent use.
package hmmrun

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"runtime"

	"github.com/hmmrun/hmmrun/emissions"
	"github.com/hmmrun/hmmrun/internal/job"
	"github.com/hmmrun/hmmrun/plugins"
	"github.com/hmmrun/hmmrun/specs"
)

// Options adjust how a spec is loaded and run. The zero value is ready to use.
type Options struct {
	Vars       map[string]string // values of the spec's variables
	Threads    int               // all cores by default; results do not depend on it
	PluginDirs []string
	// Families are emission families of your own, which run in this process.
	Families []emissions.Family
}

// Spec is a file of models. Close it to stop any plugins that it started.
type Spec struct {
	spec     *job.Spec
	families families
}

// families are the caller's own, and then the built-in ones and plugins.
type families struct {
	own []emissions.Family
	*plugins.Registry
}

func (f families) Family(name string) (emissions.Family, error) {
	for _, family := range f.own {
		if family.Describe().Name == name {
			return family, nil
		}
	}
	return f.Registry.Family(name)
}

// Load reads and checks a spec.
func Load(path string, options Options) (*Spec, error) {
	source, err := specs.Load(path, options.Vars)
	if err != nil {
		return nil, err
	}
	return compile(source, options)
}

// Parse is Load for a spec in memory. Paths in it are relative to the working folder.
func Parse(text string, options Options) (*Spec, error) {
	source, err := specs.Parse([]byte(text), "spec.hcl", options.Vars)
	if err != nil {
		return nil, err
	}
	return compile(source, options)
}

func compile(source *specs.Spec, options Options) (s *Spec, err error) {
	s = &Spec{families: families{options.Families, plugins.NewRegistry(plugins.Options{Dirs: options.PluginDirs})}}
	threads := cmp.Or(max(options.Threads, 0), runtime.GOMAXPROCS(0))
	if s.spec, err = job.Compile(source, job.Environment{Families: s.families, Threads: threads, Stdin: os.Stdin}); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Close stops the spec's plugins.
func (s *Spec) Close() { s.families.Close() }

// Models returns the spec's models, in order.
func (s *Spec) Models() []*Model {
	var models []*Model
	for _, m := range s.spec.Models {
		models = append(models, &Model{m})
	}
	return models
}

// Model returns the model with a name such as "weather" or "hmm[3]".
func (s *Spec) Model(name string) (*Model, error) {
	models, err := s.spec.Select(name)
	if err != nil {
		return nil, err
	}
	if len(models) > 1 {
		return nil, fmt.Errorf("%q could be any of %s", name, job.Names(models))
	}
	return &Model{models[0]}, nil
}

// Read reads the files that the spec's data block names or, if any are given, those instead.
func (s *Spec) Read(ctx context.Context, paths ...string) (*Data, error) {
	spec, source := *s.spec, *s.spec.Source
	if spec.Source = &source; len(paths) > 0 {
		spec.UseFiles(paths...)
	}
	data, err := spec.Read(ctx, spec.Models)
	if err != nil {
		return nil, err
	}
	return &Data{data}, nil
}
