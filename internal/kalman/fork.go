package kalman

import "math/rand/v2"

// Fork returns a sampler that goes on from a draw of the filter's current state.
func (f *Filter) Fork(random *rand.Rand) *Sampler {
	s, d := NewSampler(f.moving, random), len(f.mean)
	for i := range d {
		s.draws[i] = random.NormFloat64()
	}
	for i := range d {
		s.state[i] = f.mean[i] + dot(f.root[i*d:][:d], s.draws)
	}
	s.started = f.started
	return s
}
