package inference

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hmmrun/hmmrun/internal/kernel"
)

func meanOf(x kernel.Matrix, weights []float64) []float64 {
	mean, total := make([]float64, x.Rows), kernel.Sum(weights)+kernel.Tiny
	for d := range mean {
		mean[d] = kernel.Dot(x.Row(d), weights) / total
	}
	return mean
}

func (d dealer) merge(from, into int) {
	kernel.AddScaled(d.shares.Row(into), 1, d.shares.Row(from))
	clear(d.shares.Row(from))
	d.touched[from], d.touched[into] = true, true
}

// split gives an empty state those of another's rows that lie on one side of a cut.
func (d dealer) split(from, into int) {
	if from == into {
		return
	}
	own := d.shares.Row(from)
	d.touched[from] = true
	keys, part := d.cut(own), 0.5
	if d.rng.IntN(2) == 0 {
		part = 0.1 + 0.8*d.rng.Float64()
	}
	threshold := d.quantile(keys, own, part)
	for row, key := range keys {
		if key <= threshold {
			d.shares.Set(into, row, 0.95*own[row])
		} else {
			d.shares.Set(into, row, 0.01*own[row])
		}
	}
	kernel.AddScaled(own, -1, d.shares.Row(into))
}

// The ways to cut a state in two.
const (
	across = iota // a direction in which its rows are spread
	coreFromTails
	byNeighbours // the row before, or the row after
)

// cut returns a key for each row by which to split a state.
func (d dealer) cut(weights []float64) []float64 {
	if d.latent.Ordered {
		return d.progress()
	}
	x, keys := d.view(d.rng.IntN(4), d.rng), make([]float64, len(weights))
	mean, way := meanOf(x, weights), drawIndex([]float64{across: 4, coreFromTails: 2, byNeighbours: 1}, d.rng)
	if way == coreFromTails {
		closenessTo(keys, x, mean)
		return keys
	}
	direction := make([]float64, x.Rows)
	for i := range direction {
		direction[i] = d.rng.NormFloat64()
	}
	for rounds := d.rng.IntN(4); ; rounds-- { // of power iteration
		kernel.MatMul(kernel.Dense(keys, 1, len(keys)), kernel.Dense(direction, 1, x.Rows), x)
		kernel.Affine(keys, 1, keys, -kernel.Dot(direction, mean))
		if rounds == 0 {
			break
		}
		kernel.Mul(keys, keys, weights)
		for i := range direction {
			direction[i] = kernel.Dot(keys, x.Row(i))
		}
	}
	if shift := []int{1, len(keys) - 1}[d.rng.IntN(2)]; way == byNeighbours && d.latent.Chain {
		return slices.Concat(keys[shift:], keys[:shift])
	}
	return keys
}

// quantile estimates the key below which the given part of the weight lies.
func (d dealer) quantile(keys, weights []float64, part float64) float64 {
	const draws = 128
	var sample []float64
	step := (kernel.Sum(weights) + kernel.Tiny) / draws
	rest := step * d.rng.Float64()
	for row, weight := range weights {
		for rest -= weight; rest < 0; rest += step {
			sample = append(sample, keys[row])
		}
	}
	if len(sample) == 0 {
		return 0
	}
	slices.Sort(sample)
	return sample[int(part*float64(len(sample)))]
}

// plant gives an empty state a small group of rows around one row, which is how a rare state is
// found. Of several such groups it takes the one that is densest, for what the model expects there.
func (d dealer) plant(state int) {
	n, k := d.shares.Cols, d.shares.Rows
	size := 4 * math.Pow(max(float64(n)/float64(4*k), 1), d.rng.Float64())
	x, tries := d.view(d.rng.IntN(4), d.rng), []int{1, 4, 24, 24}[d.rng.IntN(4)]
	if d.latent.Ordered || d.latent.Chain && d.rng.IntN(4) == 0 {
		x = kernel.NewMatrix(1, n)
		floats.Span(x.Row(0), 0, float64(n))
	}
	odds := slices.Repeat([]float64{1}, n)
	if d.rng.IntN(2) == 0 { // favour the rows that the model explains worst
		top := slices.Max(d.logs)
		for row, log := range d.logs {
			odds[row] = math.Exp(min(top-log, 20) / 2)
		}
	}
	var group []int
	closeness, densest := make([]float64, n), math.Inf(-1)
	for range tries {
		closenessTo(closeness, x, coordinatesOf(x, drawIndex(odds, d.rng)))
		rows, radius := nearestRows(closeness, int(size))
		density := math.Log(float64(len(rows))) - float64(x.Rows)*math.Log(radius+0.01)
		for _, row := range rows {
			density -= d.logs[row] / float64(len(rows))
		}
		if density > densest {
			group, densest = rows, density
		}
	}
	for _, row := range group {
		for other := range k {
			d.shares.Set(other, row, 0.2*d.shares.At(other, row))
		}
		d.shares.Set(state, row, 0.8)
	}
}

// nearestRows returns the n rows of greatest closeness, and the distance of the farthest of them.
func nearestRows(closeness []float64, n int) (rows []int, radius float64) {
	least := math.Inf(-1)
	prune := func() {
		slices.SortFunc(rows, func(a, b int) int { return cmp.Compare(closeness[b], closeness[a]) })
		rows = rows[:min(n, len(rows))]
		least = closeness[rows[len(rows)-1]]
	}
	for row, value := range closeness {
		if value > least {
			if rows = append(rows, row); len(rows) == 2*n {
				prune()
			}
		}
	}
	prune()
	return rows, math.Sqrt(-least)
}

// keepOrder renumbers the states of a left-to-right chain by when they occur.
func (d dealer) keepOrder() {
	if !d.latent.Ordered {
		return
	}
	before, progress := cloneMatrix(d.shares), d.progress()
	times := make([]float64, before.Rows)
	for state := range times {
		times[state] = kernel.Dot(before.Row(state), progress) / (kernel.Sum(before.Row(state)) + kernel.Tiny)
	}
	for state, old := range ranking(times) {
		copy(d.shares.Row(state), before.Row(old))
		d.touched[state] = d.touched[state] || old != state
	}
}
