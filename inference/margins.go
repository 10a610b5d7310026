package inference

import (
	"math"
	"slices"

	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/internal/kernel"
)

// sideBySide sweeps pieces together, finding the messages at their cuts from margins.
func (w *worker) sideBySide(p *pass, pieces []graph.Span, lanes, margin int, t *tally) error {
	s, mode := &w.main, p.mode()
	s.begin(p, mode, pieces, lanes)
	if err := w.sweepHeads(p, s.aheadIn, pieces, margin); err != nil {
		return err
	}
	if err := s.forward(p.needsBackward(mode), t); err != nil || !p.needsBackward(mode) {
		return err
	}
	if err := w.sweepTails(p, pieces, margin); err != nil {
		return err
	}
	return s.backward(t)
}

// sweepHeads sets the forward message of each piece that starts at a cut, from the rows before it.
func (w *worker) sweepHeads(p *pass, messages kernel.Matrix, pieces []graph.Span, margin int) error {
	w.pieces = w.pieces[:0]
	for _, piece := range pieces {
		start := p.data.Starts[p.data.SequenceOf(piece.From)]
		w.pieces = append(w.pieces, graph.Span{From: max(start, piece.From-margin), To: piece.From})
	}
	if !slices.ContainsFunc(w.pieces, hasRows) {
		return nil
	}
	w.margin.begin(p, p.mode(), w.pieces, messages.Cols)
	err := w.margin.forward(false, nil)
	messages.CopyFrom(w.margin.aheadOut)
	return err
}

// sweepTails sets the backward message of each piece that ends at a cut, from the rows after it.
func (w *worker) sweepTails(p *pass, pieces []graph.Span, margin int) error {
	w.pieces = w.pieces[:0]
	for _, piece := range pieces {
		end := p.data.Sequence(p.data.SequenceOf(piece.To - 1)).To
		w.pieces = append(w.pieces, graph.Span{From: piece.To, To: min(end, piece.To+margin)})
	}
	if !slices.ContainsFunc(w.pieces, hasRows) {
		return nil
	}
	s := &w.margin
	s.begin(p, p.mode(), w.pieces, w.main.lanes)
	s.aheadIn.CopyFrom(w.main.aheadOut)
	if err := s.forward(true, nil); err != nil {
		return err
	}
	err := s.backward(nil)
	for lane, tail := range w.pieces {
		if hasRows(tail) {
			copyLane(w.main.behindIn, lane, s.behindOut, lane)
		}
	}
	return err
}

func hasRows(span graph.Span) bool { return span.Len() > 0 }

// findMargin doubles a margin, at some of the cuts, until doubling makes little difference. The
// error falls geometrically, which tells how many rows more will do. If no margin that a sweep can
// keep would do, the result is longer than that.
func (p *pass) findMargin(pieces []graph.Span) (int, error) {
	lanes := p.lanes
	if !p.Graph.Ergodic() && p.data.Rows() >= 8*p.longest { // slow to forget, and the sequences alone fill the lanes
		return 2 * p.longestPiece(), nil
	}
	var sample []graph.Span
	for i := 0; i < len(pieces); i += ceilDiv(len(pieces), lanes) {
		sample = append(sample, pieces[i])
	}
	w := workers.Get().(*worker)
	defer w.release()
	shorter, longer := kernel.NewMatrix(p.States, lanes), kernel.NewMatrix(p.States, lanes)
	for margin := leastMargin; margin <= 2*p.longestPiece(); margin *= 2 {
		if err := w.sweepHeads(p, longer, sample, margin); err != nil {
			return 0, err
		}
		largest := 0.0
		for lane := range sample {
			largest = max(largest, gap(p.mode(), shorter, lane, longer, lane))
		}
		if margin > leastMargin && largest < 1e-5 { // the error of half this margin
			rows := float64(margin/2) * max(math.Log(agreement/1000)/math.Log(largest), 1.25)
			// The worst of all the cuts lies further out than the worst of a few.
			return int(rows * (1 + math.Log(float64(len(pieces))/float64(len(sample)))/6)), nil
		}
		shorter, longer = longer, shorter
	}
	return 2 * p.longestPiece(), nil
}
