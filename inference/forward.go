package inference

import (
	"github.com/hmmrun/hmmrun/internal/kernel"
)

// forward runs from aheadIn to aheadOut. It keeps what backward needs if keep is set, and adds
// the rows' scores to t unless that is nil.
func (s *sweep) forward(keep bool, t *tally) error {
	if err := s.loadRows(); err != nil {
		return err
	}
	s.between = grow(s.between, len(s.Stages)-1)
	for i := range s.between {
		s.between[i].Resize(s.Stages[i].To, s.lanes)
	}
	count := 1
	if keep {
		count = (s.steps + s.tileSteps - 1) / s.tileSteps
	}
	s.tiles = grow(s.tiles, count)
	carry := s.aheadIn
	for i, from := 0, 0; from < s.steps; i, from = i+1, from+s.tileSteps {
		tile := &s.tiles[i%count]
		s.shape(tile, from)
		s.slot(&tile.filtered, 0).CopyFrom(carry)
		if err := s.scoreTile(tile); err != nil {
			return err
		}
		for step := s.scanForward(tile, 0); step < tile.steps; step = s.scanForward(tile, step+1) {
			s.stepForward(tile, step)
		}
		if carry = s.slot(&tile.filtered, tile.steps); t != nil {
			s.addScores(tile, t)
		}
	}
	return nil
}

func (s *sweep) shape(t *tile, from int) {
	t.from, t.steps = from, min(s.tileSteps, s.steps-from)
	n := t.steps * s.lanes
	t.filtered.Resize(s.States, (s.tileSteps+1)*s.lanes) // never less, so that a reused tile keeps its last step in place
	t.sums = grow(t.sums, n)
	s.scores.Resize(2, n)
}

func (s *sweep) scoreTile(t *tile) error {
	own := &t.likelihood
	if s.mode == best { // backtracking has no use for it, so one buffer serves every tile
		own = &s.tiles[0].likelihood
	}
	own.Resize(s.Classes, t.steps*s.lanes)
	if err := s.score(*own, t.from*s.lanes); err != nil {
		return err
	}
	if s.mode == scaled {
		kernel.ExpShifted(*own, s.scores.Row(0))
	}
	s.likelihood = s.byState(*own)
	return nil
}

// scanForward takes the quiet steps from one on, and returns the step after them.
func (s *sweep) scanForward(t *tile, step int) int {
	n := s.quiet(t.from+step, 1, t.steps-step)
	if from, to := step*s.lanes, (step+n)*s.lanes; n > 0 {
		scan := kernel.Forward
		if s.mode == best {
			scan = kernel.ForwardMax
		}
		scan(t.filtered.ColRange(from, to+s.lanes), s.terms.stages[0].onward, s.likelihood.ColRange(from, to), t.sums[from:to], s.lanes)
	}
	return step + n
}

func (s *sweep) stepForward(t *tile, step int) {
	message := s.slot(&t.filtered, step)
	for i := range s.terms.stages {
		next := s.slot(&t.filtered, step+1)
		if i < len(s.between) {
			next = s.between[i]
		}
		s.propagate(next, message, i)
		message = next
	}
	events := s.eventsAt(t.from + step)
	for _, e := range events {
		switch e.kind {
		case first:
			for state, value := range s.terms.start {
				message.Set(state, int(e.lane), value)
			}
		case last:
			s.weighStop(message, int(e.lane))
		}
	}
	sums := t.sums[step*s.lanes:][:s.lanes]
	switch s.mode {
	case scaled:
		kernel.Absorb(message, s.slot(&s.likelihood, step), sums)
	case logarithmic:
		absorbLogs(message, s.slot(&s.likelihood, step), sums)
	default:
		kernel.AbsorbMax(message, s.slot(&s.likelihood, step), sums)
	}
	for _, e := range events {
		if e.kind == leave {
			copyLane(s.aheadOut, int(e.lane), message, int(e.lane))
		} else if s.mode == scaled && sums[e.lane]*s.least < clearOfFloor && !s.pass.needsBackward(scaled) {
			s.underflow[e.lane] = true
		}
	}
}

// propagate passes forward messages through one stage.
func (s *sweep) propagate(dst, src kernel.Matrix, i int) {
	switch stage := &s.terms.stages[i]; {
	case s.mode == scaled && stage.dense:
		kernel.MatMul(dst, stage.onward, src)
	case s.mode == scaled:
		kernel.SparseMul(dst, &stage.sparse, src)
	case s.mode == logarithmic:
		s.propagateLogs(dst, src, i, false)
	case stage.dense:
		kernel.MaxPlus(dst, stage.onward, src)
	default:
		kernel.SparseMaxPlus(dst, &stage.sparse, src)
	}
}

// clearOfFloor is how large a row's likelihood times the least chance of a move must be for
// kernel.Floor to vanish in rounding at the next row.
const clearOfFloor = kernel.Floor * 1e20

// selfChecking reports whether a forward sweep alone can vouch for a scaled result. Within a
// sequence a row's likelihood is at least the least chance of a move, so only its ends need a look.
func (c *chain) selfChecking() bool { return c.least*c.least >= clearOfFloor }

func (s *sweep) weighStop(message kernel.Matrix, lane int) {
	for state, stop := range s.terms.stop {
		if s.mode == scaled {
			message.Set(state, lane, message.At(state, lane)*stop)
		} else {
			message.Set(state, lane, message.At(state, lane)+stop)
		}
	}
}

func (s *sweep) addScores(tile *tile, t *tally) {
	scores := s.scores.Row(1)
	if s.mode == scaled {
		kernel.Log(scores, tile.sums)
		kernel.AddScaled(scores, 1, s.scores.Row(0))
	} else {
		copy(scores, tile.sums)
	}
	for lane := range s.lanes {
		for step := s.span(tile, lane); step < tile.steps; step++ {
			scores[step*s.lanes+lane] = 0
		}
	}
	t.addScores(scores, s.rowWeights(tile), func(j int) int {
		s.underflow[j%s.lanes] = true
		return s.pieces[j%s.lanes].From + tile.from + j/s.lanes
	})
	if s.pass.RowScores != nil {
		s.scatter(s.pass.RowScores, scores, tile)
	}
}
