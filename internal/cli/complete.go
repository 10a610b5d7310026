package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hmmrun/hmmrun/specs"
)

// addCompletions tells the shell what each command's SPEC and --model can be.
func addCompletions(root *cobra.Command) {
	for _, cmd := range root.Commands() {
		if strings.Contains(cmd.Use, "SPEC") {
			cmd.ValidArgsFunction = cobra.FixedCompletions([]string{"hcl"}, cobra.ShellCompDirectiveFilterFileExt)
		}
		if cmd.Flags().Lookup("model") != nil {
			_ = cmd.RegisterFlagCompletionFunc("model", completeModels) // fails only for an absent flag
		}
	}
}

// completeModels only decodes the specs, so that no plugin is started.
func completeModels(_ *cobra.Command, paths []string, typed string) (names []string, _ cobra.ShellCompDirective) {
	for _, path := range paths {
		if spec, err := specs.Load(path, nil); err == nil {
			for _, m := range spec.Models {
				label, _, _ := strings.Cut(m.Name, "[")
				names = append(names, label, m.Name)
			}
		}
	}
	slices.Sort(names)
	unwanted := func(name string) bool { return !strings.HasPrefix(name, typed) || printable(name) != name }
	return slices.DeleteFunc(slices.Compact(names), unwanted), cobra.ShellCompDirectiveNoFileComp
}
