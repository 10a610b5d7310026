package graph

import "slices"

// Embed returns, for each state of a trellis, the same state in a deeper one, or -1 if it has none.
func (g *Graph) Embed(t, deeper *Trellis) []int32 {
	states := make([]int32, t.States)
	for state, key := range t.keys {
		same := 0
		for i, l := range g.Latents {
			place := t.place[i].of(key)
			if l.Duration != nil {
				place = place/t.Depth*deeper.Depth + place%t.Depth
			}
			same = deeper.previous[i].set(deeper.place[i].set(same, place), t.previous[i].of(key))
		}
		states[state] = -1
		if index, found := slices.BinarySearch(deeper.keys, same); found {
			states[state] = int32(index)
		}
	}
	return states
}

// Ends reports whether a sequence can come to an end of its own accord.
func (g *Graph) Ends() bool {
	return slices.ContainsFunc(g.Latents, func(l *Latent) bool { return l.Terminal != nil })
}
