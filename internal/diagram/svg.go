package diagram

import (
	"cmp"
	"fmt"
	"html"
	"io"
	"strings"
)

func (d *Diagram) writeSVG(w io.Writer) error {
	var svg strings.Builder
	p := d.paint()
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%[1]g" height="%[2]g" viewBox="0 0 %[1]g %[2]g" role="img" aria-label="%[3]s" font-family="Helvetica, Arial, sans-serif">`+"\n",
		real(p.bounds.to), imag(p.bounds.to), html.EscapeString(oneLine(d.title)))
	fmt.Fprintf(&svg, "<rect width=\"100%%\" height=\"100%%\" fill=%q/>\n", paper)
	for _, mark := range p.marks {
		switch m := mark.(type) {
		case patch:
			fmt.Fprintf(&svg, `<rect x="%.1f" y="%.1f" width="%.1f" height="%.1f" rx="%.1f" fill=%q stroke=%q/>`,
				real(m.from), imag(m.from), real(m.size()), imag(m.size()), m.radius, cmp.Or(m.fill, "none"), cmp.Or(m.border, "none"))
		case stroke:
			fmt.Fprintf(&svg, `<path d="M%sC%s" fill="none" stroke=%q stroke-width="%.1f"%s/>`,
				coordinates(m.curve[0]), coordinates(m.curve[1:]...), m.color, m.width, when(m.dashed, ` stroke-dasharray="5 4"`))
		case arrowhead:
			fmt.Fprintf(&svg, `<polygon points=%q fill=%q/>`, coordinates(m.corners[:]...), m.color)
		case caption:
			fmt.Fprintf(&svg, `<text x="%.1f" y="%.1f" font-size="%g" fill=%q%s>%s</text>`,
				real(m.at), imag(m.at), m.size, m.color, when(!m.flush, ` text-anchor="middle"`), html.EscapeString(m.text))
		}
		svg.WriteByte('\n')
	}
	_, err := io.WriteString(w, svg.String()+"</svg>\n")
	return err
}

func coordinates(points ...point) string {
	var pairs []string
	for _, p := range points {
		pairs = append(pairs, fmt.Sprintf("%.1f,%.1f", real(p), imag(p)))
	}
	return strings.Join(pairs, " ")
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}
