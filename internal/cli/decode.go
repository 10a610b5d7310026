package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/inference"
	"github.com/hmmrun/hmmrun/internal/job"
	"github.com/hmmrun/hmmrun/internal/kernel"
	"github.com/hmmrun/hmmrun/internal/predict"
)

type decodeOptions struct {
	probabilities, residuals bool
	best                     int
}

func (a *app) decodeCommand() *cobra.Command {
	var options decodeOptions
	cmd := &cobra.Command{
		Use:   "decode SPEC",
		Short: "Write the most probable state of each row, as CSV",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("best") && options.best < 1 {
				return usage("--best must be at least 1")
			}
			return a.decode(cmd.Context(), args[0], options)
		},
	}
	a.specFlags(cmd, "the CSV")
	a.jsonFlag(cmd)
	cmd.Flags().BoolVar(&options.probabilities, "probabilities", false, "add each state's probability, given all rows")
	cmd.Flags().BoolVar(&options.residuals, "residuals", false, "add each number's residual, which is standard normal under a true model")
	cmd.Flags().IntVar(&options.best, "best", 0, "write the `N` most probable paths of each sequence")
	return cmd
}

func (a *app) decode(ctx context.Context, path string, options decodeOptions) error {
	if a.json && (a.out == "" || a.out == "-") {
		return usage("--json needs --out, to give the CSV somewhere else to go")
	}
	m, err := a.loadOne(path)
	if err != nil {
		return err
	}
	data, err := a.read(ctx, m)
	if err != nil {
		return err
	}
	defer data.Close()
	bound, err := m.Bind(data)
	if err != nil {
		return err
	}
	var ranked []inference.Ranked
	if options.best > 0 {
		if ranked, err = bestPaths(ctx, bound, options.best); err != nil {
			return err
		}
	}
	decoding, err := bound.Decode(ctx, options.probabilities)
	if err != nil {
		return err
	}
	fields := marginalFields(m.Graph, decoding.Marginals)
	if options.residuals {
		residuals, err := predict.Residuals(ctx, m, data, a.seed)
		if err != nil {
			return err
		} else if residuals == nil {
			return fmt.Errorf("the model %s observes only symbols, and residuals need a column of numbers", m.Graph.Name)
		}
		fields = append(fields, columnFields(residuals)...)
	}
	a.clock.lap(&a.clock.Compute)
	err = a.output(func(w io.Writer) error {
		if ranked != nil {
			return newSheet(m, data).writeRanked(w, bound, ranked, fields, a.threads)
		}
		return newSheet(m, data).write(w, append(pathFields(m.Graph, decoding.Path), fields...), a.threads)
	})
	if err != nil || !a.json {
		return err
	}
	return a.describeDecoding(bound, decoding)
}

func (a *app) describeDecoding(bound job.Bound, decoding job.Decoding) error {
	d := describeModel(bound.Graph)
	if decoding.Path != nil {
		d.LogProbability = &decoding.LogProbability
	}
	if decoding.Marginals != nil {
		criteria := job.NewCriteria(bound.Graph, decoding.LogLikelihood, bound.Observations())
		d.Criteria = &criteria
	}
	return a.writeJSON(os.Stdout, document{Models: []modelDocument{d}, Out: a.out})
}

func pathFields(g *graph.Graph, paths [][]uint16) (fields []field) {
	for i, path := range paths {
		names := textCells(g.Latents[i].States)
		fields = append(fields, field{name: g.Latents[i].Name, append: func(dst []byte, row int) []byte { return append(dst, names[path[row]]...) }})
	}
	return fields
}

// marginalFields has each state's probability or, for a linear latent, each mean and its deviation.
func marginalFields(g *graph.Graph, marginals []kernel.Matrix) (fields []field) {
	for i, own := range marginals {
		l := g.Latents[i]
		for state, name := range l.States {
			fields = append(fields, numberField(l.Name+"."+name, own.Row(state)))
		}
		for axis := 0; l.States == nil && axis < own.Rows/2; axis++ {
			name := l.Name + "." + strconv.Itoa(axis)
			fields = append(fields, numberField(name, own.Row(axis)), numberField(name+".sd", own.Row(own.Rows/2+axis)))
		}
	}
	return fields
}
