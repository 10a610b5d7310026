package graph

import (
	"fmt"
	"maps"
	"slices"
)

// builder makes the trellis of all the discrete latents together. Latents move one at a time,
// each in stages of its own, so that a product of chains costs its size times the sum of their
// states, and not its size squared.
//
// A joint state is a key with two digits for each latent: its place, and its previous state plus
// one for as long as something has yet to read that.
type builder struct {
	graph           *Graph
	movers          []mover
	until           []int // see neededUntil
	place, previous []digit
	steps           []step
}

type digit struct{ stride, radix int }

func (d digit) of(key int) int         { return key / d.stride % d.radix }
func (d digit) set(key, value int) int { return key + (value-d.of(key))*d.stride }

// step yields the keys that one stage leads to from a key.
type step func(key int, yield func(key, weight int))

var errTooLarge = fmt.Errorf("exact inference follows every combination of the latents' states, and of the ages of their stays; "+
	"this model has more than the limit of %d, or more than %d moves between them", MaxJoint, MaxEdges)

func buildTrellis(g *Graph, depth int) (*Trellis, error) {
	t := &Trellis{Depth: depth, size: g.tables, Complete: true}
	b := &builder{graph: g}
	for i, l := range g.Latents {
		m := mover{Latent: l, graph: g, depth: 1, ages: t.size}
		if l.Duration != nil {
			m.depth = depth
			t.size += len(l.States) * depth * perAge
		}
		b.movers, b.until, t.ages = append(b.movers, m), append(b.until, g.neededUntil(i)), append(t.ages, m.ages)
		t.Complete = t.Complete && m.complete() && b.until[i] < len(g.Latents)
	}
	if !b.layDigits() {
		return nil, errTooLarge
	}
	if g.Engine == DiscreteChain {
		b.laySteps()
	}
	starts := b.starts()
	levels, err := b.explore(starts)
	if err != nil {
		return nil, err
	}
	for s, step := range b.steps {
		t.Stages = append(t.Stages, connect(step, levels[s], levels[(s+1)%len(levels)]))
	}
	b.describe(t, levels[0], starts)
	return t, nil
}

// layDigits makes the first latent the most significant, and reports whether the states are few enough.
func (b *builder) layDigits() bool {
	n := len(b.movers)
	b.place, b.previous = make([]digit, n), make([]digit, n)
	stride, states := 1, 1
	for i, m := range slices.Backward(b.movers) {
		b.place[i] = digit{stride, m.places()}
		b.previous[i] = digit{stride * m.places(), 1}
		if b.until[i] > m.turn {
			b.previous[i].radix += len(m.States)
		}
		stride = product([]int{stride, m.places(), b.previous[i].radix})
		if states *= len(m.States) * m.depth; b.until[i] == n {
			states *= len(m.States)
		}
		if states > MaxJoint || stride >= 1<<60 {
			return false
		}
	}
	return true
}

func (b *builder) laySteps() {
	if slices.Contains(b.until, len(b.movers)) {
		b.steps = append(b.steps, func(key int, yield func(int, int)) { yield(b.forget(key, len(b.movers)), one) })
	}
	for turn := range b.movers {
		i := slices.IndexFunc(b.movers, func(m mover) bool { return m.turn == turn })
		for phase := range b.movers[i].phases() {
			b.steps = append(b.steps, b.step(i, phase))
		}
	}
}

func (b *builder) step(i, phase int) step {
	m := b.movers[i]
	return func(key int, yield func(int, int)) {
		place, table := b.place[i].of(key), b.joint(key, m.Given, m.turn)
		if phase == 0 && b.until[i] > m.turn {
			key = b.previous[i].set(key, m.state(place)+1)
		}
		if phase == m.phases()-1 {
			key = b.forget(key, m.turn)
		}
		key = b.place[i].set(key, 0)
		m.step(phase, place, table, func(next, weight int) { yield(key+next*b.place[i].stride, weight) })
	}
}

// forget drops the previous states that nothing reads after the given turn.
func (b *builder) forget(key, turn int) int {
	for i, until := range b.until {
		if until <= turn {
			key = b.previous[i].set(key, 0)
		}
	}
	return key
}

