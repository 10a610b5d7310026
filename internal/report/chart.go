package report

import (
	"fmt"
	"html"
	"html/template"
	"math"
	"strings"

	"github.com/hmmrun/hmmrun/internal/diagram"
)

// Colours that stand for no state.
const (
	black = "#1f2328"
	slate = "#59636e"
	grey  = "#b9c0c8"
	pale  = "#d3d9df"
)

// The page's width, and the margins around a chart's marks.
const (
	pageWidth          = 1000
	left, right, above = 84, 16, 10
)

// chart is an SVG drawing with two axes. Its methods take values, and pass over any NaN.
type chart struct {
	x, y          axis
	width, height float64 // within the axes
	marks         strings.Builder
}

// newChart returns a chart that takes one of so many columns of the page.
func newChart(columns int, height float64, x, y axis) *chart {
	return &chart{x: x.padded(0), y: y.padded(0), width: float64(pageWidth/columns - left - right), height: height}
}

// pixel places a share of a length. Far values are drawn in, since browsers clip huge shapes badly.
func pixel(share, length float64) float64 { return min(max(share, -20), 20) * length }

func (c *chart) across(x float64) float64 { return pixel((x-c.x.from)/(c.x.to-c.x.from), c.width) }
func (c *chart) down(y float64) float64   { return pixel((c.y.to-y)/(c.y.to-c.y.from), c.height) }

// path returns the SVG path through some points, which breaks at each NaN.
func (c *chart) path(xs, ys []float64) string {
	var path strings.Builder
	command := 'M'
	for i, x := range xs {
		if math.IsNaN(x + ys[i]) {
			command = 'M'
			continue
		}
		fmt.Fprintf(&path, "%c%.1f %.1f", command, c.across(x), c.down(ys[i]))
		command = ' '
	}
	return path.String()
}

func (c *chart) line(xs, ys []float64, color string, width float64) {
	fmt.Fprintf(&c.marks, `<path d=%q fill="none" stroke=%q stroke-width="%g"/>`, c.path(xs, ys), color, width)
}

func (c *chart) dashes(x0, y0, x1, y1 float64) {
	fmt.Fprintf(&c.marks, `<path d=%q stroke=%q stroke-dasharray="3 4"/>`, c.path([]float64{x0, x1}, []float64{y0, y1}), slate)
}

// band fills between two lines.
func (c *chart) band(xs, lows, highs []float64, color string) {
	var path strings.Builder
	for from, to := 0, 0; from < len(xs); from = to + 1 {
		for to = from; to < len(xs) && !math.IsNaN(lows[to]+highs[to]); {
			to++
		}
		path.WriteString(c.path(xs[from:to], highs[from:to]))
		for i := to - 1; i >= from; i-- {
			fmt.Fprintf(&path, " %.1f %.1f", c.across(xs[i]), c.down(lows[i]))
		}
	}
	fmt.Fprintf(&c.marks, `<path d=%q fill=%q/>`, path.String(), color)
}

func (c *chart) bar(from, to, low, high float64, color string) {
	if math.Abs(c.down(low)-c.down(high)) >= 0.05 {
		c.band([]float64{from, to}, []float64{low, low}, []float64{high, high}, color)
	}
}

// cloud gathers dots, so that each colour is one path.
type cloud struct {
	*chart
	size   float64
	colors []string
	paths  map[string]*strings.Builder
}

// cloud returns a cloud whose dots are as large as so many of them allow.
func (c *chart) cloud(dots int) *cloud {
	return &cloud{chart: c, size: min(max(12-2.6*math.Log10(float64(dots)), 2.6), 6), paths: map[string]*strings.Builder{}}
}

