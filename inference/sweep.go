package inference

import (
	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/internal/kernel"
)

// mode is the arithmetic of a sweep.
type mode int

const (
	scaled      mode = iota // chances, renormalised at each row: fast, and checked for underflow
	logarithmic             // their logarithms: exact whatever the range
	best                    // logarithms, with maxima in place of sums
)

// sweep runs the recursions over several pieces of the data side by side. Each piece has a vector
// lane, so a step is a small matrix product however few the states. A piece is any span of rows:
// it may hold many sequences, or part of one. Buffers hold piece l's row t in column t·lanes + l.
type sweep struct {
	evidence
	pass  *pass
	mode  mode
	terms *arithmetic

	pieces       []graph.Span
	lanes, steps int
	tileSteps    int
	tiles        []tile
	events       []event
	eventStarts  []int // for each step, and then the end
	unsorted     []event
	offsets      []int

	// Each matrix is [state][lane]. Forward messages are P(state | rows so far), and backward ones
	// are proportional to P(later rows | state), or hold the best path's state in row 0.
	aheadIn, aheadOut   kernel.Matrix // at the row before a piece, and at its last row
	behindIn, behindOut kernel.Matrix // at its last row, and at the row before it

	counts, scores kernel.Matrix   // each row's weight; working space for a tile's scores
	posterior      kernel.Matrix   // of one tile, after a step's worth of columns for the row before
	likelihood     kernel.Matrix   // of one tile, by state
	between        []kernel.Matrix // the forward message at the target of each stage but the last
	inputs         []kernel.Matrix // see sources
	back           []kernel.Matrix // of one tile: the backward message at the target of each stage
	states         []int           // of the best path, in each lane
	underflow      []bool          // in each lane
}

// tile is the part of a sweep that the factors score at once.
type tile struct {
	from, steps int
	likelihood  kernel.Matrix // by class; in a scaled sweep, over the row's largest
	filtered    kernel.Matrix // after a step's worth of columns for the row before
	sums        []float64     // what each row's forward message was divided by, or less
}

// event is something that happens in one lane at one step.
type event struct {
	step, lane int32
	kind       eventKind
}

type eventKind int32

const (
	first eventKind = iota // row of a sequence
	last                   // row of a sequence, where stopping has a weight
	leave                  // the last row of a piece
)

// begin takes pieces, of which there are at most lanes. Their incoming messages know nothing.
func (s *sweep) begin(p *pass, mode mode, pieces []graph.Span, lanes int) {
	s.chain, s.pass, s.mode, s.terms = p.chain, p, mode, &p.chances
	unit := 1.0
	if mode != scaled {
		s.terms, unit = p.logs(), 0
	}
	s.pieces, s.lanes, s.steps = append(s.pieces[:0], pieces...), lanes, 0
	s.pieces = append(s.pieces, make([]graph.Span, lanes-len(pieces))...)
	for _, piece := range pieces {
		s.steps = max(s.steps, piece.Len())
	}
	s.tileSteps = min(max(p.tileRows()/lanes, 1), s.steps)
	for _, m := range [...]*kernel.Matrix{&s.aheadIn, &s.aheadOut, &s.behindIn, &s.behindOut} {
		m.Resize(s.States, lanes)
		m.Fill(unit)
	}
	if mode == best {
		s.behindIn.RowRange(0, 1).Fill(anyState)
	}
	s.underflow = grow(s.underflow, lanes)
	clear(s.underflow)
	s.schedule()
}

func (s *sweep) loadRows() error {
	data := s.pass.data
	defer data.Evict()
	if data.Weights != nil {
		s.counts.Resize(1, s.steps*s.lanes)
		s.transpose(s.counts.Row(0), data.Weights)
	}
	return s.load(data, s.steps*s.lanes, s.transpose)
}

