package cli

import (
	"context"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/hmmrun/hmmrun/internal/job"
	"github.com/hmmrun/hmmrun/internal/predict"
	"github.com/hmmrun/hmmrun/internal/table"
)

func (a *app) filterCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "filter SPEC",
		Short:   "Write each state's probability from the past alone, row by row",
		Example: "  tail -n +1 -f readings.csv | hmmrun filter spec.fitted.hcl --data -",
		Args:    cobra.ExactArgs(1),
		RunE:    func(cmd *cobra.Command, args []string) error { return a.filter(cmd.Context(), args[0]) },
	}
	a.specFlags(cmd, "the CSV")
	return cmd
}

func (a *app) filter(ctx context.Context, path string) error {
	m, err := a.loadOne(path)
	if err != nil {
		return err
	}
	if !m.Spec.HasData() && !term.IsTerminal(int(os.Stdin.Fd())) {
		m.Spec.UseFiles("-")
	}
	if m.Spec.HasData() && slices.ContainsFunc(m.Spec.Source.Data.Paths, isLive) {
		return a.output(func(w io.Writer) error { return a.follow(ctx, w, m) })
	}
	data, err := a.read(ctx, m)
	if err != nil {
		return err
	}
	defer data.Close()
	columns, err := predict.Filter(ctx, m, data)
	if err != nil {
		return err
	}
	return a.output(func(w io.Writer) error { return newSheet(m, data).write(w, columnFields(columns), a.threads) })
}

// isLive reports whether a path's rows may be yet to arrive.
func isLive(path string) bool {
	info, err := os.Stat(path)
	return path == "-" || err == nil && info.Mode()&(os.ModeNamedPipe|os.ModeCharDevice) != 0
}

// follow answers rows as they arrive.
func (a *app) follow(ctx context.Context, w io.Writer, m *job.Model) error {
	keys := newKeys(m, len(m.Spec.Source.Data.Paths))
	header := keys.header(predict.StateNames(m.Graph))
	return predict.Follow(ctx, m, func(answers *predict.Answers) error {
		err := table.WriteRows(w, header, len(answers.Times), a.threads, func(dst []byte, row int) []byte {
			if keys.sequence != "" {
				dst = append(table.AppendText(dst, answers.Sequences[row]), ',')
			}
			if keys.time != "" {
				dst = append(table.AppendText(dst, answers.Times[row]), ',')
			}
			return appendColumns(dst, answers.Columns, row)
		})
		header = nil
		return err
	})
}
