package uncertainty

import (
	"cmp"
	"math"
	"slices"

	"github.com/hmmrun/hmmrun/emissions"
	"github.com/hmmrun/hmmrun/graph"
)

// scale is how a coordinate's offset changes a value.
type scale int

const (
	linear scale = iota
	logarithmic
	logistic
)

func (s scale) move(value, offset float64) float64 {
	switch s {
	case logarithmic:
		return value * math.Exp(offset)
	case logistic:
		return 1 / (1 + (1-value)/value*math.Exp(-offset))
	}
	return value + offset
}

// slope is the derivative of move at an offset of zero.
func (s scale) slope(value float64) float64 {
	switch s {
	case logarithmic:
		return value
	case logistic:
		return value * (1 - value)
	}
	return 1
}

// coordinate is one free parameter, as an offset from its estimate.
type coordinate struct {
	scale scale
	// with holds the entry that moves, and its mirror image in a covariance matrix.
	with []int
	// against holds the entries that give way, so that rows of probabilities keep their sums.
	against []int
	// step is a first guess at a small offset.
	step float64
	// ends, unless zero, are offsets that go most of the way to each end of a bounded range.
	ends [2]float64
}

func (c *coordinate) entries() []int { return slices.Concat(c.with, c.against) }

const (
	firstStep = 1e-3
	nearly    = 0.999 // of the way to an end
)

// coordinates returns one coordinate for each free parameter.
func coordinates(g *graph.Graph, params []float64) (all []*coordinate) {
	// In each row of probabilities the largest free entry gives way: to the others, and to the row's Rest.
	givers := map[int][]int{}
	for _, p := range g.Parameters {
		if p.Constraint != emissions.Simplex {
			continue
		}
		p.Groups(func(row int, group graph.Span) {
			entries := free(g, group)
			if len(entries) == 0 {
				return
			}
			largest := slices.MaxFunc(entries, func(a, b int) int { return cmp.Compare(params[a], params[b]) })
			if p.Rest != nil {
				entries = append(entries, p.Rest.From+row%p.Rest.Len())
			}
			for _, i := range entries {
				if i != largest {
					givers[i] = append(givers[i], largest)
				}
			}
		})
	}
	for _, p := range g.Parameters {
		for _, i := range free(g, p.Span) {
			switch {
			case givers[i] != nil:
				all = append(all, shareCoordinate(params, i, givers[i]))
			case p.Constraint == emissions.Simplex:
			case p.Constraint == emissions.Covariance:
				if row, column := place(p, i); column <= row {
					all = append(all, covarianceCoordinate(params, p, i))
				}
			default:
				all = append(all, plainCoordinate(params[i], p, i))
			}
		}
	}
	return all
}

func free(g *graph.Graph, span graph.Span) (entries []int) {
	for i := span.From; i < span.To; i++ {
		if !g.Held[i] {
			entries = append(entries, i)
		}
	}
	return entries
}

func shareCoordinate(params []float64, i int, givers []int) *coordinate {
	room := 1.0
	for _, giver := range givers {
		room = min(room, params[giver])
	}
	return &coordinate{with: []int{i}, against: givers, step: firstStep * min(params[i], room), ends: [2]float64{-nearly * params[i], nearly * room}}
}

// place returns an entry's row and column within its covariance matrix.
func place(p *graph.Parameter, i int) (row, column int) {
	return (i - p.From) / p.Width() % p.Width(), (i - p.From) % p.Width()
}

func covarianceCoordinate(params []float64, p *graph.Parameter, i int) *coordinate {
	row, column := place(p, i)
	at := func(r, c int) int { return i + (r-row)*p.Width() + c - column }
	size := math.Sqrt(params[at(row, row)]) * math.Sqrt(params[at(column, column)])
	if row == column {
		return &coordinate{with: []int{i}, step: firstStep * size, ends: [2]float64{-nearly * size, max(10*size, 1)}}
	}
	return &coordinate{with: []int{i, at(column, row)}, step: firstStep * size}
}

func plainCoordinate(value float64, p *graph.Parameter, i int) *coordinate {
	c := &coordinate{with: []int{i}, step: firstStep}
	switch p.Constraint {
	case emissions.Positive, emissions.NonNegative:
		// One end reaches 1, since a vanishing rate or a vast size is flat for a long way round.
		c.scale, c.ends = logarithmic, [2]float64{min(-2, -math.Log(value)), max(2, -math.Log(value))}
	case emissions.Probability:
		logit, far := math.Log(value/(1-value)), -math.Log(1-nearly)
		c.scale, c.ends = logistic, [2]float64{min(-far, -logit), max(far, -logit)}
	default:
		if len(p.Units) > 0 {
			c.step *= p.Units[(i-p.From)%len(p.Units)]
		}
	}
	return c
}
