package compare

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/internal/files"
	"github.com/hmmrun/hmmrun/internal/job"
	"github.com/hmmrun/hmmrun/specs"
)

// Comparable returns the reason, if there is one, why the models' likelihoods are of different things.
func Comparable(models []*job.Model) error {
	for _, m := range models {
		if err := comparablePair(models[0], m); err != nil {
			return fmt.Errorf("%s and %s cannot be compared: %w", models[0].Graph.Name, m.Graph.Name, err)
		}
	}
	return nil
}

func comparablePair(a, b *job.Model) error {
	if err := sameData(a.Spec.Source, b.Spec.Source); err != nil {
		return err
	}
	first, second := measures(a), measures(b)
	columns, others := slices.Sorted(maps.Keys(first)), slices.Sorted(maps.Keys(second))
	if !slices.Equal(columns, others) {
		return fmt.Errorf("one scores the columns %q and the other %q; observe the same columns in both, or choose with --model", columns, others)
	}
	for _, column := range columns {
		if !slices.Equal(first[column], second[column]) {
			return fmt.Errorf("one gives the column %q %s and the other %s, which are not on one scale; use families of one kind",
				column, strings.Join(first[column], " and "), strings.Join(second[column], " and "))
		}
	}
	if stops(a.Graph) != stops(b.Graph) {
		return errors.New("only one has terminal, so only that one scores the lengths of the sequences")
	}
	return nil
}

// measures says what kind of number a model gives each column that it scores.
func measures(m *job.Model) map[string][]string {
	kinds := map[string][]string{}
	for _, f := range m.Graph.Factors {
		for _, index := range f.Columns[:f.Observed] {
			column, kind := m.Graph.Columns[index], "a density"
			if f.Layout.Discrete || column.Symbols != nil {
				kind = "a probability"
			}
			if f.Layout.Discrete && f.Observed > 1 {
				if family, err := m.Spec.Families.Family(f.Family); err == nil && family.Describe().Symbolic {
					kind = "a probability given the row's total"
				}
			}
			kinds[column.Name] = append(kinds[column.Name], kind)
		}
	}
	return kinds
}

func stops(g *graph.Graph) bool {
	return slices.ContainsFunc(g.Latents, func(l *graph.Latent) bool { return l.Terminal != nil })
}

func sameData(a, b *specs.Spec) error {
	var first, second specs.Data
	if a.Data != nil {
		first = *a.Data
	}
	if b.Data != nil {
		second = *b.Data
	}
	if !slices.EqualFunc(first.Paths, second.Paths, samePath) {
		return fmt.Errorf("%s reads %q and %s reads %q; give them the same data, or pass --data", a.Path, first.Paths, b.Path, second.Paths)
	}
	for _, setting := range []struct {
		name    string
		differs bool
	}{
		{"sequence", first.Sequence != second.Sequence}, {"time", first.Time != second.Time},
		{"time_format", first.TimeFormat != second.TimeFormat}, {"step", first.Step != second.Step},
		{"weight", first.Weight != second.Weight}, {"encoding", first.Encoding != second.Encoding},
		{"decimal", first.Decimal != second.Decimal}, {"missing", !slices.Equal(first.Missing, second.Missing)},
	} {
		if setting.differs {
			return fmt.Errorf("the data blocks of %s and %s differ in %s; make them the same", a.Path, b.Path, setting.name)
		}
	}
	return nil
}

// samePath also knows two spellings of one glob.
func samePath(a, b string) bool {
	return a == b || files.Same(a, b) || filepath.Base(a) == filepath.Base(b) && files.Same(filepath.Dir(a), filepath.Dir(b))
}

// sameCells refuses problems that would leave different cells out, as different lags do after a gap.
func sameCells(problems []*job.Problem) error {
	first := scoredCells(problems[0])
	for _, p := range problems[1:] {
		cells := scoredCells(p)
		for _, column := range slices.Sorted(maps.Keys(first)) {
			if cells[column] != first[column] {
				return fmt.Errorf("%s and %s cannot be compared: one scores %d cells of the column %q and the other %d, "+
					"because a row is not scored when a cell that it depends on, such as a lag, is missing; fill the gaps, or use the same lags",
					problems[0].Graph.Name, p.Graph.Name, first[column], column, cells[column])
			}
		}
	}
	return nil
}

func scoredCells(p *job.Problem) map[string]int {
	counts := map[string]int{}
	for _, f := range p.Graph.Factors {
		for _, column := range f.Columns[:f.Observed] {
			count := p.Data.Rows()
			if p.Data.HasGaps(f) {
				count = completeRows(p.Data, append([]int{column}, f.Columns[f.Observed:]...))
			}
			counts[p.Graph.Columns[column].Name] += count
		}
	}
	return counts
}

func completeRows(d *graph.Data, columns []int) (count int) {
	for row := range d.Rows() {
		if !slices.ContainsFunc(columns, func(column int) bool { return math.IsNaN(d.Columns[column][row]) }) {
			count++
		}
		if row%(1<<16) == 0 {
			d.Evict()
		}
	}
	return count
}
