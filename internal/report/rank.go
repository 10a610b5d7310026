package report

import (
	"context"
	"fmt"
	"slices"

	"github.com/hmmrun/hmmrun/internal/compare"
	"github.com/hmmrun/hmmrun/internal/job"
	"github.com/hmmrun/hmmrun/internal/words"
)

// Unfitted reports whether any of the models lacks a parameter.
func Unfitted(models []*job.Model) bool {
	return slices.ContainsFunc(models, func(m *job.Model) bool { return m.Graph.Unwritten() != nil })
}

// Choose ranks comparable models, fitting them first if any needs it, and returns the subject
// that details the best of those that a name selects.
func Choose(ctx context.Context, models []*job.Model, name string, data *job.Data, o compare.Options) (Subject, error) {
	var candidates []*compare.Candidate
	given := 0
	for _, m := range models {
		candidates, given = append(candidates, &compare.Candidate{Name: m.Graph.Name, Model: m}), max(given, m.Graph.Conditioned)
	}
	s := Subject{Data: data, Seed: o.Seed}
	if Unfitted(models) {
		result, err := compare.Run(ctx, candidates, data, o)
		if err != nil {
			return s, err
		}
		s.Ranking = result.Ranking
	} else {
		s.Ranking = score(ctx, candidates, data, given)
	}
	if given > 0 {
		s.Remarks = append(s.Remarks, fmt.Sprintf("These scores take %s at the start of each sequence as given.", words.Count(given, "row")))
	}
	var failure error
	for _, c := range candidates {
		if c.Fitted != nil {
			c.Model = c.Fitted.Model
		}
		if c.Err != nil {
			s.Remarks = append(s.Remarks, fmt.Sprintf("%s failed: %v", c.Name, c.Err))
		}
		if c.Err != nil && job.Selects(name, c.Name) && failure == nil {
			failure = fmt.Errorf("the model %s: %w", c.Name, c.Err)
		}
	}
	best := slices.IndexFunc(s.Ranking, func(e compare.Entry) bool { return job.Selects(name, e.Name) })
	if best < 0 {
		return s, failure
	}
	s.Model = candidates[slices.IndexFunc(candidates, func(c *compare.Candidate) bool { return c.Name == s.Ranking[best].Name })].Model
	return s, ctx.Err()
}

// score ranks fitted models on the same rows, and sets the Err of one that cannot score them.
func score(ctx context.Context, candidates []*compare.Candidate, data *job.Data, given int) compare.Ranking {
	var entries []compare.Entry
	for _, c := range candidates {
		var criteria job.Criteria
		if criteria, c.Err = criteriaOf(ctx, c.Model, data, given); c.Err == nil {
			entries = append(entries, compare.NewEntry(c.Model.Graph, criteria))
		}
	}
	return compare.Rank(entries)
}

func criteriaOf(ctx context.Context, m *job.Model, data *job.Data, given int) (job.Criteria, error) {
	bound, err := m.Bind(data)
	if err == nil && given > m.Graph.Conditioned {
		bound.Data, err = m.Graph.Bind(data.Table, given)
	}
	if err != nil {
		return job.Criteria{}, err
	}
	logLikelihood, err := bound.Score(ctx)
	return job.NewCriteria(m.Graph, logLikelihood, bound.Observations()), err
}
