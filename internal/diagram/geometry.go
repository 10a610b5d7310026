package diagram

import (
	"math"
	"math/cmplx"
)

// point is x + iy, so that points add, scale and turn.
type point = complex128

func scale(p point, by float64) point { return p * complex(by, 0) }
func unit(p point) point              { return scale(p, 1/max(cmplx.Abs(p), 1e-9)) }

// box is a rectangle, from its top left to its bottom right.
type box struct{ from, to point }

var nowhere = box{complex(math.Inf(1), math.Inf(1)), complex(math.Inf(-1), math.Inf(-1))}

func around(center, size point) box { return box{center - size/2, center + size/2} }

func (b box) size() point   { return b.to - b.from }
func (b box) center() point { return (b.from + b.to) / 2 }

func (b box) union(c box) box {
	return box{
		complex(min(real(b.from), real(c.from)), min(imag(b.from), imag(c.from))),
		complex(max(real(b.to), real(c.to)), max(imag(b.to), imag(c.to))),
	}
}

func (b box) overlaps(c box) bool {
	return real(b.from) < real(c.to) && real(c.from) < real(b.to) && imag(b.from) < imag(c.to) && imag(c.from) < imag(b.to)
}

func (n *node) box() box { return around(n.at, n.size) }

func (n *node) radius() float64 {
	if n.shape == square || n.shape == bare {
		return 3
	}
	return imag(n.size) / 2
}

// distance returns how far a point lies outside a node; it is negative inside.
func (n *node) distance(p point) float64 {
	p -= n.at
	x, y := math.Abs(real(p))-real(n.size)/2+n.radius(), math.Abs(imag(p))-imag(n.size)/2+n.radius()
	return math.Hypot(max(x, 0), max(y, 0)) - n.radius()
}

// rim returns where a ray from a node's center leaves it.
func (n *node) rim(direction point) point {
	p := n.at
	for n.distance(p) < 0 {
		p += unit(direction) / 2
	}
	return p
}

// curve is a cubic Bézier curve.
type curve [4]point

func (c curve) at(t float64) point {
	s := 1 - t
	return scale(c[0], s*s*s) + scale(c[1], 3*s*s*t) + scale(c[2], 3*s*t*t) + scale(c[3], t*t*t)
}

// samples returns evenly spread points of the curve.
func (c curve) samples() (points [41]point) {
	for i := range points {
		points[i] = c.at(float64(i) / float64(len(points)-1))
	}
	return points
}

// bent returns the edge's curve, from rim to rim.
func (e *edge) bent(bend float64) curve {
	pull := (e.from.at+e.to.at)/2 + scale(unit(e.to.at-e.from.at)*-1i, 2*bend)
	from, to := e.from.rim(pull-e.from.at), e.to.rim(pull-e.to.at)
	pull = (from+to)/2 + scale(unit(to-from)*-1i, 1.6*bend)
	return curve{from, (from + 2*pull) / 3, (to + 2*pull) / 3, to}
}

func (e *edge) loop() curve {
	const reach = 52
	n, turn := e.from, cmplx.Rect(1, 0.5)
	tip := n.rim(e.side) - n.at
	from, to := n.rim(tip+e.side*-14i), n.rim(tip+e.side*14i)
	return curve{from, from + reach*e.side/turn, to + reach*e.side*turn, to}
}

// route returns the straightest curve that stays clear of the other nodes.
func (p *panel) route(e *edge) curve {
	if e.from == e.to {
		return e.loop()
	}
	best, fewest := e.bent(e.bend), math.MaxInt
	for _, extra := range []float64{0, 15, -15, 30, -30, 45, -45, 60, -60, 80, -80, 110, -110} {
		if e.bend != 0 && extra < 0 {
			continue // that side belongs to the edge back
		}
		c, hits := e.bent(e.bend+extra), 0
		for _, at := range c.samples() {
			for _, n := range p.nodes {
				if n != e.from && n != e.to && n.distance(at) < 7 {
					hits++
				}
			}
		}
		if hits < fewest {
			best, fewest = c, hits
		}
	}
	return best
}

// placeLabel returns the box along a curve that covers least of other labels, nodes and curves.
func placeLabel(e *edge, own int, curves []curve, taken []box) box {
	size := complex(detailStyle.width(e.label)+6, detailStyle.height())
	if e.from == e.to {
		return around(curves[own].at(0.5)+complex(real(e.side)*(real(size)/2+3), imag(e.side)*(imag(size)/2+3)), size)
	}
	best, least := nowhere, math.MaxInt
	for _, t := range []float64{0.5, 0.42, 0.58, 0.34, 0.66, 0.26, 0.74, 0.18, 0.1} {
		b, cost := around(curves[own].at(t), size), 0
		for _, other := range taken {
			if b.overlaps(other) {
				cost += 100
			}
		}
		for i, c := range curves {
			for _, at := range c.samples() {
				if i != own && b.overlaps(around(at, 8+8i)) {
					cost++
				}
			}
		}
		if cost < least {
			best, least = b, cost
		}
	}
	return best
}
