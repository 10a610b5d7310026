package inference

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/internal/kernel"
)

// A move takes the shares of the rows at an optimum, deals some of them out again, and starts from
// there. EM cannot carry a state across the data to where it is needed; a move can.

// moved is a trial that makes one move at random. Written parameters start at their values again.
func (s *search) moved(from *optimum) trial {
	return trial{start: func(rng *rand.Rand) ([]float64, error) {
		shares, err := from.shares()
		if err != nil {
			return nil, err
		}
		latent := rng.IntN(len(shares))
		if l := s.graph.Latents[latent]; len(l.States) > 1 {
			d := dealer{s.seeder, l, shares[latent], rng}
			d.move()
			d.keepOrder()
		}
		return s.fit(s.graph.Values, s.graph.Known, shares, rng)
	}}
}

// revived is a trial that gives the idle states other rows.
func (s *search) revived(from *optimum, idle []idleState) trial {
	return trial{start: func(rng *rand.Rand) ([]float64, error) {
		shares, err := from.shares()
		if err != nil {
			return nil, err
		}
		for _, i := range idle {
			if d := (dealer{s.seeder, s.graph.Latents[i.latent], shares[i.latent], rng}); d.shares.Rows > 1 {
				if i.twin < 0 {
					i.twin = d.neighbour(i.state)
				}
				d.merge(i.state, i.twin)
				d.split(d.widest(i.state), i.state)
				d.keepOrder()
			}
		}
		return s.fit(from.Params, s.graph.Held, shares, rng)
	}}
}

// shares returns a copy of the marginals.
func (o *optimum) shares() (shares []kernel.Matrix, err error) {
	marginals, err := o.marginals()
	for _, m := range marginals {
		shares = append(shares, kernel.NewMatrix(m.Rows, m.Cols))
		shares[len(shares)-1].CopyFrom(m)
	}
	return shares, err
}

// dealer changes one latent's shares [state][row].
type dealer struct {
	*seeder
	latent *graph.Latent
	shares kernel.Matrix
	rng    *rand.Rand
}

var moveOdds = []float64{4, 3, 2, 0.5}

func (d dealer) move() {
	state := d.expendable()
	other := d.neighbour(state)
	switch drawIndex(moveOdds, d.rng) {
	case 0:
		d.merge(state, other)
		d.split(d.widest(state), state)
	case 1:
		d.merge(state, other)
		d.plant(state)
	case 2:
		d.merge(state, other)
		d.split(other, state)
	default:
		// Where the states are alike in all that is written, this only refits them to their rows,
		// which draws any components afresh and reopens the moves that had dwindled to nothing.
		a, b := d.shares.Row(state), d.shares.Row(d.rng.IntN(d.shares.Rows))
		for row := range a {
			a[row], b[row] = b[row], a[row]
		}
	}
}

// overlaps returns the cosine between one state's shares and those of each other state.
func (d dealer) overlaps(state int) []float64 {
	cosines, own := make([]float64, d.shares.Rows), d.shares.Row(state)
	norm := kernel.Dot(own, own)
	for other := range cosines {
		if row := d.shares.Row(other); other != state {
			cosines[other] = 1e-9 + kernel.Dot(own, row)/math.Sqrt(norm*kernel.Dot(row, row)+kernel.Tiny)
		}
	}
	return cosines
}

// expendable draws a state, favouring those that are small or overlap another.
func (d dealer) expendable() int {
	odds, way := make([]float64, d.shares.Rows), d.rng.IntN(3)
	for state := range odds {
		own := d.shares.Row(state)
		switch size := kernel.Sum(own) + 1e-9; way {
		case 0:
			odds[state] = 1
		case 1:
			odds[state] = 1 / size
		default:
			odds[state] = math.Pow(1-kernel.Dot(own, own)/size, 3)
		}
	}
	return drawIndex(odds, d.rng)
}

// neighbour draws another state, favouring those that share rows with this one.
func (d dealer) neighbour(state int) int {
	odds := d.overlaps(state)
	kernel.Mul(odds, odds, odds)
	return drawIndex(odds, d.rng)
}

// widest draws a state other than the given one, favouring those whose rows are many and scattered.
func (d dealer) widest(except int) int {
	odds, even := make([]float64, d.shares.Rows), d.rng.IntN(2) == 0
	closeness := make([]float64, d.shares.Cols)
	for state := range odds {
		own := d.shares.Row(state)
		switch size := kernel.Sum(own); {
		case state == except:
		case even || d.features.Rows == 0 || size < 1:
			odds[state] = math.Sqrt(size) + 1e-9
		default:
			closenessTo(closeness, d.features, meanOf(d.features, own))
			odds[state] = size*math.Pow(kernel.Dot(closeness, own)/size, 2) + 1e-9
		}
	}
	return drawIndex(odds, d.rng)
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
}

// split gives an empty state those of another's rows that lie on one side of a cut.
func (d dealer) split(from, into int) {
	own := d.shares.Row(from)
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

// plant gives an empty state a small group of rows around one row, which is how a rare state is found.
func (d dealer) plant(state int) {
	n, k := d.shares.Cols, d.shares.Rows
	x, closeness := d.view(d.rng.IntN(4), d.rng), make([]float64, n)
	size := 4 * math.Pow(max(float64(n)/float64(4*k), 1), d.rng.Float64())
	if way := d.rng.IntN(4); d.latent.Ordered || d.latent.Chain && way == 0 {
		center := d.rng.IntN(n)
		for row := range closeness {
			closeness[row] = -math.Abs(float64(row - center))
		}
	} else {
		closenessTo(closeness, x, coordinatesOf(x, d.stray(x, way%2 == 1)))
	}
	sorted := everyNth(closeness, 1024)
	slices.Sort(sorted)
	threshold := sorted[max(len(sorted)-1-int(size*float64(len(sorted))/float64(n)), 0)]
	for row, value := range closeness {
		if value >= threshold {
			for other := range k {
				d.shares.Set(other, row, 0.2*d.shares.At(other, row))
			}
			d.shares.Set(state, row, 0.8)
		}
	}
}

// stray draws a row: any, or one that is far from the middle of its state.
func (d dealer) stray(x kernel.Matrix, far bool) int {
	if !far {
		return d.rng.IntN(x.Cols)
	}
	odds, closeness := make([]float64, x.Cols), make([]float64, x.Cols)
	for state := range d.shares.Rows {
		closenessTo(closeness, x, meanOf(x, d.shares.Row(state)))
		kernel.Mul(closeness, closeness, closeness)
		kernel.Mul(closeness, closeness, d.shares.Row(state))
		kernel.AddScaled(odds, 1, closeness)
	}
	return drawIndex(odds, d.rng)
}

// keepOrder renumbers the states of a left-to-right chain by when they occur.
func (d dealer) keepOrder() {
	if !d.latent.Ordered {
		return
	}
	before, progress := kernel.NewMatrix(d.shares.Rows, d.shares.Cols), d.progress()
	before.CopyFrom(d.shares)
	times := make([]float64, before.Rows)
	for state := range times {
		times[state] = kernel.Dot(before.Row(state), progress) / (kernel.Sum(before.Row(state)) + kernel.Tiny)
	}
	for state, old := range ranking(times) {
		copy(d.shares.Row(state), before.Row(old))
	}
}
