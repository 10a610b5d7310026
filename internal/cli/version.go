package cli

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/hmmrun/hmmrun/internal/kernel"
	"github.com/hmmrun/hmmrun/specs"
)

// release is set by the linker, in a release's binaries.
var release string

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && release == "" {
		return info.Main.Version
	}
	return release
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version, and how this program was built",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "%s %s\n  built with  %s for %s/%s\n  kernels     %s\n  spec format %d\n",
				cmd.Root().Name(), version(), runtime.Version(), runtime.GOOS, runtime.GOARCH, kernel.Set(), specs.Format)
			return err
		},
	}
}
