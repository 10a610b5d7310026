package inference

import (
	"context"
	"slices"

	"github.com/hmmrun/hmmrun/graph"
)

// mode returns the fastest arithmetic that answers the query.
func (p *pass) mode() mode {
	if p.Path != nil {
		return best
	}
	return scaled
}

// needsBackward reports whether the query, or the checks on its answer, need a backward sweep.
func (p *pass) needsBackward(mode mode) bool {
	return p.Statistics != nil || p.Marginals != nil || p.watchBrim || mode == best || mode == scaled && !p.selfChecking()
}

// isCut reports whether a row and the one before it are of one sequence.
func (p *pass) isCut(row int) bool {
	return row < p.data.Rows() && p.data.Starts[p.data.SequenceOf(row)] != row
}

// inOrder sweeps whole sequences in one lane, into an empty tally. It makes no guess,
// so it serves chains that never forget, and data too small to share among lanes.
func (w *worker) inOrder(ctx context.Context, p *pass, rows graph.Span, t *tally) error {
	length := min(max(p.keptRows(), 1<<8), 1<<15)
	w.pieces = appendEven(w.pieces[:0], rows, length)
	underflow, err := w.checkpointed(ctx, p, p.mode(), t)
	if underflow && err == nil {
		p.reset(t)
		_, err = w.checkpointed(ctx, p, logarithmic, t)
	}
	return err
}

// checkpointed goes forward through the pieces, keeping only the messages between them, and then
// backward, repeating each piece's forward sweep. It gives up at an underflow.
func (w *worker) checkpointed(ctx context.Context, p *pass, mode mode, t *tally) (underflow bool, err error) {
	s, n, backward := &w.main, len(w.pieces), p.needsBackward(mode)
	w.checkpoints.Resize(p.States, n+1) // the last column carries the backward message
	sweep := func(i int, keep bool, t *tally) error {
		s.begin(p, mode, w.pieces[i:i+1], 1)
		if i > 0 {
			copyLane(s.aheadIn, 0, w.checkpoints, i-1)
		}
		if err := s.forward(keep, t); err != nil {
			return err
		}
		copyLane(w.checkpoints, i, s.aheadOut, 0)
		return ctx.Err()
	}
	for i := range n {
		if err := sweep(i, backward && i == n-1, t); err != nil {
			return false, err
		}
		if mode == scaled && s.underflow[0] && !backward {
			return true, nil
		}
	}
	if !backward || mode != scaled && t.impossible != noRow {
		return false, nil
	}
	for i, piece := range slices.Backward(w.pieces) {
		if i < n-1 {
			if err := sweep(i, true, nil); err != nil {
				return false, err
			}
		}
		if p.isCut(piece.To) {
			copyLane(s.behindIn, 0, w.checkpoints, n)
		}
		if err := s.backward(t); err != nil || mode == scaled && s.underflow[0] {
			return true, err
		}
		copyLane(w.checkpoints, n, s.behindOut, 0)
	}
	return mode == scaled && t.impossible != noRow, nil
}