// joint returns the parents' states as one index, at the given turn, or -1 if one does not exist.
func (b *builder) joint(key int, parents []Parent, turn int) (index int) {
	for _, parent := range parents {
		m := b.movers[parent.Latent]
		state := m.state(b.place[parent.Latent].of(key))
		if parent.Previous && m.turn < turn {
			if state = b.previous[parent.Latent].of(key) - 1; state < 0 {
				return -1
			}
		}
		index = index*len(m.States) + state
	}
	return index
}

// starts returns the weights of each key at a first row.
func (b *builder) starts() map[int][]int32 {
	starts := map[int][]int32{0: {}}
	for i, m := range b.movers {
		longer := map[int][]int32{}
		for key, before := range starts {
			m.starts(func(place, previous int, weights ...int) {
				all := slices.Clone(before)
				for _, weight := range weights {
					all = append(all, int32(weight))
				}
				longer[b.previous[i].set(b.place[i].set(key, place), previous+1)] = all
			})
		}
		starts = longer
	}
	return starts
}

// explore returns the keys that can be reached before each stage, in order.
func (b *builder) explore(starts map[int][]int32) ([][]int, error) {
	n := max(len(b.steps), 1)
	seen, fresh := make([]map[int]bool, n), slices.Collect(maps.Keys(starts))
	for s := range seen {
		seen[s] = map[int]bool{}
	}
	for _, key := range fresh {
		seen[0][key] = true
	}
	edges := 0
	for s := 0; len(fresh) > 0 && len(b.steps) > 0; s = (s + 1) % n {
		reached, next := seen[(s+1)%n], []int(nil)
		for _, key := range fresh {
			b.steps[s](key, func(to, _ int) {
				if edges++; !reached[to] {
					reached[to], next = true, append(next, to)
				}
			})
			if edges > MaxEdges || len(reached) > 2*MaxJoint {
				return nil, errTooLarge
			}
		}
		fresh = next
	}
	levels := make([][]int, n)
	for s := range levels {
		levels[s] = slices.Sorted(maps.Keys(seen[s]))
	}
	return levels, nil
}

// connect lists a step's edges, by a counting sort on their targets.
func connect(step step, from, to []int) Stage {
	index := make(map[int]int32, len(to))
	for i, key := range to {
		index[key] = int32(i)
	}
	starts := make([]int, len(to)+1)
	for _, key := range from {
		step(key, func(next, _ int) { starts[index[next]+1]++ })
	}
	for i := range to {
		starts[i+1] += starts[i]
	}
	stage := Stage{From: len(from), To: len(to), Edges: make([]Edge, starts[len(to)])}
	for i, key := range from {
		step(key, func(next, weight int) {
			target := index[next]
			stage.Edges[starts[target]] = Edge{int32(i), target, int32(weight)}
			starts[target]++
		})
	}
	return stage
}

// describe says what each state means to the latents and to the factors.
func (b *builder) describe(t *Trellis, keys []int, starts map[int][]int32) {
	g := b.graph
	t.States, t.keys, t.place, t.previous = len(keys), keys, b.place, b.previous
	t.Values, t.Views = make([][]int32, len(g.Latents)), make([][]int32, len(g.Factors))
	classes, view := map[string]int32{}, make([]int32, len(g.Factors))
	for state, key := range keys {
		var stop []int32
		brim := false
		for i, m := range b.movers {
			place := b.place[i].of(key)
			t.Values[i] = append(t.Values[i], int32(m.state(place)))
			stop = m.stop(stop, place)
			brim = brim || m.Duration != nil && place%m.depth == m.depth-1
		}
		if t.Starts = append(t.Starts, starts[key]); stop != nil {
			t.Stops = append(t.Stops, stop)
		}
		if brim {
			t.Brim = append(t.Brim, int32(state))
		}
		for i, f := range g.Factors {
			view[i] = int32(b.joint(key, f.Parents, len(g.Latents)))
		}
		name := fmt.Sprint(view)
		if _, known := classes[name]; !known {
			classes[name] = int32(len(classes))
			for i := range view {
				t.Views[i] = append(t.Views[i], view[i])
			}
		}
		t.Class = append(t.Class, classes[name])
	}
	t.Classes = len(classes)
}
