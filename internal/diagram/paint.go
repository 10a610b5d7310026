package diagram

import "math"

// picture is a diagram reduced to marks, in the order in which they are painted.
type picture struct {
	marks  []any // each is a patch, a stroke, an arrowhead or a caption
	bounds box
}

// patch is a rounded rectangle. An empty colour is not painted.
type patch struct {
	box
	radius       float64
	fill, border string
}

type stroke struct {
	curve
	color  string
	width  float64
	dashed bool
}

type arrowhead struct {
	corners [3]point
	color   string
}

// caption is a line of text. Its place is on the baseline, at the middle unless it is flush left.
type caption struct {
	text, color string
	at          point
	size        float64
	flush       bool
}

func (p *picture) patch(b box, radius float64, fill, border string) {
	p.marks, p.bounds = append(p.marks, patch{b, radius, fill, border}), p.bounds.union(b)
}

// write centers a line of text on a point or, if it is flush, starts it there.
func (p *picture) write(text string, at point, s style, color string, flush bool) {
	b := around(at, complex(s.width(text), s.height()))
	if flush {
		b = around(at+complex(s.width(text)/2, 0), b.size())
	}
	p.marks = append(p.marks, caption{Shorten(text, s.longest), color, at + complex(0, 0.35*s.size), s.size, flush})
	p.bounds = p.bounds.union(b)
}

// paint lays the panels out in lines, between the title and the notes.
func (d *Diagram) paint() *picture {
	const margin, gap, wrap = 16, 36, 1000
	p := &picture{bounds: box{}}
	p.write(d.title, margin+(margin+8)*1i, titleStyle, ink, true)
	corner := complex(margin, imag(p.bounds.to)+margin)
	for _, own := range d.panels {
		bounds := own.paint().bounds
		if real(corner) > margin && real(corner)+real(bounds.size()) > wrap {
			corner = complex(margin, imag(p.bounds.to)+gap)
		}
		for _, n := range own.nodes {
			n.at += corner - bounds.from
		}
		painted := own.paint()
		p.marks, p.bounds = append(p.marks, painted.marks...), p.bounds.union(painted.bounds)
		corner += complex(real(bounds.size())+gap, 0)
	}
	p.bounds.to += 10i
	for _, note := range d.notes {
		p.write(note, complex(margin, imag(p.bounds.to)+10), noteStyle, muted, true)
	}
	p.bounds = box{0, complex(math.Ceil(real(p.bounds.to))+margin, math.Ceil(imag(p.bounds.to))+margin)}
	return p
}

func (own *panel) paint() *picture {
	p := &picture{bounds: nowhere}
	var curves []curve
	var taken []box
	for _, e := range own.edges {
		curves = append(curves, own.route(e))
		p.edge(e, curves[len(curves)-1])
	}
	for _, n := range own.nodes {
		p.node(n)
		taken = append(taken, n.box())
	}
	for i, e := range own.edges {
		if e.label != "" {
			taken = append(taken, placeLabel(e, i, curves, taken))
			p.patch(taken[len(taken)-1], 4, paper, "")
			p.write(e.label, taken[len(taken)-1].center(), detailStyle, ink, false)
		}
	}
	p.plates(own)
	if own.title != "" {
		p.write(own.title, p.bounds.from-20i, style{14, 100}, ink, true)
	}
	return p
}

func (p *picture) plates(own *panel) {
	b := nowhere
	for _, plate := range own.plates {
		for _, n := range plate.nodes {
			b = b.union(n.box())
			for _, e := range own.edges {
				if e.from == n && e.to == n {
					b = b.union(placeLabel(e, 0, []curve{e.loop()}, nil))
				}
			}
		}
		width := detailStyle.width(plate.label)
		b = box{b.from - (14 + 28i), b.to + 14 + 14i}.union(around(b.center(), complex(width+20, 0)))
		p.patch(b, 8, "", muted)
		p.write(plate.label, b.from+10+14i, detailStyle, muted, true)
	}
}

func (p *picture) edge(e *edge, c curve) {
	width := 1.2 + 2.4*e.weight
	for _, at := range c.samples() {
		p.bounds = p.bounds.union(around(at, 4+4i))
	}
	if !e.plain {
		tip, back := c[3], scale(unit(c[2]-c[3]), 8+1.3*width)
		p.marks = append(p.marks, arrowhead{[3]point{tip, tip + back*(1+0.42i), tip + back*(1-0.42i)}, e.color})
		c[3] += 0.8 * back
	}
	p.marks = append(p.marks, stroke{c, e.color, width, e.dashed})
}

func (p *picture) node(n *node) {
	switch n.shape {
	case exit:
		p.patch(n.box(), n.radius(), paper, ink)
		p.patch(around(n.at, n.size*0.55), n.radius()*0.55, ink, "")
		return
	case entry:
		p.patch(n.box(), n.radius(), ink, "")
		return
	case round, square:
		p.patch(n.box(), n.radius(), n.fill, ink)
	}
	y := -(nameStyle.height() + float64(len(n.lines)-1)*detailStyle.height()) / 2
	for i, line := range n.lines {
		s := lineStyle(i)
		p.write(line, n.at+complex(0, y+s.height()/2), s, inkOn(n.fill), false)
		y += s.height()
	}
}
