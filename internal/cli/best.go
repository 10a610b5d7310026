package cli

import (
	"context"
	"io"
	"math"
	"slices"
	"strconv"

	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/inference"
	"github.com/hmmrun/hmmrun/internal/job"
	"github.com/hmmrun/hmmrun/internal/table"
)

func bestPaths(ctx context.Context, bound job.Bound, n int) ([]inference.Ranked, error) {
	if bound.Graph.Engine == graph.LinearGaussian {
		return nil, usage("--best ranks paths of discrete states, and a linear latent has none; without it, decode writes the most probable values")
	}
	return bound.BestPaths(ctx, bound.Data, n)
}

// writeRanked writes the rows once for each rank, less those of sequences that have too few paths.
// The other fields are the same at every rank.
func (s *sheet) writeRanked(w io.Writer, bound job.Bound, ranked []inference.Ranked, others []field, threads int) error {
	rows := make([]int, s.len())
	for i := range rows {
		rows[i] = i
	}
	for rank, paths := range ranked {
		number := strconv.Itoa(rank + 1)
		scores := make([][]byte, len(paths.LogProbabilities))
		for i, score := range paths.LogProbabilities {
			scores[i] = table.AppendNumber(nil, score)
		}
		fields := slices.Concat([]field{
			{name: "rank", everyRow: true, append: func(dst []byte, _ int) []byte { return append(dst, number...) }},
			{name: "log_probability", append: func(dst []byte, row int) []byte { return append(dst, scores[bound.Data.SequenceOf(row)]...) }},
		}, pathFields(bound.Graph, paths.Path), others)
		var header []string
		if rank == 0 {
			header = distinct(s.header(fields), len(s.keys.names())+2)
		} else {
			rows = slices.DeleteFunc(rows, func(i int) bool {
				scored := s.rows.Scored(s.rows.Sequence(s.tableRow(i)))
				return scored.Len() == 0 || math.IsNaN(paths.LogProbabilities[bound.Data.SequenceOf(scored.From)])
			})
		}
		err := table.WriteRows(w, header, len(rows), threads, func(dst []byte, i int) []byte { return s.appendRow(dst, rows[i], fields) })
		if err != nil {
			return err
		}
	}
	return nil
}
