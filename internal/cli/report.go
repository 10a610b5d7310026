package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hmmrun/hmmrun/internal/compare"
	"github.com/hmmrun/hmmrun/internal/files"
	"github.com/hmmrun/hmmrun/internal/job"
	"github.com/hmmrun/hmmrun/internal/report"
	"github.com/hmmrun/hmmrun/specs"
)

func (a *app) reportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "report SPEC",
		Short: "Write one HTML page that compares the models and checks the best",
		Long: "Write one self-contained HTML page, by default beside the spec. It ranks the spec's models and\n" +
			"details the best by BIC, or the one that --model names. For a spec that is not fitted, it uses\n" +
			"SPEC.fitted.hcl if that is newer than the spec and its data, and otherwise fits the models first.",
		Example: "  hmmrun report data.fitted.hcl\n  hmmrun report data.hcl --model 'hmm[3]' --out three.html",
		Args:    cobra.ExactArgs(1),
	}
	a.specFlags(cmd, "the page")
	cmd.Flags().Lookup("model").Usage = "detail the model with this `name`"
	settings := a.fitFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		flags, err := settings()
		if err != nil {
			return err
		}
		if a.out == "" {
			a.out = strings.TrimSuffix(strings.TrimSuffix(args[0], ".hcl"), ".fitted") + ".html"
		}
		return a.report(cmd.Context(), args[0], flags)
	}
	return cmd
}

func (a *app) report(ctx context.Context, path string, flags specs.Fit) error {
	spec, selected, err := a.load(path)
	if err != nil {
		return err
	}
	models, apart := spec.Models, compare.Comparable(spec.Models)
	if apart != nil {
		if models = selected; compare.Comparable(models) != nil {
			return usage("%v. To report on one model, name it with --model: %s", apart, job.Names(models))
		}
	}
	data, err := a.read(ctx, models...)
	if err != nil {
		return err
	}
	defer data.Close()
	origin := "The parameters are those of " + filepath.Base(path) + "."
	if report.Unfitted(models) {
		if saved := a.savedFits(path, models, data, flags); saved != nil {
			why := ", which is newer than the spec and its data"
			if len(saved) < len(models) {
				why += fmt.Sprintf(" and holds %d of the %d models", len(saved), len(models))
			}
			models, origin = saved, "The parameters are those of "+filepath.Base(fittedPath(path))+why+"."
			a.log.Info().Msg("using " + printable(fittedPath(path)) + why)
		} else {
			origin = "The models of " + filepath.Base(path) + " were fitted for this page."
			a.log.Info().Msgf("fitting %s first", count(len(models), "model"))
		}
	}
	subject, err := report.Choose(ctx, models, a.model, data, compare.Options{Fit: flags, Seed: a.seed, Threads: a.threads, Solve: compare.Local})
	if err != nil {
		return err
	}
	if subject.Origin = origin; apart != nil {
		subject.Remarks = append(subject.Remarks, fmt.Sprintf("The spec's other models are left out: %v.", apart))
	}
	if err := a.output(func(w io.Writer) error { return report.Write(ctx, w, subject) }); err != nil || a.out == "-" || files.IsStream(a.out) {
		return err
	}
	_, err = fmt.Printf("Wrote the report on %s to %s\n", printable(subject.Model.Graph.Name), printable(a.out))
	return err
}

// savedFits returns the models as SPEC.fitted.hcl holds them, or nil if a new fit might differ.
func (a *app) savedFits(path string, models []*job.Model, data *job.Data, flags specs.Fit) []*job.Model {
	saved, err := os.Stat(fittedPath(path))
	if err != nil || flags != (specs.Fit{}) || a.vars != nil || a.data != nil {
		return nil
	}
	source := models[0].Spec.Source
	for _, input := range slices.Concat([]string{path}, source.Arrays, data.Files) {
		if info, err := os.Stat(input); err != nil || !info.Mode().IsRegular() || !saved.ModTime().After(info.ModTime()) {
			return nil
		}
	}
	spec, err := job.Load(fittedPath(path), nil, a.environment())
	if err != nil || !spec.HasData() {
		return nil
	}
	a.inputs = append(append(a.inputs, fittedPath(path)), spec.Source.Arrays...)
	fits := slices.DeleteFunc(spec.Models, func(fit *job.Model) bool {
		return !slices.ContainsFunc(models, func(m *job.Model) bool { return m.Graph.Name == fit.Graph.Name })
	})
	if !slices.ContainsFunc(fits, func(fit *job.Model) bool { return job.Selects(a.model, fit.Graph.Name) }) {
		return nil
	}
	// Comparing them with the spec's own models checks that they are of the same data and columns.
	if report.Unfitted(fits) || compare.Comparable(slices.Concat(models, fits)) != nil {
		return nil
	}
	return fits
}
