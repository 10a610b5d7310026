package inference

import (
	"context"
	"errors"
)

func (e *Evaluator) runLinear(context.Context, *Model, Query) (Score, error) {
	return Score{}, errors.ErrUnsupported
}
