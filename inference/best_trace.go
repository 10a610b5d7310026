package inference

import (
	"cmp"
	"container/heap"
	"math"
	"slices"
)

// trace writes the path that a turn stands for, and offers the turns that it passes. It reports
// whether the path is at the trellis's brim anywhere.
//
// Going back, it keeps every state that agrees with the path so far, with its best way to the end,
// since states that differ only in what no path shows must count as one.
func (r *ranker) trace(rank int, from turn) (brimmed bool) {
	l := r.level
	r.everyState()
	for i := range r.behind {
		r.behind[i].weight = r.stop(r.behind[i].state)
	}
	for row := r.rows.To - 1; ; row-- {
		kind := from.kind
		if row > from.row {
			kind = r.kindAt(from.parent, row)
		} else if row < from.row {
			kind = r.branch(rank, row, from.score)
		}
		best := r.keep(kind, row)
		for latent, values := range l.Values {
			r.ranked[rank].Path[latent][row] = uint16(values[best.state])
		}
		if row == r.rows.From {
			return best.brimmed
		}
		r.stepBack(row, best.weight)
	}
}

func (r *ranker) everyState() {
	r.behind = r.behind[:0]
	for state := range int32(r.level.States) {
		r.behind = append(r.behind, weighted{state: state})
	}
}

func (r *ranker) kindAt(rank, row int) (kind int32) {
	for i, l := range r.Graph.Latents {
		kind = kind*int32(len(l.States)) + int32(r.ranked[rank].Path[i][row])
	}
	return kind
}

// branch returns the best kind of state at a row, and offers each other kind as a turn.
func (r *ranker) branch(rank, row int, score float64) int32 {
	ahead, best := r.ahead.Row(row-r.rows.From), weighted{weight: math.Inf(-1)}
	for _, b := range r.behind {
		through := weighted{state: r.level.shown[b.state], weight: ahead[b.state] + b.weight}
		if r.merge(through); through.weight > best.weight {
			best = through
		}
	}
	for _, other := range r.merged {
		if other.state != best.state {
			r.offer(turn{score - (best.weight - other.weight), rank, row, other.state}, r.n-rank-1)
		}
	}
	r.endMerge()
	return best.state
}

// keep sets kept to the possible states of one kind, and returns the best of them.
func (r *ranker) keep(kind int32, row int) (best weighted) {
	ahead, top := r.ahead.Row(row-r.rows.From), math.Inf(-1)
	r.kept = r.kept[:0]
	for _, b := range r.behind {
		if r.level.shown[b.state] != kind || math.IsInf(ahead[b.state], -1) {
			continue
		}
		b.brimmed = b.brimmed || r.level.brim[b.state]
		if r.kept = append(r.kept, b); ahead[b.state]+b.weight > top {
			best, top = b, ahead[b.state]+b.weight
		}
	}
	return best
}

// stepBack sets behind to the states at the row before, from those kept at a row, less a shift.
func (r *ranker) stepBack(row int, shift float64) {
	l := r.level
	if len(l.Stages) == 0 {
		r.everyState()
		return
	}
	r.behind = append(r.behind[:0], r.kept...)
	for factor := range r.Graph.Factors {
		top := math.Inf(-1) // taken off first, so that a wild value's score rounds nothing away
		for _, b := range r.kept {
			top = max(top, r.score(l, factor, b.state, row))
		}
		for i, b := range r.kept {
			r.behind[i].weight += r.score(l, factor, b.state, row) - top
		}
	}
	for stage := len(l.Stages) - 1; stage >= 0; stage, shift = stage-1, 0 {
		for _, b := range r.behind {
			others, weights := l.logs().stages[stage].edges(b.state, false)
			for e, weight := range weights {
				r.merge(weighted{otherEnd(others, e), b.brimmed, b.weight - shift + weight})
			}
		}
		r.behind = append(r.behind[:0], r.merged...)
		r.endMerge()
	}
}

// merge keeps, in merged, the best of what it is given for each state.
func (r *ranker) merge(w weighted) {
	if math.IsInf(w.weight, -1) {
		return
	}
	if int(w.state) >= len(r.places) {
		r.places = grow(r.places, int(w.state)+1)
	}
	if place := r.places[w.state]; place == 0 {
		r.merged = append(r.merged, w)
		r.places[w.state] = int32(len(r.merged))
	} else if w.weight > r.merged[place-1].weight {
		r.merged[place-1] = w
	}
}

func (r *ranker) endMerge() {
	for _, w := range r.merged {
		r.places[w.state] = 0
	}
	r.merged = r.merged[:0]
}

// offer keeps a turn if it could be among the paths that are still wanted.
func (r *ranker) offer(t turn, wanted int) {
	if t.score <= r.floor || wanted == 0 {
		return
	}
	if heap.Push(&r.turns, t); len(r.turns) > 2*wanted {
		slices.SortFunc(r.turns, func(a, b turn) int { return cmp.Compare(b.score, a.score) })
		r.turns, r.floor = r.turns[:wanted], r.turns[wanted-1].score
	}
}

// turns is a heap, with the best first.
type turns []turn

func (h turns) Len() int           { return len(h) }
func (h turns) Less(i, j int) bool { return h[i].score > h[j].score }
func (h turns) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *turns) Push(t any)        { *h = append(*h, t.(turn)) }

func (h *turns) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
