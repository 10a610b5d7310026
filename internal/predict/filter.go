package predict

import (
	"context"

	"github.com/hmmrun/hmmrun/internal/job"
)

// Filter returns the columns that StateNames names, for each scored row, from that row and those before it.
func Filter(ctx context.Context, m *job.Model, data *job.Data) ([]Column, error) {
	bound, err := m.Bind(data)
	if err != nil {
		return nil, err
	}
	t, err := newTracker(bound.Model)
	if err != nil {
		return nil, err
	}
	var columns []Column
	for _, name := range StateNames(m.Graph) {
		values, err := data.Alloc(bound.Data.Rows())
		if err != nil {
			return nil, err
		}
		columns = append(columns, Column{name, values})
	}
	return columns, t.sweep(ctx, bound.Data, func(k *track, row int) error {
		err := t.step(k, row)
		if err == nil {
			t.report(k, columns, row)
		}
		return err
	}, nil)
}
