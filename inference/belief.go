package inference

import (
	"math"
	"slices"

	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/internal/kernel"
)

// Belief is the chance of each joint state at one row of a sequence, given the rows so far.
// The zero value stands before the first row. It keeps logarithms, so no state is ever lost.
type Belief struct {
	level         *level
	logs, chances []float64
}

// Reset puts the belief before a first row.
func (b *Belief) Reset() { b.level = nil }

// Clone returns a copy that shares nothing with b.
func (b *Belief) Clone() *Belief {
	return &Belief{b.level, slices.Clone(b.logs), slices.Clone(b.chances)}
}

// Marginal sets dst to the chance of each of a latent's states.
func (b *Belief) Marginal(dst []float64, latent int) { b.project(dst, b.level.Values[latent]) }

// Weights sets dst to the chance of each of an observed factor's states.
func (b *Belief) Weights(dst []float64, factor int) { b.project(dst, b.level.views[factor]) }

func (b *Belief) project(dst []float64, view []int32) {
	clear(dst)
	for state, own := range view {
		dst[own] = min(dst[own]+b.chances[state], 1)
	}
}

// normalize makes the chances sum to 1, and returns the logarithm of what they summed to.
func (b *Belief) normalize() float64 {
	top := math.Inf(-1)
	for _, log := range b.logs {
		if log > top {
			top = log
		}
	}
	if b.chances = grow(b.chances, len(b.logs)); math.IsInf(top, -1) {
		clear(b.chances)
		return top
	}
	for state := range b.logs {
		b.logs[state] -= top
	}
	kernel.Exp(b.chances, b.logs)
	sum := kernel.Sum(b.chances)
	log := math.Log(sum)
	for state := range b.logs {
		b.logs[state] -= log
		b.chances[state] /= sum
	}
	return top + log
}

// Advance moves a belief to a loaded row, of which it uses only the inputs. It returns the log
// chance that the sequence goes on to that row; the belief takes it that it does.
func (s *Stepper) Advance(b *Belief, row int) (float64, error) {
	shift, err := s.move(b, row)
	if err != nil {
		return 0, err
	}
	return shift + b.normalize(), nil
}

// Observe takes in a loaded row that the belief has advanced to, and reports whether it is possible.
func (s *Stepper) Observe(b *Belief, row int) bool {
	for i, f := range s.Graph.Factors {
		if f.Role != graph.Switch {
			s.addScores(b.logs, b.level, i, row)
		}
	}
	return !math.IsInf(b.normalize(), -1)
}

// Step is Advance and then Observe, at less cost.
func (s *Stepper) Step(b *Belief, row int) (possible bool, err error) {
	_, err = s.move(b, row)
	return err == nil && s.Observe(b, row), err
}

// move sets b.logs to the next row's, less a shift that it returns.
func (s *Stepper) move(b *Belief, row int) (shift float64, err error) {
	if b.level == nil || len(b.level.Stages) == 0 {
		b.level = s.shallowest
		b.logs = append(b.logs[:0], b.level.logs().start...)
	} else if err := s.makeRoom(b); err != nil {
		return 0, err
	} else {
		s.propagate(b)
	}
	for i, f := range s.Graph.Factors {
		if f.Role == graph.Switch {
			shift += s.addScores(b.logs, b.level, i, row)
		}
	}
	return shift, nil
}

// propagate carries the chances through each stage, and redoes in logarithms only those sums that
// are small enough to have lost a term.
func (s *Stepper) propagate(b *Belief) {
	l, logs, chances := b.level, b.logs, b.chances
	for i := range l.Stages {
		sums, next := s.buffer(i%2, l.Stages[i].To), s.buffer(2+i%2, l.Stages[i].To)
		if stage := &l.chances.stages[i]; stage.dense {
			kernel.MatMul(asRow(sums), asRow(chances), stage.back)
		} else {
			kernel.SparseMul(asColumn(sums), &stage.sparse, asColumn(chances))
		}
		kernel.Log(next, sums)
		for state, sum := range sums {
			if sum < kernel.Floor {
				next[state] = sumInLogs(&l.logs().stages[i], int32(state), logs)
			}
		}
		logs, chances = next, sums
	}
	copy(b.logs, logs)
}

func sumInLogs(stage *stage, to int32, logs []float64) float64 {
	sum := math.Inf(-1)
	others, weights := stage.edges(to, false)
	for e, weight := range weights {
		sum = logAdd(sum, weight+logs[otherEnd(others, e)])
	}
	return sum
}

// makeRoom moves a belief to a deeper trellis before a stay that matters outgrows its own.
func (s *Stepper) makeRoom(b *Belief) error {
	l := b.level
	if len(l.Brim) == 0 {
		return nil
	}
	likeliest, matters := s.inspectBrim(b)
	if !matters {
		return nil
	}
	if err := l.deepen(); err != nil {
		if likeliest > math.Log(1e-10) {
			return err
		}
		return nil
	}
	logs := slices.Repeat([]float64{math.Inf(-1)}, l.next.States)
	for state, same := range l.embed {
		if same >= 0 {
			logs[same] = b.logs[state]
		}
	}
	b.level, b.logs = l.next, logs
	b.normalize()
	return nil
}

// inspectBrim returns the largest log chance of a stay at its last age, and whether any could come
// to matter. Later rows cannot tell it from a younger stay in the same state, so it is measured
// against those, however unlikely they all are now. Only a deep trellis gives up on lost causes.
func (s *Stepper) inspectBrim(b *Belief) (likeliest float64, matters bool) {
	const negligible, deep, lost = -50, 1 << 8, -700
	l := b.level
	tops := s.buffer(0, l.kinds)
	asRow(tops).Fill(math.Inf(-1))
	for state, kind := range l.shown {
		if b.logs[state] > tops[kind] {
			tops[kind] = b.logs[state]
		}
	}
	likeliest = math.Inf(-1)
	for _, state := range l.Brim {
		if log := b.logs[state]; !math.IsInf(log, -1) {
			likeliest = max(likeliest, log)
			matters = matters || l.Depth < s.depth || log > tops[l.shown[state]]+negligible && (l.Depth < deep || log > lost)
		}
	}
	return likeliest, matters
}
