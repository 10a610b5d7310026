package kalman

import (
	"math"
	"slices"

	"github.com/hmmrun/hmmrun/internal/kernel"
)

// step is all that one row's update needs, other than the row's values.
//
// Write the predicted state as mean + root·z. The row's sensors and the next state are then linear
// in independent standard normals: the sensors' noise, the move's noise and z. Reflections trade
// these for three other sets: the innovations e, which the sensors reveal; the next row's z; and
// a rest, about which no later row says anything.
type step struct {
	root    []float64
	present []bool
	valid   bool

	next     []float64 // the next row's root
	settled  bool      // next is root, so the step serves until the gaps change
	constant float64   // the log-density where e is zero

	whitener kernel.Matrix // e = whitener·(y - Loadings·mean); zero for a missing sensor
	gain     kernel.Matrix // the next mean is Transition·mean + gain·(y - Loadings·mean)
	// effects gives z, and the deviations of the state, of the sensors and of the move, from e,
	// the next z and the rest.
	effects kernel.Matrix

	carry, carryBack powers // of the maps from a mean to the next, and from the next z to z
}

// reflector is the scratch space for making steps.
type reflector struct {
	array  kernel.Matrix // [source][variable]
	sums   []float64
	active []int
	done   []bool
}

// make computes a step, unless it already is the one asked for. Only smoothing needs the effects.
func (r *reflector) make(t *step, s *System, root []float64, present []bool, smoothing bool) {
	if t.valid && slices.Equal(t.root, root) && slices.Equal(t.present, present) {
		return
	}
	t.root, t.present, t.valid = append(t.root[:0], root...), append(t.present[:0], present...), true
	d, p := s.size()
	r.fill(s, root, smoothing)
	for i := range p + d {
		if i >= p || present[i] {
			r.reflect(i)
		}
	}
	t.next = resize(t.next, d*d)
	clear(t.next)
	for i := range d {
		for j := range i + 1 {
			t.next[i*d+j] = r.array.At(p+j, p+i)
		}
	}
	if t.settled = near(t.next, root, d, settling); t.settled {
		copy(t.next, root)
	}
	t.carry.count, t.carryBack.count = 0, 0
	if t.readGain(&r.array, d, p); smoothing {
		t.readEffects(&r.array, d, p)
	}
}

// fill writes how each source moves the sensors and the next state, and then the effects' variables.
func (r *reflector) fill(s *System, root []float64, smoothing bool) {
	d, p := s.size()
	width := p + d
	if smoothing {
		width += 3*d + p
	}
	reshape(&r.array, p+2*d, width)
	r.done, r.sums = resize(r.done, p+2*d), resize(r.sums, width)
	clear(r.array.Data)
	clear(r.done)
	for j := range p + d {
		row := r.array.Row(j)
		for i := j; i < p; i++ {
			row[i] = s.SensorRoot.At(i, j)
		}
		for i := j; j >= p && i < p+d; i++ {
			row[i] = s.MoveRoot.At(i-p, j-p)
		}
		if smoothing {
			copy(row[p+3*d:], row[:p+d])
		}
	}
	column := r.sums[:d]
	for j := range d {
		row := r.array.Row(p + d + j)
		for i := range column {
			column[i] = root[i*d+j]
		}
		apply(row[:p], &s.Loadings, column)
		apply(row[p:p+d], &s.Transition, column)
		if smoothing {
			row[p+d+j] = 1
			copy(row[p+2*d:], column)
		}
	}
}

// reflect mixes the sources that are not yet spoken for, so that only source k among them moves
// variable k, and upwards.
func (r *reflector) reflect(k int) {
	data, width := r.array.Data, r.array.Stride
	r.done[k], r.active = true, r.active[:0]
	others := 0.0
	for i, done := range r.done {
		if value := data[i*width+k]; !done && value != 0 {
			r.active, others = append(r.active, i*width+k), others+value*value
		}
	}
	pivot := data[k*width+k : (k+1)*width]
	norm := math.Sqrt(pivot[0]*pivot[0] + others)
	if norm == 0 {
		return
	}
	// With u the column, ±norm added to its head, the reflection is I - u·uᵀ/(norm·|head|).
	head, sign := pivot[0]+math.Copysign(norm, pivot[0]), math.Copysign(1, pivot[0])
	sums, inverse := r.sums[:len(pivot)], 1/head
	copy(sums, pivot)
	for _, at := range r.active {
		addScaled(sums, data[at]*inverse, data[at:])
	}
	inverse = sign / norm
	for _, at := range r.active {
		addScaled(data[at:][:len(sums)], -data[at]*inverse, sums)
		data[at] = 0
	}
	for j, sum := range sums {
		pivot[j] = sum*head*inverse*sign - sign*pivot[j]
	}
	pivot[0] = norm
}

// addScaled does dst += scale·x over the length of dst.
func addScaled(dst []float64, scale float64, x []float64) {
	if x = x[:len(dst)]; len(dst) > 10 {
		kernel.AddScaled(dst, scale, x)
		return
	}
	for j, value := range x {
		dst[j] += scale * value
	}
}

const logRootTwoPi = 0.91893853320467274178032973640562

func (t *step) readGain(array *kernel.Matrix, d, p int) {
	reshape(&t.whitener, p, p)
	reshape(&t.gain, d, p)
	clear(t.whitener.Data)
	clear(t.gain.Data)
	t.constant = 0
	for i, present := range t.present {
		if !present {
			continue
		}
		row, inverse := t.whitener.Data[i*p:][:i+1], 1/array.At(i, i)
		for j := range i {
			if t.present[j] {
				addScaled(row[:j+1], -inverse*array.At(j, i), t.whitener.Data[j*p:])
			}
		}
		row[i] = inverse
		t.constant += math.Log(inverse) - logRootTwoPi
		for j := range d {
			addScaled(t.gain.Data[j*p:][:i+1], array.At(i, p+j), row)
		}
	}
}

// readEffects counts the source of a missing sensor among the rest.
func (t *step) readEffects(array *kernel.Matrix, d, p int) {
	width := p + 2*d
	for _, present := range t.present {
		if !present {
			width++
		}
	}
	reshape(&t.effects, 3*d+p, width)
	put := func(column, source int) {
		for i, value := range array.Row(source)[p+d:] {
			t.effects.Data[i*width+column] = value
		}
	}
	extra := p + 2*d
	for source := range p + 2*d {
		if put(source, source); source < p && !t.present[source] {
			put(extra, source)
			extra++
		}
	}
}

// update moves a mean on by one row. It turns y, which is the sensors less their baseline and zero
// where missing, into the innovations. Work has room for the sensors.
func (t *step) update(s *System, next, mean, y, work []float64) {
	apply(work, &s.Loadings, mean)
	for i, value := range y {
		work[i] = value - work[i]
	}
	apply(y, &t.whitener, work)
	for i := range next {
		next[i] = dot(mean, s.Transition.Row(i)) + dot(work, t.gain.Row(i))
	}
}
