package inference

import (
	"math"

	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/internal/kernel"
)

// seams holds each piece's messages at its two ends, as [state][piece].
type seams struct {
	aheadIn, aheadOut, behindIn, behindOut kernel.Matrix
	underflow                              []bool
}

func (e *seams) keep(s *sweep, from, to int) {
	for _, pair := range [...][2]kernel.Matrix{{e.aheadIn, s.aheadIn}, {e.aheadOut, s.aheadOut}, {e.behindIn, s.behindIn}, {e.behindOut, s.behindOut}} {
		pair[0].ColRange(from, to).CopyFrom(pair[1])
	}
	copy(e.underflow[from:to], s.underflow)
}

// allClosed reports whether the seam before each of some pieces, if it has one, is closed.
func (e *seams) allClosed(p *pass, pieces []graph.Span, from, to int) bool {
	for i := from; i < to; i++ {
		if p.isCut(pieces[i].From) && !e.closed(p, i) {
			return false
		}
	}
	return true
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
