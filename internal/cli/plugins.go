package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/hmmrun/hmmrun/emissions"
	"github.com/hmmrun/hmmrun/plugins"
	"github.com/hmmrun/hmmrun/plugins/check"
	"github.com/hmmrun/hmmrun/plugins/scaffold"
)

func pluginsCommand(registry func() *plugins.Registry) *cobra.Command {
	command := &cobra.Command{
		Use:   "plugins",
		Short: "List, check and create emission families",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	command.AddCommand(pluginsListCommand(registry), pluginsCheckCommand(registry), pluginsNewCommand(), &cobra.Command{
		Use:    "serve",
		Short:  "Serve the built-in families, for --isolate",
		Hidden: true,
		Args:   cobra.NoArgs,
		Run:    func(*cobra.Command, []string) { plugins.Serve(emissions.Builtin()...) },
	})
	return command
}

func pluginsListCommand(registry func() *plugins.Registry) *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "list",
		Short: "List the built-in families and the installed plugins",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			entries, dirs := registry().List(), registry().Dirs()
			if asJSON {
				return json.NewEncoder(cmd.OutOrStdout()).Encode(map[string]any{"families": entries, "folders": dirs})
			}
			return writeFamilies(cmd.OutOrStdout(), entries, dirs)
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	return command
}

func writeFamilies(out io.Writer, entries []plugins.Entry, dirs []string) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "FAMILY\tVERSION\tSUMMARY")
	var notes strings.Builder
	for _, entry := range entries {
		version := cmp.Or(entry.Version, "built in")
		if entry.Problem != "" {
			version, entry.Summary = "-", "cannot be used: see below"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\n", entry.Name, version, entry.Summary)
		if entry.Path != "" {
			fmt.Fprintf(&notes, "  %s\n", entry.Path)
		}
		for line := range strings.Lines(entry.Problem) {
			fmt.Fprintf(&notes, "    %s\n", strings.TrimSuffix(line, "\n"))
		}
	}
	if notes.Len() > 0 {
		fmt.Fprintf(table, "\nPlugins:\n%s", &notes)
	}
	fmt.Fprintf(table, "\nFolders searched:\n  %s\n", strings.Join(dirs, "\n  "))
	return table.Flush()
}

func pluginsCheckCommand(registry func() *plugins.Registry) *cobra.Command {
	var attributes map[string]string
	command := &cobra.Command{
		Use:   "check PATH",
		Short: "Test a plugin's density, M-step and sampler against each other",
		Long: "Test a plugin's density, M-step and sampler against each other.\n\n" +
			"PATH is the plugin's program. The name of a built-in or installed family works too.",
		Example: "  hmmrun plugins check ./hmmrun-emission-weibull\n  hmmrun plugins check binomial --set trials=20",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (failure error) {
			families, err := familiesAt(registry(), args[0])
			if err != nil {
				return err
			}
			for _, family := range families {
				description, report := family.Describe(), check.Family(family, attributes)
				fmt.Fprintf(cmd.OutOrStdout(), "%s %s\n%v", description.Name, cmp.Or(description.Version, "(built in)"), report)
				if report.Failed() {
					failure = errors.Join(failure, fmt.Errorf("the family %q failed its check", description.Name))
				}
			}
			return failure
		},
	}
	command.Flags().StringToStringVar(&attributes, "set", nil, "give an attribute a value, as `NAME=VALUE`")
	return command
}

// familiesAt reads a bare word as a family's name, unless it is a plugin's file name.
func familiesAt(registry *plugins.Registry, target string) ([]emissions.Family, error) {
	if filepath.Base(target) != target || strings.HasPrefix(target, "hmmrun-emission-") {
		return registry.Open(target)
	}
	family, err := registry.Family(target)
	if _, absent := os.Stat(target); err != nil && absent == nil {
		err = fmt.Errorf("%w\nTo check the file of that name, write ./%s", err, target)
	}
	return []emissions.Family{family}, err
}

func pluginsNewCommand() *cobra.Command {
	var sdk string
	command := &cobra.Command{
		Use:     "new NAME",
		Short:   "Create a Go module for a new family, in the folder hmmrun-emission-NAME",
		Example: "  hmmrun plugins new gumbel",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir, err := scaffold.Write(".", args[0], sdk)
			if err != nil {
				return err
			}
			steps := []string{"cd " + dir}
			if sdk == "" {
				steps = append(steps, "go mod tidy")
			}
			steps = append(steps, "go test && go build", "hmmrun plugins check ./"+dir, "hmmrun fit spec.hcl --plugin-dir .")
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "Created %s. The family is in main.go; it works as it is:\n\n  %s\n", dir, strings.Join(steps, "\n  "))
			return err
		},
	}
	command.Flags().StringVar(&sdk, "sdk", "", "build against the hmmrun checkout in `DIR`, not a released version")
	return command
}
