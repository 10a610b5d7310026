package cluster

import (
	"fmt"
	"math"
	"slices"

	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/internal/table"
)

// survey has every shard read, and again if a column holds numbers in some but text in others.
func (d *driver) survey() ([]contents, error) {
	shards := make([]contents, len(d.Shards))
	err := ask(d, survey{Names: d.Request.Sequence != ""}, func(shard int, c contents) error {
		shards[shard] = c
		return nil
	})
	if err != nil {
		return nil, err
	}
	d.Reading.Checksums = nil
	for _, c := range shards {
		d.Reading.Checksums = append(d.Reading.Checksums, c.Checksum)
	}
	agreed := true
	for i := range d.Request.Columns {
		if slices.ContainsFunc(shards, func(c contents) bool { return c.Columns[i].Kind != shards[0].Columns[i].Kind }) {
			d.Reading.Textual, agreed = append(d.Reading.Textual, i), false
		}
	}
	if !agreed {
		return d.survey()
	}
	return shards, nil
}

// summarize returns the schema that one table of all the shards would have.
func (d *driver) summarize(shards []contents) (graph.Schema, error) {
	offsets, sequences := []int{0}, 0
	for i, c := range shards {
		offsets, sequences = append(offsets, offsets[i]+c.Rows), sequences+c.Sequences
	}
	total := offsets[len(shards)]
	step := graph.SampleStep(total)
	columns := d.merge(shards)
	for _, column := range columns {
		column.Values = slices.Repeat([]float64{math.NaN()}, (total+step-1)/step)
	}
	err := ask(d, sample{offsets, step}, func(shard int, firsts [][]float64) error {
		for i, column := range columns {
			windows := column.Values[offsets[shard]/step:]
			for j, first := range firsts[i] {
				if math.IsNaN(windows[j]) { // a window may begin in an earlier shard
					windows[j] = first
				}
			}
		}
		return nil
	})
	schema := graph.Summarize(table.New(columns, nil), d.Request.Columns)
	for key, summary := range schema {
		summary.Sequences = sequences
		schema[key] = summary
	}
	return schema, err
}

// merge returns the columns of all the shards together, with no values.
func (d *driver) merge(shards []contents) (columns []*table.Column) {
	for i, want := range d.Request.Columns {
		columns = append(columns, &table.Column{
			Name: want.Name, Kind: shards[0].Columns[i].Kind, Symbols: allSymbols(shards, i),
			Absent: !slices.ContainsFunc(shards, func(c contents) bool { return !c.Columns[i].Absent }),
		})
	}
	return columns
}

func allSymbols(shards []contents, column int) (symbols []string) {
	seen := map[string]bool{}
	for _, c := range shards {
		for _, symbol := range c.Columns[column].Symbols {
			if !seen[symbol] {
				symbols, seen[symbol] = append(symbols, symbol), true
			}
		}
	}
	table.SortSymbols(symbols)
	return symbols
}

// checkSequences refuses a sequence that is in two shards, which would be scored as two.
func (d *driver) checkSequences(shards []contents) error {
	homes := map[string]int{}
	for shard, c := range shards {
		for _, name := range c.Names {
			if home, seen := homes[name]; seen {
				return fmt.Errorf("the sequence %q is in %s and in %s; on a cluster, each sequence must lie within one file",
					name, d.Shards[home], d.Shards[shard])
			}
			homes[name] = shard
		}
	}
	return nil
}
