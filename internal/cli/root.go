// Package cli is the hmmrun command line.
//
// Results go to standard output, and progress and logs to standard error. Exit status 1 is a bad
// spec or bad data, 2 a bad command line, 130 an interruption, and 141 a closed pipe.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"syscall"

	"github.com/spf13/cobra"
)

const (
	exitFailure     = 1
	exitUsage       = 2
	exitInterrupted = 130
	exitClosedPipe  = 141
)

// usageError is a mistake in the command line.
type usageError struct{ error }

func usage(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// Main runs hmmrun with the process's arguments and returns its exit status.
func Main() int {
	a := newApp()
	root := a.root("hmmrun", "Fit and use hidden Markov models and their relatives")
	root.Example = "  hmmrun init data.csv\n  hmmrun compare data.hcl\n  hmmrun decode data.fitted.hcl --model 'hmm[3]'"
	root.AddCommand(
		a.initCommand(),
		a.compareCommand(),
		a.fitCommand(),
		a.scoreCommand(),
		a.decodeCommand(),
		a.filterCommand(),
		a.forecastCommand(),
		a.sampleCommand(),
		a.reportCommand(),
		a.graphCommand(),
		a.validateCommand(),
		a.fmtCommand(),
		pluginsCommand(a.registry),
	)
	return a.execute(root)
}

func (a *app) root(name, summary string) *cobra.Command {
	root := &cobra.Command{
		Use: name, Short: summary, SilenceUsage: true, SilenceErrors: true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return a.begin(cmd) },
	}
	flags := root.PersistentFlags()
	flags.Uint64Var(&a.seed, "seed", 1, "seed of all random choices")
	flags.IntVar(&a.threads, "threads", runtime.GOMAXPROCS(0), "threads to use; results do not depend on it")
	flags.StringVar(&a.memoryFlag, "memory", "", "stay within this `size`, such as 500MB (default: what the machine allows)")
	flags.StringArrayVar(&a.pluginDirs, "plugin-dir", nil, "look for emission plugins in this `folder` too")
	flags.BoolVar(&a.isolate, "isolate", false, "run the built-in families as a plugin too")
	flags.StringVar(&a.logFormat, "log-format", "text", "text or json")
	flags.BoolVarP(&a.verbose, "verbose", "v", false, "log details")
	root.AddCommand(versionCommand())
	return root
}

func (a *app) execute(root *cobra.Command) int {
	addCompletions(root)
	var command *cobra.Command
	interrupted, err := a.interruptibly(func(ctx context.Context) (err error) {
		command, err = root.ExecuteContextC(ctx)
		return err
	})
	a.close()
	switch {
	case err == nil:
		return 0
	case interrupted:
		if !errors.Is(err, context.Canceled) {
			a.logFailure(err)
		}
		a.log.Warn().Msg("interrupted")
		return exitInterrupted
	case errors.Is(err, syscall.EPIPE):
		return exitClosedPipe
	case !a.begun || errors.As(err, &usageError{}):
		fmt.Fprintf(os.Stderr, "Error: %v\nRun \"%s --help\" for usage.\n", err, command.CommandPath())
		return exitUsage
	}
	a.logFailure(err)
	return exitFailure
}
