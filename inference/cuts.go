package inference

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/internal/kernel"
)

// cuts sweeps pieces side by side, even those of one sequence. A chain forgets, so the messages at
// a cut can be found by sweeping a margin of rows on either side of it. Each is then checked
// against what the neighbouring piece arrived at, so the result is exact. Sequences that fail,
// by never forgetting or by underflow, are swept in order.
type cuts struct {
	margin int             // rows
	hard   map[int]failure // the sequences that have failed
	age    int             // passes since both were found afresh
}

// failure is why a sequence cannot be cut.
type failure int

const (
	remembers failure = iota + 1
	underflows
)

const (
	agreement     = 1e-11 // between the two sides of a cut
	leastMargin   = 8
	typicalMargin = 64
	lifetime      = 12 // passes for which a margin is trusted to stay economical
)

func (c *cuts) run(ctx context.Context, p *pass, total *tally) error {
	if c.age%lifetime == 0 {
		*c = cuts{hard: map[int]failure{}}
	}
	c.age++
	for settled := false; !settled; {
		var err error
		p.reset(total)
		if settled, err = c.attempt(ctx, p, total); err != nil {
			return err
		}
	}
	groups := c.hardGroups(p)
	return p.each(ctx, len(groups), total, func(w *worker, i int, t *tally) error { return w.inOrder(ctx, p, groups[i], t) })
}

// hardGroups puts hard sequences of like length side by side. Those that underflow go alone,
// since they need the one lane of a logarithmic sweep.
func (c *cuts) hardGroups(p *pass) (groups [][]graph.Span) {
	var spans []graph.Span
	for _, i := range slices.Sorted(maps.Keys(c.hard)) {
		if c.hard[i] == underflows {
			groups = append(groups, []graph.Span{p.data.Sequence(i)})
		} else {
			spans = append(spans, p.data.Sequence(i))
		}
	}
	sortLongestFirst(spans)
	width := min(ceilDiv(len(spans), p.tasks()), widest)
	for len(spans) > 0 {
		n := 1
		for n < min(width, len(spans)) && 4*spans[n].Len() > spans[0].Len() {
			n++
		}
		groups, spans = append(groups, spans[:n]), spans[n:]
	}
	return groups
}

// attempt sweeps the sequences that have not failed. If it is not settled, it has widened the
// margin or marked more of them as hard.
func (c *cuts) attempt(ctx context.Context, p *pass, total *tally) (settled bool, err error) {
	easy := c.easySpans(p.data)
	if len(easy) == 0 {
		return true, nil
	}
	pieces, lanes := p.layOut(easy, cmp.Or(c.margin, typicalMargin)), p.lanes
	if c.margin == 0 && len(p.afterCuts(pieces)) > 0 {
		if c.margin, err = p.findMargin(p.afterCuts(pieces)); err != nil {
			return false, err
		}
		if c.margin > p.longestPiece() {
			c.margin = p.longestPiece()
			c.giveUpCutting(p, pieces)
			return false, nil
		}
		pieces = p.layOut(easy, c.margin)
	}
	ends := &seams{underflow: make([]bool, len(pieces))}
	for _, m := range [...]*kernel.Matrix{&ends.aheadIn, &ends.aheadOut, &ends.behindIn, &ends.behindOut} {
		m.Resize(p.States, len(pieces))
	}
	var repeats atomic.Int64
	err = p.each(ctx, ceilDiv(len(pieces), lanes), total, func(w *worker, i int, t *tally) error {
		from, to := i*lanes, min((i+1)*lanes, len(pieces))
		// Among many seams a few need more than the usual margin. Most lie within a task, which can mend them alone.
		for margin := c.margin; ; margin = p.wider(margin) {
			if err := w.sideBySide(p, pieces[from:to], lanes, margin, t); err != nil {
				return err
			}
			if ends.keep(&w.main, from, to); margin == p.longestPiece() || ends.allClosed(p, pieces, from+1, to) {
				return nil
			}
			p.reset(t)
			repeats.Add(1)
		}
	})
	if err != nil {
		return false, err
	}
	settled = c.review(p, pieces, ends)
	if settled && 8*int(repeats.Load())*lanes > len(pieces) {
		c.margin = p.wider(c.margin)
	}
	return settled, nil
}

func (p *pass) wider(margin int) int { return min(2*margin, p.longestPiece()) }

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

// review reports whether every piece holds and every seam is closed, and otherwise changes the plan.
func (c *cuts) review(p *pass, pieces []graph.Span, ends *seams) bool {
	if !ends.allClosed(p, pieces, 0, len(pieces)) {
		if c.margin == p.longestPiece() {
			c.giveUpCutting(p, pieces)
		}
		c.margin = p.wider(p.wider(c.margin))
		return false
	}
	for i, piece := range pieces {
		for sequence := p.data.SequenceOf(piece.From); ends.underflow[i] && p.data.Starts[sequence] < piece.To; sequence++ {
			c.hard[sequence] = underflows
		}
	}
	return !slices.Contains(ends.underflow, true)
}

// giveUpCutting marks every sequence that the pieces cut.
func (c *cuts) giveUpCutting(p *pass, pieces []graph.Span) {
	for _, piece := range p.afterCuts(pieces) {
		c.hard[p.data.SequenceOf(piece.From)] = remembers
	}
}

// afterCuts returns the pieces that start within a sequence.
func (p *pass) afterCuts(pieces []graph.Span) []graph.Span {
	return slices.DeleteFunc(slices.Clone(pieces), func(piece graph.Span) bool { return !p.isCut(piece.From) })
}
