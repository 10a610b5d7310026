package inference

import (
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

// The moves. All but the last begin by merging a state into a neighbour.
const (
	splitAnother = iota
	plantElsewhere
	splitAgain
	refresh
)

func (d dealer) move() {
	odds := []float64{splitAnother: 4, plantElsewhere: 3, splitAgain: 1.5, refresh: 0.5}
	if hasComponents(d.graph) {
		odds[refresh] = 6
	}
	way := drawIndex(odds, d.rng)
	if way == refresh || d.shares.Rows == 1 || !hasHiddenStates(d.graph, d.data) {
		d.refresh()
		return
	}
	state := d.expendable(d.rng)
	other := d.neighbour(state, d.rng)
	switch d.merge(state, other); way {
	case splitAnother:
		d.split(d.overworked(state, d.rng), state)
	case plantElsewhere:
		d.plant(state)
	case splitAgain:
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
