package cli

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/hmmrun/hmmrun/internal/job"
	"github.com/hmmrun/hmmrun/internal/predict"
	"github.com/hmmrun/hmmrun/internal/table"
	"github.com/hmmrun/hmmrun/specs"
)

func (a *app) sampleCommand() *cobra.Command {
	var options predict.SampleOptions
	var inputs string
	cmd := &cobra.Command{
		Use:     "sample SPEC --length N",
		Short:   "Draw data from a model, with its true states, as CSV",
		Example: "  hmmrun sample spec.fitted.hcl --length 500 --sequences 20 --seed 7 --out drawn.csv",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch flags := cmd.Flags(); {
			case flags.Changed("data"):
				return usage("sample reads no data; for a model's inputs, use --inputs")
			case options.Length < 1 && (inputs == "" || flags.Changed("length")):
				return usage("--length must give the rows of each sequence, at least 1")
			case options.Sequences < 1 && flags.Changed("sequences"):
				return usage("--sequences must be at least 1")
			}
			return a.sample(cmd.Context(), args[0], inputs, options)
		},
	}
	a.specFlags(cmd, "the CSV")
	flags := cmd.Flags()
	flags.Lookup("data").Hidden = true
	flags.IntVar(&options.Length, "length", 0, "rows in each sequence, unless it ends sooner (default: as many as --inputs has)")
	flags.IntVar(&options.Sequences, "sequences", 0, "how many sequences to draw (default: 1, or as many as --inputs has)")
	flags.StringVar(&inputs, "inputs", "", "read the model's inputs at each row from this `file`")
	return cmd
}

func (a *app) sample(ctx context.Context, path, inputs string, options predict.SampleOptions) error {
	m, err := a.loadOne(path)
	if err != nil {
		return err
	}
	if options.Inputs, err = a.readInputs(ctx, m, inputs); err != nil {
		return err
	}
	options.Seed = a.seed
	sampler, err := predict.NewSampler(m, options)
	if err != nil {
		return err
	}
	sheet, err := newSampleSheet(m, sampler)
	if err != nil {
		return err
	}
	if sheet.Sequence == "" && sampler.Sequences > 1 {
		a.log.Warn().Msgf(`to fit these as separate sequences, set sequence = %q in the data block`, sheet.header[0])
	}
	if err := a.output(func(w io.Writer) error { return sheet.write(ctx, w, a.threads) }); err != nil {
		return err
	}
	if sampler.Cut > 0 {
		a.log.Warn().Msgf("%d of %d sequences were cut off before their end, which a fit would take for a stop; raise --length", sampler.Cut, sampler.Sequences)
	}
	return nil
}

// sampleSheet writes a sample the way that the spec's data block reads one.
type sampleSheet struct {
	specs.Data
	sampler *predict.Sampler
	header  []string
	symbols [][][]byte // the cells of each drawn column, or nil for numbers

	named, weighted bool
	calendar        *table.Calendar // nil with no times
}

func newSampleSheet(m *job.Model, sampler *predict.Sampler) (s *sampleSheet, err error) {
	s = &sampleSheet{sampler: sampler}
	if data := m.Spec.Source.Data; data != nil {
		s.Data = *data
	}
	var drawn []string
	for _, column := range sampler.Header(s.Sequence, s.Time, s.Weight) {
		drawn, s.symbols = append(drawn, column.Name), append(s.symbols, nil)
		if column.Kind == table.Symbols {
			s.symbols[len(drawn)-1] = textCells(column.Symbols)
		}
	}
	// The model may read one of the data block's columns itself, as an input.
	lacks := func(name string) bool { return name != "" && !slices.Contains(drawn, name) }
	if s.named = lacks(s.Sequence) || s.Sequence == "" && sampler.Sequences > 1; s.named {
		s.header = append(s.header, cmp.Or(s.Sequence, "sequence"))
	}
	if lacks(s.Time) {
		s.header = append(s.header, s.Time)
		s.calendar, err = table.NewCalendar(s.Step, s.TimeFormat, sampler.Longest())
	}
	if s.weighted = lacks(s.Weight); s.weighted {
		s.header = append(s.header, s.Weight)
	}
	s.header = distinct(append(s.header, drawn...), len(s.header))
	return s, err
}

func (s *sampleSheet) write(ctx context.Context, w io.Writer, threads int) error {
	for header := s.header; ; header = nil {
		batch, err := s.sampler.Next()
		if err = cmp.Or(err, ctx.Err()); err != nil || batch == nil {
			return err
		}
		if header != nil && s.Encoding != "" { // the mark overrides that encoding
			if _, err := io.WriteString(w, "\ufeff"); err != nil {
				return err
			}
		}
		err = table.WriteRows(w, header, len(batch.Positions), threads, func(dst []byte, row int) []byte { return s.appendRow(dst, batch, row) })
		if err != nil {
			return err
		}
	}
}

func (s *sampleSheet) appendRow(dst []byte, batch *predict.Batch, row int) []byte {
	if s.named {
		dst = append(table.AppendText(dst, s.sampler.SequenceName(batch.Sequences[row])), ',')
	}
	if s.calendar != nil && s.calendar.IsDate() {
		dst = append(table.AppendText(dst, s.calendar.At(batch.Positions[row])), ',')
	} else if s.calendar != nil {
		dst = s.endNumber(append(dst, s.calendar.At(batch.Positions[row])...), len(dst))
	}
	if s.weighted {
		dst = append(dst, "1,"...)
	}
	for i, values := range batch.Values {
		if value := values[row]; s.symbols[i] != nil && value >= 0 {
			dst = append(append(dst, s.symbols[i][int(value)]...), ',')
		} else {
			dst = s.endNumber(table.AppendNumber(dst, value), len(dst))
		}
	}
	return dst[:len(dst)-1]
}

// endNumber ends the cell that starts at from, with the data block's decimal mark.
func (s *sampleSheet) endNumber(dst []byte, from int) []byte {
	if s.Decimal == "," {
		if point := bytes.IndexByte(dst[from:], '.'); point >= 0 {
			dst[from+point] = ','
			dst = append(slices.Insert(dst, from, '"'), '"')
		}
	}
	return append(dst, ',')
}
