package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/hmmrun/hmmrun/internal/job"
	"github.com/hmmrun/hmmrun/internal/uncertainty"
	"github.com/hmmrun/hmmrun/plugins"
	"github.com/hmmrun/hmmrun/specs"
)

// app is the state of one command: its common flags, and what it has opened.
type app struct {
	seed                   uint64
	threads                int
	pluginDirs, data, vars []string
	isolate, verbose, json bool
	logFormat, model, out  string
	memoryFlag             string
	saveEvery              time.Duration

	fitting bool // see job.Environment
	memory  int64
	begun   bool
	log     zerolog.Logger
	status  statusLine
	hasWork atomic.Bool // worth waiting for after an interruption
	clock   clock
	plugins *plugins.Registry
	remote  Remote                    // nil if fits run here
	inputs  []string                  // files that no output may replace
	reject  func(*specs.Model, error) // see job.Environment

	withErrors bool
	errors     map[*job.Fitted]*uncertainty.Errors
}

func newApp() *app { return &app{clock: clock{last: time.Now()}, log: zerolog.Nop()} }

// specFlags adds the flags of a command that reads a spec and its data.
func (a *app) specFlags(cmd *cobra.Command, out string) {
	flags := cmd.Flags()
	flags.StringArrayVar(&a.data, "data", nil, "read this `file` in place of the spec's; - is standard input")
	flags.StringVar(&a.model, "model", "", "use only the model with this `name`")
	flags.StringArrayVar(&a.vars, "var", nil, "set a variable, as `name=value`")
	if out != "" {
		flags.StringVarP(&a.out, "out", "o", "", "write "+out+" to this `file`")
	}
}

func (a *app) jsonFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&a.json, "json", false, "print one JSON object")
}

// begin checks the common flags and starts the log.
func (a *app) begin(cmd *cobra.Command) error {
	if err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups()); err != nil {
		return err
	}
	switch {
	case a.threads < 1 || a.threads > 4096:
		return usage("--threads must be from 1 to 4096")
	case a.logFormat == "json":
		a.log = zerolog.New(os.Stderr).With().Timestamp().Logger()
	case a.logFormat == "text":
		a.log = zerolog.New(zerolog.ConsoleWriter{Out: &a.status, NoColor: !onTerminal(), PartsExclude: []string{zerolog.TimestampFieldName}})
	default:
		return usage("--log-format must be text or json")
	}
	if !a.verbose {
		a.log = a.log.Level(zerolog.InfoLevel)
	}
	a.begun = true
	return a.limitMemory()
}

func onTerminal() bool { return term.IsTerminal(int(os.Stderr.Fd())) }

func (a *app) logFailure(err error) {
	var diagnostics *specs.Error
	switch {
	case a.logFormat == "json":
		a.log.Error().Msg(err.Error())
	case errors.As(err, &diagnostics):
		fmt.Fprintln(&a.status, strings.TrimSpace(diagnostics.Error()))
	default:
		fmt.Fprintln(&a.status, "Error:", err)
	}
}

func (a *app) registry() *plugins.Registry {
	if a.plugins == nil {
		a.plugins = a.newRegistry()
	}
	return a.plugins
}

func (a *app) newRegistry() *plugins.Registry {
	options := plugins.Options{Dirs: a.pluginDirs, Log: a.log}
	if a.isolate {
		self, _ := os.Executable() // on failure, the plugin's error says that it cannot start
		options.Isolate = []string{self, "plugins", "serve"}
	}
	return plugins.NewRegistry(options)
}

func (a *app) close() {
	if a.plugins != nil {
		a.plugins.Close()
	}
}

func (a *app) environment() job.Environment {
	return job.Environment{
		Families: a.registry(), Threads: a.threads, Stdin: os.Stdin, Reject: a.reject,
		Fitting: a.fitting, Memory: a.memory, MemoryLimit: job.TableShare(a.memory),
	}
}

// load reads a spec, and returns the models that --model selects.
func (a *app) load(path string) (*job.Spec, []*job.Model, error) {
	vars := map[string]string{}
	for _, assignment := range a.vars {
		name, value, found := strings.Cut(assignment, "=")
		if !found {
			return nil, nil, usage("--var takes name=value, not %q", assignment)
		}
		vars[name] = value
	}
	spec, err := job.Load(path, vars, a.environment())
	if err != nil {
		return nil, nil, err
	}
	a.inputs = append(append(a.inputs, path), spec.Source.Arrays...)
	if spec.HasData() { // still the user's data, even if this command reads other files
		a.inputs = append(a.inputs, spec.Source.Data.Paths...)
	}
	if a.data != nil {
		spec.UseFiles(a.data...)
		a.inputs = append(a.inputs, a.data...)
	}
	models, err := spec.Select(a.model)
	for _, m := range models {
		for _, warning := range m.Graph.Warnings {
			a.log.Warn().Msg(warning)
		}
	}
	return spec, models, err
}

// loadFitted is load for commands that need every parameter.
func (a *app) loadFitted(path string) (*job.Spec, []*job.Model, error) {
	spec, models, err := a.load(path)
	for _, m := range models {
		if _, err := m.Ready(); err != nil {
			return nil, nil, err
		}
	}
	return spec, models, err
}

// loadOne is loadFitted for commands that work on one model.
func (a *app) loadOne(path string) (*job.Model, error) {
	_, models, err := a.loadFitted(path)
	if err != nil {
		return nil, err
	}
	if len(models) > 1 {
		return nil, usage("%s has several models; choose one with --model: %s", path, job.Names(models))
	}
	return models[0], nil
}

// read reads the data that the models of one spec need, and ends the clock's reading time.
func (a *app) read(ctx context.Context, models ...*job.Model) (*job.Data, error) {
	if err := a.checkOutput(a.out); err != nil {
		return nil, err
	}
	data, err := models[0].Spec.Read(ctx, models)
	if err != nil {
		return nil, err
	}
	a.inputs = append(a.inputs, data.Files...)
	collectSooner(data)
	a.clock.lap(&a.clock.Read)
	a.log.Debug().Int("rows", data.Rows).Int("sequences", len(data.Starts)-1).Strs("files", data.Files).Msg("read the data")
	return data, a.checkOutput(a.out)
}
