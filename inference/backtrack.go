package inference

import (
	"math"
	"slices"

	"github.com/hmmrun/hmmrun/internal/kernel"
)

// anyState, as a backward message, leaves the best path free to end where it likes.
const anyState = -1

// backtrack follows the best path from behindIn to behindOut. It keeps no pointers: finding one
// row's best predecessor again costs less than storing every state's.
func (s *sweep) backtrack(t *tally) {
	s.states = grow(s.states, s.lanes)
	clear(s.states)
	for i := range slices.Backward(s.tiles) {
		tile := &s.tiles[i]
		s.offsets = grow(s.offsets, tile.steps*s.lanes)
		sources := s.sources(tile)
		for step := tile.steps - 1; step >= 0; step-- {
			s.stepBack(tile, sources, step, s.offsets[step*s.lanes:][:s.lanes])
		}
		if t != nil {
			s.record(tile, s.offsets, t)
		}
	}
	for lane, state := range s.states {
		s.behindOut.Set(0, lane, float64(state))
	}
}

// stepBack writes the path's states at a step to visited, and moves s.states to the step before.
func (s *sweep) stepBack(tile *tile, sources []kernel.Matrix, step int, visited []int) {
	events := s.eventsAt(tile.from + step)
	for _, e := range events {
		if e.kind != leave {
			continue
		}
		if s.states[e.lane] = int(s.behindIn.At(0, int(e.lane))); s.states[e.lane] == anyState {
			s.states[e.lane] = bestState(s.slot(&tile.filtered, step+1), int(e.lane))
		}
	}
	copy(visited, s.states)
	for i := len(s.terms.stages) - 1; i >= 0; i-- {
		if stage, source := &s.terms.stages[i], s.slot(&sources[i], step); stage.dense {
			kernel.Backtrack(s.states, stage.onward, source)
		} else {
			backtrackSparse(s.states, &stage.sparse, source)
		}
	}
	for _, e := range events {
		if e.kind == first {
			s.states[e.lane] = bestState(s.slot(&tile.filtered, step), int(e.lane))
		}
	}
}

func bestState(message kernel.Matrix, lane int) (best int) {
	for state := range message.Rows {
		if message.At(state, lane) > message.At(best, lane) {
			best = state
		}
	}
	return best
}

// backtrackSparse is kernel.Backtrack for a sparse matrix.
func backtrackSparse(states []int, a *kernel.Sparse, source kernel.Matrix) {
	for lane, to := range states {
		best, value := 0, math.Inf(-1)
		for e := a.Starts[to]; e < a.Starts[to+1]; e++ {
			if v := a.Values[e] + source.At(int(a.Index[e]), lane); v > value {
				best, value = int(a.Index[e]), v
			}
		}
		states[lane] = best
	}
}

// record writes a tile's part of the path.
func (s *sweep) record(tile *tile, visited []int, t *tally) {
	for lane, piece := range s.pieces {
		steps := s.span(tile, lane)
		if steps == 0 {
			continue
		}
		for latent, values := range s.Values {
			path := s.pass.Path[latent][piece.From+tile.from:][:steps]
			for step, at, lanes := 0, lane, s.lanes; step < len(path); step, at = step+1, at+lanes {
				path[step] = uint16(values[visited[at]])
			}
		}
		for step := 0; s.pass.watchBrim && step < steps; step++ {
			if _, found := slices.BinarySearch(s.Brim, int32(visited[step*s.lanes+lane])); found {
				t.brim++
			}
		}
	}
}
