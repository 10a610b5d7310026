package inference

import (
	"math"
	"slices"

	"github.com/hmmrun/hmmrun/internal/kernel"
)

// backward runs from behindIn to behindOut, over the tiles that forward kept.
// Unless t is nil, it answers the pass's query.
func (s *sweep) backward(t *tally) error {
	if s.mode == best {
		s.backtrack(t)
		return nil
	}
	s.posterior.Resize(s.States, (s.tileSteps+1)*s.lanes)
	s.back = grow(s.back, len(s.Stages))
	s.behindOut.Fill(0) // padding has no weight
	for i := range slices.Backward(s.tiles) {
		tile := &s.tiles[i]
		for stage := range s.back {
			s.back[stage].Resize(s.Stages[stage].To, tile.steps*s.lanes)
		}
		if 8*(s.States+s.Classes)*s.lanes*s.steps > nearMemory {
			warm(tile.likelihood)
			warm(tile.filtered)
		}
		s.likelihood = s.byState(tile.likelihood)
		s.slot(&s.posterior, tile.steps).CopyFrom(s.behindOut)
		for step := s.scanBackward(tile, tile.steps-1); step >= 0; step = s.scanBackward(tile, step-1) {
			s.stepBackward(tile, step, t)
		}
		s.behindOut.CopyFrom(s.slot(&s.posterior, 0))
		if t == nil {
			continue
		}
		if err := s.answer(tile, t); err != nil {
			return err
		}
	}
	for lane, piece := range s.pieces {
		if s.mode == scaled && s.pass.isCut(piece.From) && piece.Len() > 0 {
			s.vouch(lane, dotLanes(s.aheadIn, s.behindOut, lane))
		}
	}
	if t == nil || s.pass.Statistics == nil {
		return nil
	}
	return s.flush(t.vector)
}

// warm reads a matrix from end to end, which the processor can fetch ahead of. The recursion's own
// reads go backwards along every row at once, and would each wait for memory.
func warm(m kernel.Matrix) { kernel.Sum(m.Data[:(m.Rows-1)*m.Stride+m.Cols]) }

// scanBackward takes the quiet steps from one back, and returns the step before them.
func (s *sweep) scanBackward(t *tile, step int) int {
	n := s.quiet(t.from+step, -1, step+1)
	if from, to := (step+1-n)*s.lanes, (step+1)*s.lanes; n > 0 {
		kernel.Backward(s.posterior.ColRange(from, to+s.lanes), s.terms.stages[0].back, s.back[0].ColRange(from, to),
			t.filtered.ColRange(from+s.lanes, to+s.lanes), s.likelihood.ColRange(from, to), t.sums[from:to], s.lanes)
	}
	return step - n
}

// vouch checks the posterior mass of the paths that never rest on kernel.Floor. Forward messages
// have that floor added and backward ones do not, so any shortfall is the floor's share of the
// likelihood: a state that underflowed turned out to matter.
func (s *sweep) vouch(lane int, mass float64) {
	if !(math.Abs(mass-1) < 1e-10) {
		s.underflow[lane] = true
	}
}

func dotLanes(a, b kernel.Matrix, lane int) (sum float64) {
	for state := range a.Rows {
		sum += a.At(state, lane) * b.At(state, lane)
	}
	return sum
}

// stepBackward turns the backward message at a step into the posterior, and passes it to the step before.
func (s *sweep) stepBackward(tile *tile, step int, t *tally) {
	here, filtered := s.slot(&s.posterior, step+1), s.slot(&tile.filtered, step+1)
	events := s.eventsAt(tile.from + step)
	for _, e := range events {
		if e.kind == leave {
			s.enter(here, filtered, int(e.lane))
		}
	}
	message, sums := s.slot(&s.back[len(s.back)-1], step), tile.sums[step*s.lanes:][:s.lanes]
	if s.mode == scaled {
		kernel.Smooth(here, message, filtered, s.slot(&s.likelihood, step), sums)
	} else {
		smoothLogs(here, message, filtered, s.slot(&s.likelihood, step), sums[0])
	}
	for _, e := range slices.Backward(events) {
		if e.kind != leave {
			s.boundary(e, here, message, t)
		}
	}
	for i := len(s.back) - 1; i >= 0; i-- {
		next := s.slot(&s.posterior, step)
		if i > 0 {
			next = s.slot(&s.back[i-1], step)
		}
		switch stage := &s.terms.stages[i]; {
		case s.mode == logarithmic:
			s.propagateLogs(next, message, i, true)
		case stage.dense:
			kernel.MatMul(next, stage.back, message)
		default:
			kernel.SparseMul(next, &stage.sparseBack, message)
		}
		message = next
	}
	for _, e := range events {
		if e.kind == first { // so the row before ends a sequence, and nothing follows it
			_, unit := s.identities()
			message.ColRange(int(e.lane), int(e.lane)+1).Fill(unit)
		}
	}
}

