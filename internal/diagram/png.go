package diagram

import (
	"io"
	"math"

	"github.com/fogleman/gg"
	"golang.org/x/image/font/opentype"
)

func (d *Diagram) writePNG(w io.Writer) error {
	const mostPixels = 25e6
	p := d.paint()
	width, height := real(p.bounds.to), imag(p.bounds.to)
	// gg scales neither the width of lines nor the outlines of letters, so all is zoomed here.
	zoom := min(2, math.Sqrt(mostPixels/(width*height)))
	xy := func(p point) (x, y float64) { return zoom * real(p), zoom * imag(p) }
	c := gg.NewContext(int(zoom*width), int(zoom*height))
	c.SetHexColor(paper)
	c.Clear()
	for _, mark := range p.marks {
		switch m := mark.(type) {
		case patch:
			x, y := xy(m.from)
			c.DrawRoundedRectangle(x, y, zoom*real(m.size()), zoom*imag(m.size()), zoom*m.radius)
			finish(c, m.fill, m.border, zoom)
		case stroke:
			for _, at := range m.samples() {
				c.LineTo(xy(at))
			}
			if m.dashed {
				c.SetDash(4*zoom, 5*zoom)
			}
			finish(c, "", m.color, zoom*m.width)
			c.SetDash()
		case arrowhead:
			for _, corner := range m.corners {
				c.LineTo(xy(corner))
			}
			finish(c, m.color, "", 0)
		case caption:
			face, err := opentype.NewFace(typeface(), &opentype.FaceOptions{Size: zoom * m.size, DPI: 72})
			if err != nil {
				return err
			}
			c.SetFontFace(face)
			c.SetHexColor(m.color)
			x, y := xy(m.at)
			if length, _ := c.MeasureString(m.text); !m.flush {
				x -= length / 2
			}
			c.DrawString(m.text, x, y)
		}
	}
	return c.EncodePNG(w)
}

// finish paints the current path.
func finish(c *gg.Context, fill, border string, width float64) {
	if fill != "" {
		c.SetHexColor(fill)
		c.FillPreserve()
	}
	if border != "" {
		c.SetHexColor(border)
		c.SetLineWidth(width)
		c.StrokePreserve()
	}
	c.ClearPath()
}
