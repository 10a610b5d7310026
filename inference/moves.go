package inference

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/internal/kernel"
)

// A move takes the shares of the rows at an optimum, deals some of them out again, and starts from
// there. EM cannot carry a state across the data to where it is needed; a move can.

// moved is a trial that makes one move at random. Written parameters start at their values again.
func (s *search) moved(from *optimum) trial {
	return trial{start: func(rng *rand.Rand) ([]float64, error) {
		dealers, err := s.dealers(from, rng)
		if err != nil {
			return nil, err
		}
		dealers[rng.IntN(len(dealers))].move()
		shares := dealtShares(dealers)
		base, held := slices.Clone(s.graph.Values), slices.Clone(s.graph.Known)
		for latent, d := range dealers {
			d.keepComponents(latent, from.Params, base, held)
		}
		return s.fit(base, held, shares, rng)
	}}
}

// revived is a trial that gives the idle states other rows.
func (s *search) revived(from *optimum, idle []idleState) trial {
	return trial{start: func(rng *rand.Rand) ([]float64, error) {
		dealers, err := s.dealers(from, rng)
		if err != nil {
			return nil, err
		}
		for _, i := range idle {
			if d := dealers[i.latent]; d.shares.Rows > 1 {
				if i.twin < 0 {
					i.twin = d.neighbour(i.state, rng)
				}
				d.merge(i.state, i.twin)
				d.split(d.overworked(i.state, rng), i.state)
			}
		}
		return s.fit(from.Params, s.graph.Held, dealtShares(dealers), rng)
	}}
}

// dealer changes one latent's shares of the rows.
type dealer struct {
	*seeder
	survey
	latent  *graph.Latent
	rng     *rand.Rand
	touched []bool // for each state
}

func (s *search) dealers(from *optimum, rng *rand.Rand) (dealers []dealer, err error) {
	surveys, err := from.surveys()
	for latent, v := range surveys {
		v.shares = cloneMatrix(v.shares)
		dealers = append(dealers, dealer{s.seeder, v, s.graph.Latents[latent], rng, make([]bool, v.shares.Rows)})
	}
	return dealers, err
}

func cloneMatrix(m kernel.Matrix) kernel.Matrix {
	clone := kernel.NewMatrix(m.Rows, m.Cols)
	clone.CopyFrom(m)
	return clone
}

func dealtShares(dealers []dealer) (shares []kernel.Matrix) {
	for _, d := range dealers {
		d.keepOrder()
		shares = append(shares, d.shares)
	}
	return shares
}

var moveOdds = []float64{4, 3, 1.5, 0.5}

func (d dealer) move() {
	odds := slices.Clone(moveOdds)
	if slices.ContainsFunc(d.graph.Factors, func(f *graph.Factor) bool { return componentWeights(d.graph, f) != nil }) {
		odds[3] = 6
	}
	way := drawIndex(odds, d.rng)
	if way == 3 || d.shares.Rows == 1 || d.latent.Labelled && !d.data.HasGaps(labelsOf(d.graph, slices.Index(d.graph.Latents, d.latent))) {
		d.refresh()
		return
	}
	state := d.expendable(d.rng)
	other := d.neighbour(state, d.rng)
	switch d.merge(state, other); way {
	case 0:
		d.split(d.overworked(state, d.rng), state)
	case 1:
		d.plant(state)
	default:
		d.split(other, state)
	}
}

// refresh draws one state's components afresh. Like any move, it also reopens the transitions
// that had dwindled to nothing. Where something written tells two states apart, it exchanges them.
func (d dealer) refresh() {
	state, other := d.overworked(-1, d.rng), d.rng.IntN(d.shares.Rows)
	d.touched[state] = true
	if d.latent.Labelled || !slices.Contains(d.graph.Known, true) {
		return
	}
	d.touched[other] = true
	a, b := d.shares.Row(state), d.shares.Row(other)
	for row := range a {
		a[row], b[row] = b[row], a[row]
	}
}

// keepComponents holds, at their fitted values, the mixtures within the states that the move left
// alone. Their rows would not bring them back.
func (d dealer) keepComponents(latent int, fitted, base []float64, held []bool) {
	for _, f := range d.graph.Factors {
		if !belongsTo(f, latent) || componentWeights(d.graph, f) == nil {
			continue
		}
		for _, p := range parametersOf(d.graph, f) {
			for i := p.From; i < p.To && len(p.Axes) > 0; i++ {
				if !held[i] && !d.touched[(i-p.From)*f.States/p.Len()] {
					base[i], held[i] = fitted[i], true
				}
			}
		}
	}
}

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

var cutOdds = []float64{4, 2, 1}

// cut returns a key for each row by which to split a state: along a direction in which its rows
// are spread, from their core to their tails, or by what comes before or after them.
func (d dealer) cut(weights []float64) []float64 {
	if d.latent.Ordered {
		return d.progress()
	}
	x, keys := d.view(d.rng.IntN(4), d.rng), make([]float64, len(weights))
	mean, way := meanOf(x, weights), drawIndex(cutOdds, d.rng)
	if way == 1 {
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
	if shift := []int{1, len(keys) - 1}[d.rng.IntN(2)]; way == 2 && d.latent.Chain {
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
	x, tries := d.view(d.rng.IntN(4), d.rng), []int{1, 4, plantTries, plantTries}[d.rng.IntN(4)]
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

var plantTries = 24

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
