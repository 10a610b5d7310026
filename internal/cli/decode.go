package cli

import (
	"context"
	"io"
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/internal/job"
	"github.com/hmmrun/hmmrun/internal/kernel"
)

type decodeOptions struct {
	probabilities bool
}

func (a *app) decodeCommand() *cobra.Command {
	var options decodeOptions
	cmd := &cobra.Command{
		Use:   "decode SPEC",
		Short: "Write the most probable state of each row, as CSV",
		Args:  cobra.ExactArgs(1),
		RunE:  func(cmd *cobra.Command, args []string) error { return a.decode(cmd.Context(), args[0], options) },
	}
	a.specFlags(cmd, "the CSV")
	a.jsonFlag(cmd)
	cmd.Flags().BoolVar(&options.probabilities, "probabilities", false, "add each state's probability, given all rows")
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
	decoding, err := bound.Decode(ctx, options.probabilities)
	if err != nil {
		return err
	}
	a.clock.lap(&a.clock.Compute)
	fields := append(pathFields(m.Graph, decoding.Path), marginalFields(m.Graph, decoding.Marginals)...)
	err = a.output(func(w io.Writer) error { return newSheet(m, data).write(w, fields, a.threads) })
	if err != nil || !a.json {
		return err
	}
	d := describeModel(m.Graph)
	if decoding.Path != nil {
		d.LogProbability = &decoding.LogProbability
	}
	if decoding.Marginals != nil {
		criteria := job.NewCriteria(m.Graph, decoding.LogLikelihood, bound.Observations())
		d.Criteria = &criteria
	}
	return a.writeJSON(os.Stdout, document{Models: []modelDocument{d}, Out: a.out})
}

func pathFields(g *graph.Graph, paths [][]uint16) (fields []field) {
	for i, path := range paths {
		names := textCells(g.Latents[i].States)
		fields = append(fields, field{g.Latents[i].Name, func(dst []byte, row int) []byte { return append(dst, names[path[row]]...) }})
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