func (s *sweep) identities() (zero, unit float64) {
	if s.mode == scaled {
		return 0, 1
	}
	return math.Inf(-1), 0
}

// enter starts a lane's backward message from behindIn, scaled so that the posterior sums to 1.
func (s *sweep) enter(here, filtered kernel.Matrix, lane int) {
	if s.mode == logarithmic {
		enterLogs(here, filtered, s.behindIn)
		return
	}
	scale := 1 / dotLanes(filtered, s.behindIn, lane)
	for state := range here.Rows {
		here.Set(state, lane, s.behindIn.At(state, lane)*scale)
	}
}

// boundary handles a sequence's first or last row.
func (s *sweep) boundary(e event, posterior, message kernel.Matrix, t *tally) {
	lane, counts := int(e.lane), s.stops
	if e.kind == last {
		s.weighStop(message, lane)
	} else {
		counts = s.starts
		zero, _ := s.identities()
		mass := 0.0
		for state, start := range s.chances.start {
			mass += start * message.At(state, lane)
			message.Set(state, lane, zero) // no move leads here
		}
		if s.mode == scaled {
			s.vouch(lane, mass)
		}
	}
	if t == nil || len(t.vector) == 0 {
		return
	}
	weight := 1.0
	if weights := s.pass.data.Weights; weights != nil {
		weight = weights[s.pieces[lane].From+int(e.step)]
	}
	for state := range posterior.Rows {
		t.vector[counts.From+state] += weight * posterior.At(state, lane)
	}
}

// answer takes what the query wants from a tile's posterior.
func (s *sweep) answer(tile *tile, t *tally) error {
	p, n := s.pass, tile.steps*s.lanes
	posterior := s.posterior.ColRange(s.lanes, s.lanes+n)
	for i := 0; p.watchBrim && i < len(s.Brim); i++ {
		t.brim += kernel.Sum(posterior.Row(int(s.Brim[i])))
	}
	for latent, marginals := range p.Marginals {
		own := s.marginalize(posterior, latent)
		for state := range own.Rows {
			s.scatter(marginals.Row(state), own.Row(state), tile)
		}
	}
	if p.Statistics == nil {
		return nil
	}
	weights := s.rowWeights(tile)
	if weights != nil {
		kernel.ScaleColumns(posterior, posterior, weights)
	}
	for i, source := range s.sources(tile) {
		if back := s.back[i]; s.mode == scaled {
			s.countMoves(t.vector, i, source, back, weights)
		} else {
			s.countMovesInLogs(t.vector, i, source, back, weights)
		}
	}
	return s.accumulate(t.vector, posterior, tile.from*s.lanes)
}

func (s *sweep) countMoves(vector []float64, stage int, source, back kernel.Matrix, weights []float64) {
	if weights != nil {
		kernel.ScaleColumns(back, back, weights)
	}
	sums := vector[s.stages[stage].From:]
	if s.terms.stages[stage].dense {
		kernel.AddOuter(kernel.Dense(sums, source.Rows, back.Rows), source, back)
		return
	}
	for e, edge := range s.Stages[stage].Edges {
		if edge.Weight != 0 { // nothing is learned of the constant weight
			sums[e] += kernel.Dot(source.Row(int(edge.From)), back.Row(int(edge.To)))
		}
	}
}
