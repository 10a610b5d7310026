package cli

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hmmrun/hmmrun/internal/files"
	"github.com/hmmrun/hmmrun/specs"
)

func (a *app) fmtCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "fmt SPEC...", Short: "Lay specs out in the standard way, in place", Args: cobra.MinimumNArgs(1)}
	check := cmd.Flags().Bool("check", false, "change nothing, and fail if any spec would change")
	cmd.RunE = func(_ *cobra.Command, paths []string) error {
		var untidy []string
		for _, path := range paths {
			changed, err := tidy(path, !*check)
			if err != nil {
				return err
			}
			if changed && *check {
				untidy = append(untidy, path)
			} else if changed {
				fmt.Println(path)
			}
		}
		if untidy != nil {
			return fmt.Errorf("not formatted: %s", strings.Join(untidy, ", "))
		}
		return nil
	}
	return cmd
}

func tidy(path string, write bool) (changed bool, err error) {
	source, err := os.ReadFile(path)
	if err != nil {
		return false, err
	}
	tidied, err := specs.Tidy(source, path)
	if changed = err == nil && !bytes.Equal(source, tidied); !changed || !write {
		return changed, err
	}
	return true, files.Replace(path, func(w io.Writer) error {
		_, err := w.Write(tidied)
		return err
	})
}
