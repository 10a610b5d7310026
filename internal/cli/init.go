package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hmmrun/hmmrun/internal/files"
	"github.com/hmmrun/hmmrun/internal/guess"
	"github.com/hmmrun/hmmrun/specs"
)

func (a *app) initCommand() *cobra.Command {
	var data specs.Data
	cmd := &cobra.Command{
		Use:   "init DATA",
		Short: "Write a first spec for a data file",
		Long: "Guess the time and sequence columns and a family for each other column, and write a spec of\n" +
			"mixtures and chains for \"hmmrun compare\". data.csv gives data.hcl. No file is ever replaced.",
		Example: "  hmmrun init data.csv\n  hmmrun init 'runs/*.csv' --out runs.hcl",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			data.Paths = args
			return a.initSpec(cmd.Context(), data)
		},
	}
	cmd.Flags().StringVarP(&a.out, "out", "o", "", "write the spec to this `file`; - is standard output")
	cmd.Flags().StringVar(&data.Encoding, "encoding", "", "the data's `encoding`, if it is not UTF-8")
	cmd.Flags().StringVar(&data.Decimal, "decimal", "", "the decimal `mark`, if the numbers leave it in doubt")
	return cmd
}

func (a *app) initSpec(ctx context.Context, data specs.Data) error {
	path := data.Paths[0]
	if path == "-" || files.IsStream(path) {
		return usage("init needs a file that the spec can name, and %s is a stream", path)
	}
	plan, err := guess.Inspect(ctx, data, a.threads)
	if err != nil {
		return err
	}
	if a.out == "" {
		stem := strings.TrimSuffix(plan.Files[0], ".gz")
		a.out = strings.TrimSuffix(stem, filepath.Ext(stem)) + ".hcl"
	}
	source, err := plan.Source(filepath.Dir(a.out))
	if err != nil {
		return err
	}
	if a.out == "-" {
		_, err := os.Stdout.Write(source)
		return err
	}
	if err := files.Create(a.out, source); errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s already exists, so it will not be replaced; choose another --out", a.out)
	} else if err != nil {
		return fmt.Errorf("cannot write the spec: %w", err)
	}
	_, err = fmt.Printf("%s has %s in %s.\n\n  %s\n\nWrote %s, with mixtures and chains of up to %d states. Next:\n  %s\n",
		printable(path), count(plan.Rows, "row"), count(plan.Sequences, "sequence"), strings.Join(plan.Guesses(), "\n  "),
		printable(a.out), plan.States, a.nextCommand("compare", a.out))
	return err
}
