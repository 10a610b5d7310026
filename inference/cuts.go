package inference

import (
	"context"
	"maps"
	"math"
	"slices"

	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/internal/kernel"
)

// cuts sweeps pieces side by side, even those of one sequence. A chain forgets, so the messages at
// a cut can be found by sweeping a margin of rows on either side of it. Each is then checked
// against what the neighbouring piece arrived at, so the result is exact. Sequences that fail,
// by never forgetting or by underflow, are swept in order.
type cuts struct {
	margin int          // rows
	hard   map[int]bool // the sequences that have failed
	age    int          // passes since both were found afresh
}

const (
	agreement   = 1e-11 // between the two sides of a cut
	leastMargin = 8
	lifetime    = 12 // passes for which a margin is trusted to stay economical
)

// seams holds each piece's messages at its two ends, as [state][piece].
type seams struct {
	aheadIn, aheadOut, behindIn, behindOut kernel.Matrix
	underflow                              []bool
}

func (c *cuts) run(ctx context.Context, p *pass, total *tally) error {
	if c.age%lifetime == 0 {
		*c = cuts{hard: map[int]bool{}}
	}
	c.age++
	for settled := false; !settled; {
		var err error
		p.reset(total)
		if settled, err = c.attempt(ctx, p, total); err != nil {
			return err
		}
	}
	hard := slices.Sorted(maps.Keys(c.hard))
	return p.each(ctx, len(hard), total, func(w *worker, i int, t *tally) error {
		return w.inOrder(ctx, p, p.data.Sequence(hard[i]), t)
	})
}

// attempt sweeps the sequences that have not failed. If it is not settled, it has widened the
// margin or marked more of them as hard.
func (c *cuts) attempt(ctx context.Context, p *pass, total *tally) (settled bool, err error) {
	easy := c.easySpans(p.data)
	if len(easy) == 0 {
		return true, nil
	}
	pieces, lanes := p.layOut(easy, c.margin), p.lanes
	if c.margin == 0 {
		if c.margin, err = p.findMargin(pieces); err != nil {
			return false, err
		}
		pieces = p.layOut(easy, c.margin)
	}
	ends := &seams{underflow: make([]bool, len(pieces))}
	for _, m := range [...]*kernel.Matrix{&ends.aheadIn, &ends.aheadOut, &ends.behindIn, &ends.behindOut} {
		m.Resize(p.States, len(pieces))
	}
	err = p.each(ctx, ceilDiv(len(pieces), lanes), total, func(w *worker, i int, t *tally) error {
		from, to := i*lanes, min((i+1)*lanes, len(pieces))
		if err := w.sideBySide(p, pieces[from:to], lanes, c.margin, t); err != nil {
			return err
		}
		ends.keep(&w.main, from, to)
		return nil
	})
	return err == nil && c.review(p, pieces, ends), err
}

func (c *cuts) easySpans(data *graph.Data) (spans []graph.Span) {
	from := 0
	for _, i := range slices.Sorted(maps.Keys(c.hard)) {
		if data.Starts[i] > from {
			spans = append(spans, graph.Span{From: from, To: data.Starts[i]})
		}
		from = data.Starts[i+1]
	}
	if from < data.Rows() {
		spans = append(spans, graph.Span{From: from, To: data.Rows()})
	}
	return spans
}

func (e *seams) keep(s *sweep, from, to int) {
	for _, pair := range [...][2]kernel.Matrix{{e.aheadIn, s.aheadIn}, {e.aheadOut, s.aheadOut}, {e.behindIn, s.behindIn}, {e.behindOut, s.behindOut}} {
		pair[0].ColRange(from, to).CopyFrom(pair[1])
	}
	copy(e.underflow[from:to], s.underflow)
}

// review reports whether every piece holds and every seam is closed, and otherwise changes the plan.
func (c *cuts) review(p *pass, pieces []graph.Span, ends *seams) bool {
	var open, failed []graph.Span
	for i, piece := range pieces {
		if p.isCut(piece.From) && !ends.closed(p, i) {
			open = append(open, graph.Span{From: piece.From, To: piece.From + 1})
		}
		if ends.underflow[i] {
			failed = append(failed, piece)
		}
	}
	if len(open) > 0 && c.margin < p.longestPiece() {
		c.margin = min(3*c.margin, p.longestPiece())
		return false
	}
	for _, rows := range append(failed, open...) {
		for i := p.data.SequenceOf(rows.From); p.data.Starts[i] < rows.To; i++ {
			c.hard[i] = true
		}
	}
	return len(failed)+len(open) == 0
}

// closed reports whether piece i and the one before it agree on the messages between them.
// Backward messages matter only as far as they move the posterior.
func (e *seams) closed(p *pass, i int) bool {
	switch mode := p.mode(); {
	case !(gap(mode, e.aheadOut, i-1, e.aheadIn, i) <= agreement):
		return false
	case mode == best:
		return e.behindIn.At(0, i-1) == e.behindOut.At(0, i)
	case !p.needsBackward(mode):
		return true
	}
	used, found, difference := dotLanes(e.aheadOut, e.behindIn, i-1), dotLanes(e.aheadIn, e.behindOut, i), 0.0
	for state := range p.States {
		difference += e.aheadIn.At(state, i) * math.Abs(e.behindIn.At(state, i-1)/used-e.behindOut.At(state, i)/found)
	}
	return difference <= agreement
}

// gap returns the largest relative difference between two forward messages.
func gap(mode mode, a kernel.Matrix, i int, b kernel.Matrix, j int) (largest float64) {
	for state := range a.Rows {
		x, y := a.At(state, i), b.At(state, j)
		switch {
		case x == y:
		case mode == scaled:
			largest = max(largest, math.Abs(x-y)/max(x, y))
		default: // logarithms, whose rounding grows with their size
			largest = max(largest, math.Abs(x-y)/(1+min(-x, -y)))
		}
	}
	return largest
}
