package kalman

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/hmmrun/hmmrun/internal/kernel"
)

// Filter follows one sequence row by row. A row holds a value, or NaN, for each column of the data.
type Filter struct {
	moving, still *System // still is the same chain with time stopped
	columns       []int
	started       bool
	mean, root    []float64

	reflector
	advance, observe step
	next, y, work    []float64
	present          []bool
}

// NewFilter returns a filter that stands before the first row.
func NewFilter(s *System) *Filter {
	d, p := s.size()
	still := *s
	still.Transition, still.MoveRoot = kernel.NewMatrix(d, d), kernel.NewMatrix(d, d)
	for i := range d {
		still.Transition.Set(i, i, 1)
	}
	f := &Filter{
		moving: s, still: &still, columns: s.columns(), mean: make([]float64, d), root: make([]float64, d*d),
		next: make([]float64, d), y: make([]float64, p), work: make([]float64, p), present: make([]bool, p),
	}
	f.Reset()
	return f
}

// Reset returns to before the first row.
func (f *Filter) Reset() {
	f.started = false
	copy(f.mean, f.moving.Mean)
	copy(f.root, f.moving.InitialRoot.Data)
}

// Clone returns a filter at the same place that shares nothing changeable with f.
func (f *Filter) Clone() *Filter {
	clone := NewFilter(f.moving)
	clone.started, clone.mean, clone.root = f.started, slices.Clone(f.mean), slices.Clone(f.root)
	return clone
}

// Advance moves to the next row, with no evidence yet. The first call arrives at the initial state.
func (f *Filter) Advance() {
	if f.started {
		clear(f.present)
		clear(f.y)
		f.take(&f.advance, f.moving)
	}
	f.started = true
}

// Observe takes in the current row, and returns its log-likelihood given the rows before it.
func (f *Filter) Observe(row []float64) (logLikelihood float64) {
	f.moving.baseline(f.y, row)
	for i, column := range f.columns {
		f.y[i] = row[column] - f.y[i]
		if f.present[i] = !math.IsNaN(f.y[i]); !f.present[i] {
			f.y[i] = 0
		}
	}
	f.take(&f.observe, f.still)
	return f.observe.constant - dot(f.y, f.y)/2
}

func (f *Filter) take(t *step, s *System) {
	if t.valid && near(f.root, t.root, len(f.mean), settling) {
		copy(f.root, t.root)
	}
	f.make(t, s, f.root, f.present, false)
	t.update(s, f.next, f.mean, f.y, f.work)
	copy(f.mean, f.next)
	copy(f.root, t.next)
}

// State returns the mean and the standard deviation of each dimension of the current state.
func (f *Filter) State() (means, sds []float64) {
	d := len(f.mean)
	sds = make([]float64, d)
	for i := range sds {
		sds[i] = math.Sqrt(dot(f.root[i*d:][:d], f.root[i*d:]))
	}
	return slices.Clone(f.mean), sds
}

// Predict returns the mean and the standard deviation of each sensor at the current state, indexed
// like the row, which supplies the regressors. The other columns are NaN.
func (f *Filter) Predict(row []float64) (means, sds []float64) {
	s, d := f.moving, len(f.mean)
	means, sds = slices.Repeat([]float64{math.NaN()}, len(row)), slices.Repeat([]float64{math.NaN()}, len(row))
	s.baseline(f.y, row)
	for i, column := range f.columns {
		clear(f.next)
		for j, loading := range s.Loadings.Row(i) {
			addScaled(f.next, loading, f.root[j*d:])
		}
		means[column] = f.y[i] + dot(s.Loadings.Row(i), f.mean)
		sds[column] = math.Sqrt(dot(f.next, f.next) + dot(s.SensorRoot.Row(i), s.SensorRoot.Row(i)))
	}
	return means, sds
}

// Sampler draws sequences row by row.
type Sampler struct {
	system                *System
	random                *rand.Rand
	columns               []int
	started               bool
	state, next, y, draws []float64
}

// NewSampler returns a sampler that stands before the first row.
func NewSampler(s *System, random *rand.Rand) *Sampler {
	d, p := s.size()
	return &Sampler{
		system: s, random: random, columns: s.columns(),
		state: make([]float64, d), next: make([]float64, d), y: make([]float64, p), draws: make([]float64, max(d, p)),
	}
}

// Reset starts a new sequence.
func (s *Sampler) Reset() { s.started = false }

// Next draws the next state, and the sensors of row given its regressors. The state is valid until
// the next call.
func (s *Sampler) Next(row []float64) (state []float64) {
	if s.started {
		apply(s.next, &s.system.Transition, s.state)
		s.addNoise(s.next, s.system.MoveRoot)
	} else {
		copy(s.next, s.system.Mean)
		s.addNoise(s.next, s.system.InitialRoot)
	}
	s.state, s.next, s.started = s.next, s.state, true
	s.system.baseline(s.y, row)
	s.addNoise(s.y, s.system.SensorRoot)
	for i, column := range s.columns {
		row[column] = s.y[i] + dot(s.system.Loadings.Row(i), s.state)
	}
	return s.state
}

func (s *Sampler) addNoise(dst []float64, root kernel.Matrix) {
	for i := range dst {
		s.draws[i] = s.random.NormFloat64()
		dst[i] += dot(s.draws[:i+1], root.Row(i))
	}
}
