package checkpoint

import (
	"bytes"
	"context"
	"math"
	"slices"

	"github.com/hmmrun/hmmrun/internal/job"
	"github.com/hmmrun/hmmrun/specs"
)

// supersedes reports whether the file at path holds nothing that models would not make good.
func (s *Saver) supersedes(models []*job.Model, path string) bool {
	env := s.Spec.Environment
	env.Reject = nil
	older, err := job.Load(path, nil, env)
	if err != nil {
		return false
	}
	for _, old := range older.Models {
		i := slices.IndexFunc(models, func(m *job.Model) bool { return m.Declared.Name == old.Declared.Name })
		if kept := s.Merge && path == s.Out; i < 0 && !kept || i >= 0 && !s.improves(models[i], old) {
			return false
		}
	}
	return true
}

// improves reports whether m is the same model as old, fitted to the same data, and no worse.
func (s *Saver) improves(m, old *job.Model) bool {
	now, then := m.Declared.Result, old.Declared.Result
	switch {
	case then == nil:
		return slices.ContainsFunc(s.Spec.Source.Models, func(declared *specs.Model) bool { return sameSource(declared, old.Declared) })
	case now == nil || s.Data == nil || now.LogLikelihood < then.LogLikelihood:
		return false
	case then.Converged && !now.Converged: // a run can be higher only because a state is collapsing
		return false
	case !sameSource(form(m), form(old)):
		return false
	}
	bound, err := old.Bind(s.Data)
	if err != nil {
		return false
	}
	score, err := bound.Score(context.Background())
	return err == nil && math.Abs(score-then.LogLikelihood) <= 1e-9*math.Abs(score)
}

// form returns a fitted model's declaration with its free parameters set to zero.
func form(m *job.Model) *specs.Model {
	held := make([]float64, len(m.Graph.Values))
	for i, value := range m.Graph.Values {
		if m.Graph.Held[i] {
			held[i] = value
		}
	}
	return m.Graph.Export(held)
}

func sameSource(a, b *specs.Model) bool {
	first, _, errFirst := (&specs.Spec{Models: []*specs.Model{a}}).Source(".")
	second, _, errSecond := (&specs.Spec{Models: []*specs.Model{b}}).Source(".")
	return errFirst == nil && errSecond == nil && bytes.Equal(first, second)
}
