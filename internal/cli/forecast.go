package cli

import (
	"context"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hmmrun/hmmrun/internal/job"
	"github.com/hmmrun/hmmrun/internal/predict"
	"github.com/hmmrun/hmmrun/internal/table"
)

type forecastOptions struct {
	predict.ForecastOptions
	inputs string
	noData bool
}

func (a *app) forecastCommand() *cobra.Command {
	var options forecastOptions
	cmd := &cobra.Command{
		Use:     "forecast SPEC --steps N",
		Short:   "Predict the states and the values after each sequence's last row, as CSV",
		Example: "  hmmrun forecast spec.fitted.hcl --steps 7 --level 0.8",
		Args:    cobra.ExactArgs(1),
		RunE:    func(cmd *cobra.Command, args []string) error { return a.forecast(cmd.Context(), args[0], options) },
	}
	a.specFlags(cmd, "the CSV")
	flags := cmd.Flags()
	flags.IntVar(&options.Steps, "steps", 1, "how many rows to look ahead")
	flags.Float64Var(&options.Level, "level", 0.95, "the probability within each interval")
	flags.StringVar(&options.inputs, "inputs", "", "read the model's inputs at each step from this `file`")
	flags.BoolVar(&options.noData, "no-data", false, "forecast a new sequence, although the spec names data")
	cmd.MarkFlagsMutuallyExclusive("data", "no-data")
	return cmd
}

func (a *app) forecast(ctx context.Context, path string, options forecastOptions) error {
	switch {
	case options.Steps < 1:
		return usage("--steps must be at least 1")
	case !(options.Level > 0 && options.Level <= 1-1e-9):
		return usage("--level must be above 0 and below 1, as in --level 0.9")
	}
	m, err := a.loadOne(path)
	if err != nil {
		return err
	}
	if options.Inputs, err = a.readInputs(ctx, m, options.inputs); err != nil {
		return err
	}
	var data *job.Data
	if m.Spec.HasData() && !options.noData {
		if data, err = a.read(ctx, m); err != nil {
			return err
		}
		defer data.Close()
	}
	options.Seed = a.seed
	prediction, err := predict.Forecast(ctx, m, data, options.ForecastOptions)
	if err != nil {
		return err
	}
	if prediction.Simulated != nil {
		a.log.Info().Msgf("the forecast of %s depends on values that are yet to come, so it is simulated, and follows --seed", strings.Join(prediction.Simulated, ", "))
	}
	return a.output(func(w io.Writer) error { return a.writePrediction(w, m, prediction) })
}

// readInputs reads the file of --inputs, if there is one, and checks --out.
func (a *app) readInputs(ctx context.Context, m *job.Model, path string) (inputs *predict.Inputs, err error) {
	if path != "" {
		if inputs, err = predict.ReadInputs(ctx, m, path); err != nil {
			return nil, err
		}
		a.inputs = append(a.inputs, inputs.Files...)
	}
	return inputs, a.checkOutput(a.out)
}

func (a *app) writePrediction(w io.Writer, m *job.Model, p *predict.Prediction) error {
	keys := newKeys(m, len(p.Sequences))
	if keys.time = "step"; p.Sequences == nil {
		keys.sequence = ""
	}
	var names []string
	for _, column := range p.Columns {
		names = append(names, column.Name)
	}
	return table.WriteRows(w, keys.header(names), len(p.Columns[0].Values), a.threads, func(dst []byte, row int) []byte {
		if keys.sequence != "" {
			dst = append(table.AppendText(dst, p.Sequences[row/p.Steps]), ',')
		}
		dst = append(strconv.AppendInt(dst, int64(row%p.Steps+1), 10), ',')
		return appendColumns(dst, p.Columns, row)
	})
}