// dot adds a dot or, for a point beyond the axes, a triangle at their edge.
func (c *cloud) dot(x, y float64, color string) {
	if math.IsNaN(x + y) {
		return
	}
	if c.paths[color] == nil {
		c.colors, c.paths[color] = append(c.colors, color), new(strings.Builder)
	}
	if c.x.holds(x) && c.y.holds(y) {
		fmt.Fprintf(c.paths[color], "M%.1f %.1fh0", c.across(x), c.down(y))
		return
	}
	turn := 0
	switch {
	case y < c.y.from:
		turn = 180
	case x > c.x.to:
		turn = 90
	case x < c.x.from:
		turn = 270
	}
	fmt.Fprintf(&c.marks, `<path d="M0-5 5 4H-5z" transform="translate(%.0f %.0f)rotate(%d)" fill=%q/>`,
		min(max(c.across(x), 5), c.width-5), min(max(c.down(y), 5), c.height-5), turn, color)
}

func (c *cloud) draw() {
	for _, color := range c.colors {
		fmt.Fprintf(&c.marks, `<path class="dots" d=%q stroke=%q stroke-width="%.1f"/>`, c.paths[color].String(), color, c.size)
	}
}

func writeText(svg *strings.Builder, x, y float64, attributes, text string) {
	fmt.Fprintf(svg, `<text x="%.1f" y="%.1f" %s>%s</text>`, x, y, attributes, html.EscapeString(text))
}

// svg returns the finished chart. With no title, the x axis gets no labels: it shares the next chart's.
func (c *chart) svg(description string) template.HTML {
	var body strings.Builder
	for _, t := range c.y.ticks(max(int(c.height/22), 3), 8) {
		fmt.Fprintf(&body, `<path d="M0 %.1fh%g" stroke="#eceff2"/>`, c.down(t.at), c.width)
		writeText(&body, -7, c.down(t.at)+4, `text-anchor="end"`, t.text)
	}
	writeText(&body, -c.height/2, 16-left, `class="title" text-anchor="middle" transform="rotate(-90)"`, diagram.Shorten(c.y.title, int(c.height/6.5)+2))
	fmt.Fprintf(&body, `<svg width="%g" height="%g">%s</svg><path d="M0 0V%[2]gH%[1]g" fill="none" stroke=%[4]q/>`, c.width, c.height, &c.marks, slate)
	height := above + c.height + c.writeXAxis(&body)
	return template.HTML(fmt.Sprintf(`<svg class="chart" width="%[1]g" height="%[2]g" viewBox="%[3]d %[4]d %[1]g %[2]g" role="img" aria-label="%[5]s">%[6]s</svg>`,
		left+c.width+right, height, -left, -above, html.EscapeString(diagram.Shorten(description, 200)), &body))
}

// writeXAxis returns the height that the axis takes.
func (c *chart) writeXAxis(svg *strings.Builder) float64 {
	room := 55.0
	if c.x.dates {
		room = 80
	}
	ticks, longest, depth := c.x.ticks(max(int(c.width/room), 4), 14), 0, 18.0
	for _, t := range ticks {
		longest = max(longest, len([]rune(t.text)))
	}
	slanted := float64(7*longest*len(ticks)) > c.width
	for _, t := range ticks {
		fmt.Fprintf(svg, `<path d="M%.1f %gv4" stroke=%q/>`, c.across(t.at), c.height, slate)
		switch x := c.across(t.at); {
		case c.x.title == "":
		case slanted:
			depth = 12 + 5.5*float64(longest)
			writeText(svg, 0, 0, fmt.Sprintf(`text-anchor="end" transform="translate(%.1f %g)rotate(-45)"`, x+3, c.height+13), t.text)
		default:
			writeText(svg, min(x, c.width+right-3.7*float64(len(t.text))), c.height+depth, `text-anchor="middle"`, t.text)
		}
	}
	if c.x.title == "" {
		return 10
	}
	writeText(svg, c.width/2, c.height+depth+19, `class="title" text-anchor="middle"`, diagram.Shorten(c.x.title, int(c.width/6.5)))
	return depth + 30
}

// area fills from a line down to zero.
func (c *chart) area(xs, ys []float64, color string) {
	fmt.Fprintf(&c.marks, `<path d="%sV%.1fH%.1fz" fill=%q shape-rendering="crispEdges"/>`, c.path(xs, ys), c.down(0), c.across(xs[0]), color)
}
