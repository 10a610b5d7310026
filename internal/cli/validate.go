package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/internal/job"
	"github.com/hmmrun/hmmrun/specs"
)

func (a *app) validateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "validate SPEC",
		Short: "Check a spec, and its data if it names any, without fitting",
		Args:  cobra.ExactArgs(1),
		RunE:  func(cmd *cobra.Command, args []string) error { return a.validate(cmd.Context(), args[0]) },
	}
	a.specFlags(cmd, "")
	return cmd
}

func (a *app) validate(ctx context.Context, path string) error {
	spec, models, err := a.load(path)
	if err != nil {
		return err
	}
	if !spec.HasData() {
		_, err := fmt.Printf("%s is valid: %s. It names no data.\n", path, printable(job.Names(models)))
		return err
	}
	data, err := a.read(ctx, models...)
	if err != nil {
		return err
	}
	defer data.Close()
	text := grid{{"model", "parameters", "observations", "fitted"}}
	for _, m := range models {
		g, observations, err := checkData(m, data)
		if err != nil {
			return err
		}
		text = append(text, []string{g.Name, fmt.Sprint(g.FreeParameters()), fmt.Sprintf("%.0f", observations), isFitted(m.Graph)})
	}
	_, err = fmt.Fprintf(os.Stdout, "%s is valid. Its data has %s in %s.\n%s", path, count(data.Rows, "row"), count(len(data.Starts)-1, "sequence"), text)
	return err
}

// checkData checks that a fitted model can score the data, or that another can be fitted to it.
func checkData(m *job.Model, data *job.Data) (g *graph.Graph, observations float64, err error) {
	if m.Declared.Result != nil && m.Graph.Unwritten() == nil {
		bound, err := m.Bind(data)
		if err != nil {
			return nil, 0, err
		}
		return m.Graph, bound.Observations(), nil
	}
	problem, err := m.Problem(data, specs.Fit{}, 0)
	if err != nil {
		return nil, 0, err
	}
	return problem.Graph, problem.Observations, nil
}

func isFitted(g *graph.Graph) string {
	if g.Unwritten() == nil {
		return "yes"
	}
	return "no"
}
