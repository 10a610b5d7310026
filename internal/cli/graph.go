package cli

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/hmmrun/hmmrun/internal/diagram"
	"github.com/hmmrun/hmmrun/internal/job"
)

func (a *app) graphCommand() *cobra.Command {
	var view, format string
	cmd := &cobra.Command{
		Use:   "graph SPEC",
		Short: "Draw a model, as DOT, SVG or PNG",
		Long: `Draw a model. It reads no data, and needs no Graphviz.

  plate     the variables of one row and their parameters, in plate notation
  unfolded  three rows in a line, with the arrows between them
  states    the states, and the chance of each move, start and stop
  plan      the factor graph that inference runs, and its stages`,
		Example: "  hmmrun graph data.fitted.hcl --view states --out states.svg",
		Args:    cobra.ExactArgs(1),
		RunE:    func(_ *cobra.Command, args []string) error { return a.draw(args[0], view, format) },
	}
	a.specFlags(cmd, "the diagram")
	_ = cmd.Flags().MarkHidden("data") // fails only for a flag that does not exist
	cmd.Flags().StringVar(&view, "view", diagram.Views[0], strings.Join(diagram.Views, ", "))
	cmd.Flags().StringVar(&format, "format", "", strings.Join(diagram.Formats, ", ")+" (default: by the extension of --out, or else dot)")
	return cmd
}

func (a *app) draw(path, view, format string) error {
	extension := strings.ToLower(strings.TrimPrefix(filepath.Ext(a.out), "."))
	if extension == "gv" {
		extension = "dot"
	}
	switch format = cmp.Or(format, extension, diagram.Formats[0]); {
	case !slices.Contains(diagram.Views, view):
		return usage("there is no view %q; --view takes %s", view, strings.Join(diagram.Views, ", "))
	case !slices.Contains(diagram.Formats, format):
		return usage("cannot draw in the format %q; --format takes %s", format, strings.Join(diagram.Formats, ", "))
	case format == "png" && (a.out == "" || a.out == "-") && term.IsTerminal(int(os.Stdout.Fd())):
		return usage("a PNG cannot be shown in the terminal; name a file with --out")
	}
	_, models, err := a.load(path)
	if err != nil {
		return err
	}
	if len(models) > 1 {
		return usage("%s has several models; choose one with --model: %s", path, job.Names(models))
	}
	return a.output(func(w io.Writer) error { return diagram.Write(w, models[0].Graph, view, format) })
}