// transpose lays a column of the data out in lanes. A short piece is padded with whatever rows
// follow it, which then get no weight.
func (s *sweep) transpose(dst, column []float64) {
	if s.lanes == 1 {
		copy(dst, graph.In(column, s.pieces[0]))
		return
	}
	s.offsets = s.offsets[:0]
	for _, piece := range s.pieces {
		s.offsets = append(s.offsets, min(piece.From, len(column)-s.steps))
	}
	kernel.Gather(kernel.Dense(dst, s.steps, s.lanes), column, s.offsets)
	for lane, piece := range s.pieces {
		if s.offsets[lane] != piece.From {
			for step, value := range graph.In(column, piece) {
				dst[step*s.lanes+lane] = value
			}
		}
	}
}

// schedule lists the events by step. Within a lane and a step, they are in the order of their kinds.
func (s *sweep) schedule() {
	data, events := s.pass.data, s.unsorted[:0]
	stops := s.terms.stop != nil && !data.Unfinished
	for lane, piece := range s.pieces {
		if piece.Len() == 0 {
			continue
		}
		for i := data.SequenceOf(piece.From); data.Starts[i] < piece.To; i++ {
			if row := data.Starts[i]; row >= piece.From {
				events = append(events, event{int32(row - piece.From), int32(lane), first})
			}
			if row := data.Starts[i+1] - 1; stops && row < piece.To {
				events = append(events, event{int32(row - piece.From), int32(lane), last})
			}
		}
		events = append(events, event{int32(piece.Len() - 1), int32(lane), leave})
	}
	starts := grow(s.eventStarts, s.steps+2)
	clear(starts)
	for _, e := range events {
		starts[e.step+2]++
	}
	for step := range s.steps {
		starts[step+2] += starts[step+1]
	}
	s.events = grow(s.events, len(events))
	for _, e := range events {
		s.events[starts[e.step+1]] = e
		starts[e.step+1]++
	}
	s.unsorted, s.eventStarts = events, starts
}

func (s *sweep) eventsAt(step int) []event {
	return s.events[s.eventStarts[step]:s.eventStarts[step+1]]
}

// quiet counts the steps with no event, from one on in a direction and at most limit, if the
// kernels can scan them in one call.
func (s *sweep) quiet(step, direction, limit int) (n int) {
	if len(s.terms.stages) > 1 || !s.terms.stages[0].dense || s.mode == logarithmic {
		return 0
	}
	for ; n < limit && s.eventStarts[step] == s.eventStarts[step+1]; step += direction {
		n++
	}
	return n
}

// slot returns the columns of one step.
func (s *sweep) slot(m *kernel.Matrix, step int) kernel.Matrix {
	return kernel.Matrix{Data: m.Data[step*s.lanes:], Rows: m.Rows, Cols: s.lanes, Stride: m.Stride}
}

// sources returns a tile's forward messages at the source of each stage. Working them out again
// in cache costs less than keeping them in memory.
func (s *sweep) sources(t *tile) []kernel.Matrix {
	n := t.steps * s.lanes
	s.inputs = append(s.inputs[:0], t.filtered.ColRange(0, n))
	for i := range s.between {
		s.between[i].Resize(s.Stages[i].To, n)
		s.propagate(s.between[i], s.inputs[i], i)
		s.inputs = append(s.inputs, s.between[i])
	}
	return s.inputs
}

// span returns the steps of a tile that a lane has rows for, counted from the tile's first.
func (s *sweep) span(t *tile, lane int) int { return min(max(s.pieces[lane].Len()-t.from, 0), t.steps) }

// scatter copies a tile's values from lanes to the data's own order.
func (s *sweep) scatter(dst, src []float64, t *tile) {
	for lane, piece := range s.pieces {
		for step := range s.span(t, lane) {
			dst[piece.From+t.from+step] = src[step*s.lanes+lane]
		}
	}
}

// rowWeights returns the weights of a tile's rows, or nil.
func (s *sweep) rowWeights(t *tile) []float64 {
	if s.pass.data.Weights == nil {
		return nil
	}
	return s.counts.Row(0)[t.from*s.lanes:][:t.steps*s.lanes]
}

func (s *sweep) release() {
	s.evidence.release()
	s.pass, s.terms = nil, nil
}

// copyLane copies one column of a matrix of messages to another's.
func copyLane(dst kernel.Matrix, to int, src kernel.Matrix, from int) {
	for state := range src.Rows {
		dst.Set(state, to, src.At(state, from))
	}
}
