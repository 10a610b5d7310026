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

// inOrder sweeps spans of whole sequences from end to end, one in each lane, and adds them to t.
// It makes no guess, so it serves chains that never forget, and data too small to cut.
func (w *worker) inOrder(ctx context.Context, p *pass, spans []graph.Span, t *tally) error {
	own := p.newTally()
	defer tallies.Put(own)
	underflow, err := w.checkpointed(ctx, p, p.mode(), spans, own)
	switch {
	case err != nil:
		return err
	case !underflow:
		t.add(own)
		return nil
	case len(spans) == 1:
		_, err = w.checkpointed(ctx, p, logarithmic, spans, t)
		return err
	}
	for i := range spans {
		if err := w.inOrder(ctx, p, spans[i:i+1], t); err != nil {
			return err
		}
	}
	return nil
}

// checkpointed goes forward in slabs of steps, keeping only the messages between them, and then
// backward, repeating each slab's forward sweep. It gives up at an underflow.
func (w *worker) checkpointed(ctx context.Context, p *pass, mode mode, spans []graph.Span, t *tally) (underflow bool, err error) {
	s, backward, lanes, steps := &w.main, p.needsBackward(mode), 1, 0
	if len(spans) > 1 {
		lanes = ceilDiv(len(spans), 8) * 8
	}
	for _, span := range spans {
		steps = max(steps, span.Len())
	}
	length := min(max(keptRows(p.width())/lanes/4, 1<<6), 1<<15)
	n := ceilDiv(steps, length)
	w.checkpoints = grow(w.checkpoints, n+1) // the last carries the backward messages
	sweep := func(i int, keep bool, t *tally) error {
		w.pieces = w.pieces[:0]
		for _, span := range spans {
			w.pieces = append(w.pieces, graph.Span{From: min(span.From+i*length, span.To), To: min(span.From+(i+1)*length, span.To)})
		}
		if s.begin(p, mode, w.pieces, lanes); i > 0 {
			s.aheadIn.CopyFrom(w.checkpoints[i-1])
		}
		if err := s.forward(keep, t); err != nil {
			return err
		}
		w.checkpoints[i].Resize(p.States, lanes)
		w.checkpoints[i].CopyFrom(s.aheadOut)
		return ctx.Err()
	}
	failed := func() bool { return mode == scaled && slices.Contains(s.underflow, true) }
	for i := range n {
		if err := sweep(i, backward && i == n-1, t); err != nil || failed() {
			return true, err
		}
	}
	for i := n - 1; i >= 0 && backward && t.impossible == noRow; i-- {
		if i < n-1 {
			if err := sweep(i, true, nil); err != nil {
				return false, err
			}
		}
		for lane, piece := range w.pieces {
			if p.isCut(piece.To) {
				copyLane(s.behindIn, lane, w.checkpoints[n], lane)
			}
		}
		if err := s.backward(t); err != nil || failed() {
			return true, err
		}
		w.checkpoints[n].Resize(p.States, lanes)
		w.checkpoints[n].CopyFrom(s.behindOut)
	}
	return false, nil
}
