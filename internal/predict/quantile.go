package predict

import (
	"math"

	"github.com/hmmrun/hmmrun/internal/kernel"
)

// bracket closes in on the least value whose CDF reaches a level. It first strides outward,
// doubling its stride, until the value lies above low and at or below high.
type bracket struct {
	low, high, stride float64
	whole             bool // only whole numbers count

	under, over float64 // the CDF less the level, at low and at high
	rose        bool    // the last look raised low
	widths      [3]float64
}

// precision is the relative width at which a bracket is closed.
const precision = 1e-13

func newBracket(sd float64, whole bool) bracket {
	if !(sd > 0) || math.IsInf(sd, 0) || whole && sd < 1 {
		sd = 1
	}
	return bracket{low: math.Inf(-1), high: math.Inf(1), stride: sd, whole: whole}
}

// next takes in the CDF at x less the level, and returns where to look next, if anywhere.
func (b *bracket) next(x, excess float64) (next float64, open bool) {
	rose := !(excess >= 0)
	end, moved, kept := &b.high, &b.over, &b.under
	if rose {
		end, moved, kept = &b.low, &b.under, &b.over
	}
	if share := 1 - excess / *moved; rose == b.rose && share > 0 { // Anderson and Björck's rule, so that both ends close in
		*kept *= share
	}
	*end, *moved, b.rose = x, excess, rose
	switch b.stride *= 2; {
	case math.IsInf(b.low, -1):
		next = b.high - max(b.stride, 1e-15*math.Abs(x))
	case math.IsInf(b.high, 1):
		next = b.low + max(b.stride, 1e-15*math.Abs(x))
	case b.low < 0 && b.high > 0: // many supports end at zero
		next = 0
	case !b.whole && b.high-b.low < precision*max(-b.low, b.high):
		return x, false
	default:
		next = b.between()
	}
	if b.whole {
		next = math.Floor(next)
	}
	if next > b.low && next < b.high {
		return next, true
	}
	return x, false
}

// between returns where the chord meets the level, or the middle if chords gain too little.
func (b *bracket) between() float64 {
	width, earlier := b.high-b.low, b.widths[0]
	b.widths = [3]float64{b.widths[1], b.widths[2], width}
	margin := precision / 3 * max(-b.low, b.high)
	next := min(max(b.low+width*(b.under/(b.under-b.over)), b.low+margin), b.high-margin)
	if b.whole || width > earlier/2 || !(next > b.low && next < b.high) {
		return b.low/2 + b.high/2
	}
	return next
}

// quantiles returns the least values whose CDF reaches a level. All rows and columns are searched
// together, so that each round is one call to the family. Moments must come first.
func (x *mixture) quantiles(level float64) (kernel.Matrix, error) {
	at, chances, n := x.newResult(), x.newResult(), len(x.rows)
	brackets := make([]bracket, x.Observed*n)
	for i := range brackets {
		start := x.mean.At(i/n, i%n)
		if math.IsInf(start, 0) || math.IsNaN(start) {
			start = 0
		} else if x.Layout.Discrete {
			start = math.Floor(start)
		}
		at.Set(i/n, i%n, start)
		if brackets[i] = newBracket(x.sd.At(i/n, i%n), x.Layout.Discrete); x.circular {
			brackets[i].low, brackets[i].high = start-math.Pi, start+math.Pi
		}
	}
	const enough = 5000 // rounds to reach the largest number or the smallest, at four for each halving
	for round, open := 0, true; open && round < enough; round++ {
		if err := x.cdf(chances, at); err != nil {
			return at, err
		}
		open = false
		for column := range x.Observed {
			for j, chance := range chances.Row(column) {
				// The slack is for a step of the CDF that lands on the level, but for rounding.
				next, goesOn := brackets[column*n+j].next(at.At(column, j), chance-level*(1-1e-15))
				at.Set(column, j, next)
				open = open || goesOn
			}
		}
	}
	for i, b := range brackets {
		at.Set(i/n, i%n, b.high)
	}
	return at, nil
}
