package kalman

import (
	"math"

	"github.com/hmmrun/hmmrun/internal/kernel"
)

// powers holds F, F², F⁴, … for a stable matrix F, as far as they have been needed.
type powers struct {
	list  []kernel.Matrix
	count int
	// units holds the size of each variable, by which a power is judged negligible.
	units []float64
	spent bool // the last power is negligible
}

// start returns the place for F, and sets the units to the lengths of a root's rows, or to 1.
func (p *powers) start(n int, root []float64) kernel.Matrix {
	p.units, p.count, p.spent = resize(p.units, n), 0, false
	for i := range p.units {
		if p.units[i] = 1; root != nil {
			p.units[i] = math.Sqrt(dot(root[i*n:][:n], root[i*n:]))
		}
	}
	return p.push()
}

func (p *powers) push() kernel.Matrix {
	p.count++
	p.list = resize(p.list, p.count)
	reshape(&p.list[p.count-1], len(p.units), len(p.units))
	return p.list[p.count-1]
}

// has reports whether the k-th power matters, given that those before it do.
func (p *powers) has(k int) bool {
	if k == p.count && !p.spent {
		square := p.push()
		kernel.MatMul(square, p.list[k-1], p.list[k-1])
		p.spent = true
		for at, value := range square.Data {
			if n := len(p.units); math.Abs(value)*p.units[at%n] < 1e-20*p.units[at/n] {
				square.Data[at] = 0
			} else {
				p.spent = false
			}
		}
	}
	return k < p.count-1 || !p.spent
}

// scan solves x[t] += F·x[t-1] for all t, or with x[t+1] if backward, where each t is lanes columns.
// It doubles the reach in each round, so that the work is a few matrix products and not a loop over t.
func (p *powers) scan(x kernel.Matrix, lanes int, backward bool, work *kernel.Matrix) {
	for k := 0; lanes<<k < x.Cols && p.has(k); k++ {
		from, to := x.ColRange(0, x.Cols-lanes<<k), x.ColRange(lanes<<k, x.Cols)
		if backward {
			from, to = to, from
		}
		work.Resize(x.Rows, from.Cols)
		kernel.MatMul(*work, p.list[k], from)
		add(to, 1, *work)
	}
}
