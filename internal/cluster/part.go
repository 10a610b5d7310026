package cluster

import (
	"cmp"
	"slices"
	"sort"

	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/inference"
	"github.com/hmmrun/hmmrun/internal/table"
)

// prepare returns the graph and the rows to search on: the very ones that a local fit would have.
// There are no rows if the search is over, or if it would take them all.
func (d *driver) prepare() (*graph.Graph, *graph.Data, error) {
	if d.searched() {
		schema, err := get[graph.Schema](d.folder, schemaFile)
		if err != nil {
			return nil, nil, err
		}
		g, err := d.compile(d.plugins, schema)
		return g, nil, err
	}
	shards, err := d.survey()
	if err != nil {
		return nil, nil, err
	}
	schema, err := d.summarize(shards)
	if err == nil {
		err = d.folder.put(schemaFile, schema)
	}
	if err != nil {
		return nil, nil, err
	}
	g, err := d.compile(d.plugins, schema)
	if err == nil {
		err = g.CheckComplete(&table.Table{Files: slices.Concat(d.Shards...).paths(), Columns: d.merge(shards)})
	}
	if err != nil {
		return nil, nil, err
	}
	whole, err := d.outline(g)
	if err != nil || inference.IsSmall(g, &whole.Data) {
		return g, nil, err
	}
	if err := d.checkSequences(shards); err != nil {
		return nil, nil, err
	}
	part, err := whole.part()
	return g, part, err
}

// scattered is the scored rows of all shards, numbered as one table would have them.
type scattered struct {
	graph.Data // with only Starts and Gaps
	driver     *driver
	graph      *graph.Graph
	offsets    []int        // each shard's first row
	landmarks  []graph.Span // of one row each
}

func (d *driver) outline(g *graph.Graph) (*scattered, error) {
	s := &scattered{Data: graph.Data{Starts: []int{0}, Gaps: make([]bool, len(g.Columns))}, driver: d, graph: g}
	d.Observations = 0
	return s, ask(d, outline{}, func(_ int, shard shape) error {
		offset := s.Rows()
		s.offsets, s.Starts = append(s.offsets, offset), appendStarts(s.Starts, shard.Starts)
		for i, gaps := range shard.Gaps {
			s.Gaps[i] = s.Gaps[i] || gaps
		}
		for _, row := range shard.Landmarks {
			s.landmarks = append(s.landmarks, graph.Span{From: offset + row, To: offset + row + 1})
		}
		d.Observations += shard.Observations
		return nil
	})
}

// appendStarts puts more sequences after those that starts describes.
func appendStarts(starts, more []int) []int {
	offset := starts[len(starts)-1]
	for _, start := range more[1:] {
		starts = append(starts, offset+start)
	}
	return starts
}

// part is inference.Part. The rare rows of the whole are those of the landmarks and the chosen rows.
func (s *scattered) part() (*graph.Data, error) {
	var err error
	var digest *graph.Data
	spans, step := inference.PartSpans(s.graph, &s.Data, s.driver.Settings.Seed, func(chosen []graph.Span) (rare []int) {
		slices.SortFunc(chosen, func(a, b graph.Span) int { return cmp.Compare(a.From, b.From) })
		if digest, err = s.fetch(1, s.landmarks, chosen); err != nil {
			return nil
		}
		for _, row := range inference.RareRows(s.graph, digest, []graph.Span{{From: len(s.landmarks), To: digest.Rows()}}) {
			rare = append(rare, s.landmarks[row].From)
		}
		return rare
	})
	if err == nil && digest == nil {
		digest, err = s.fetch(step, s.landmarks, spans)
	}
	if err == nil {
		err = s.graph.CheckFittable(digest)
	}
	if err != nil {
		return nil, err
	}
	return s.fetch(step, spans)
}

// fetch is graph.Data.Select, for one ordered list of spans after another.
func (s *scattered) fetch(step int, lists ...[]graph.Span) (*graph.Data, error) {
	var places []string
	d := &graph.Data{
		Columns: make([][]float64, len(s.Gaps)), Gaps: s.Gaps, Starts: []int{0},
		Locate: func(row int) string { return places[row] }, Evict: func() {},
	}
	for _, spans := range lists {
		q := fetch{make([][]graph.Span, len(s.offsets)), step}
		for _, span := range spans {
			shard := sort.SearchInts(s.offsets, span.From+1) - 1
			q.Spans[shard] = append(q.Spans[shard], graph.Span{From: span.From - s.offsets[shard], To: span.To - s.offsets[shard]})
		}
		err := ask(s.driver, q, func(_ int, r rows) error {
			for i, values := range r.Columns {
				d.Columns[i] = append(d.Columns[i], values...)
			}
			d.Starts, d.Weights, places = appendStarts(d.Starts, r.Starts), append(d.Weights, r.Weights...), append(places, r.Places...)
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return d, nil
}
