package cli

import (
	"context"
	"fmt"
	"io"
	"math"

	"github.com/spf13/cobra"

	"github.com/hmmrun/hmmrun/internal/job"
	"github.com/hmmrun/hmmrun/internal/table"
)

func (a *app) scoreCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "score SPEC", Short: "Give the log-likelihood of data under fitted models", Args: cobra.ExactArgs(1)}
	a.specFlags(cmd, "the scores")
	a.jsonFlag(cmd)
	perSequence := cmd.Flags().Bool("per-sequence", false, "write CSV with a row for each sequence and model")
	cmd.MarkFlagsMutuallyExclusive("json", "per-sequence")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		_, models, err := a.loadFitted(args[0])
		if err != nil {
			return err
		}
		data, err := a.read(cmd.Context(), models...)
		if err != nil {
			return err
		}
		defer data.Close()
		if *perSequence {
			return a.scoreSequences(cmd.Context(), models, data)
		}
		return a.score(cmd.Context(), models, data)
	}
	return cmd
}

func (a *app) score(ctx context.Context, models []*job.Model, data *job.Data) error {
	var scores []job.Criteria
	for _, m := range models {
		bound, err := m.Bind(data)
		if err != nil {
			return err
		}
		logLikelihood, err := bound.Score(ctx)
		if err != nil {
			return fmt.Errorf("scoring %s: %w", m.Graph.Name, err)
		}
		scores = append(scores, job.NewCriteria(m.Graph, logLikelihood, bound.Observations()))
	}
	a.clock.lap(&a.clock.Compute)
	var d document
	text := grid{{"model", "log-likelihood", "parameters", "observations", "AIC", "BIC"}}
	for i, s := range scores {
		name := models[i].Graph.Name
		text = append(text, []string{name, fmt.Sprintf("%.4f", s.LogLikelihood), fmt.Sprint(s.FreeParameters),
			fmt.Sprintf("%.0f", s.Observations), fmt.Sprintf("%.1f", s.AIC), fmt.Sprintf("%.1f", s.BIC)})
		if a.json {
			d.Models = append(d.Models, describeModel(models[i].Graph))
			d.Models[i].Criteria = &s
		}
	}
	return a.output(func(w io.Writer) error {
		if a.json {
			return a.writeJSON(w, d)
		}
		_, err := io.WriteString(w, text.String())
		return err
	})
}

// scoreSequences writes each sequence's score under each model. With several, it marks the
// likeliest, which classifies the sequence.
func (a *app) scoreSequences(ctx context.Context, models []*job.Model, data *job.Data) error {
	var scores [][]float64
	for _, m := range models {
		own, err := m.SequenceScores(ctx, data)
		if err != nil {
			return err
		}
		scores = append(scores, own)
	}
	header := []string{"sequence", "model", "rows", "log_likelihood"}
	if len(models) > 1 {
		header = append(header, "best")
	}
	if name := models[0].Spec.Source.Data.Sequence; name != "" {
		header[0] = name
	}
	return a.output(func(w io.Writer) error {
		return table.WriteRows(w, distinct(header, 1), len(models)*len(scores[0]), a.threads, func(dst []byte, i int) []byte {
			sequence, model, best := i/len(models), i%len(models), 0
			dst = append(table.AppendText(dst, data.Sequences[sequence]), ',')
			dst = fmt.Appendf(table.AppendText(dst, models[model].Graph.Name), ",%d,", data.Starts[sequence+1]-data.Starts[sequence])
			if dst = table.AppendNumber(dst, scores[model][sequence]); len(models) == 1 {
				return dst
			}
			for other := range models {
				if scores[other][sequence] > scores[best][sequence] {
					best = other
				}
			}
			return fmt.Appendf(dst, ",%t", model == best && !math.IsInf(scores[best][sequence], -1))
		})
	})
}
