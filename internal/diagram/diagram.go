// Package diagram draws a model: in plate notation, unfolded in time, as a state diagram, or as
// the plan that inference runs.
//
// Each view is a ring or a few rows, so it places its own nodes and needs no layout engine.
// Lengths are in pixels, with y downwards. Any text may be a user's, and each format escapes it.
package diagram

import (
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/hmmrun/hmmrun/graph"
)

// Diagram is one view of a model.
type Diagram struct {
	title  string
	panels []*panel
	notes  []string
}

// Views and Formats list the choices, with the default first.
var (
	Views   = []string{"plate", "unfolded", "states", "plan"}
	Formats = []string{"dot", "svg", "png"}
)

// limits keep a picture readable.
type limits struct {
	nodes  int     // latents, observed nodes or tables
	states int     // on one ring
	moves  int     // on one ring
	least  float64 // share of the chance of leaving, or of starting, that gets an arrow
	trace  float64 // a chance below it passes for zero
}

var (
	readable = limits{nodes: 8, states: 20, moves: 40, least: 0.005, trace: 1e-6}
	// DOT is for other programs, so it leaves nothing out.
	unlimited = limits{nodes: math.MaxInt, states: math.MaxInt, moves: math.MaxInt}
)

// Write draws one of the Views of a graph, in one of the Formats.
func Write(w io.Writer, g *graph.Graph, view, format string) error {
	draw := map[string]func(*graph.Graph, limits) *Diagram{"plate": plate, "unfolded": unfolded, "states": states, "plan": plan}[view]
	switch {
	case draw == nil:
		return fmt.Errorf("there is no view %q", view)
	case format == "dot":
		return draw(g, unlimited).writeDOT(w)
	case format == "svg":
		return draw(g, readable).writeSVG(w)
	case format == "png":
		return draw(g, readable).writePNG(w)
	}
	return fmt.Errorf("there is no format %q", format)
}

func (d *Diagram) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(d.notes, note) {
		d.notes = append(d.notes, note)
	}
}

// panel is one connected drawing.
type panel struct {
	title  string
	nodes  []*node
	edges  []*edge
	plates []frame // from the innermost out
	level  bool    // Graphviz too should keep its horizontal edges horizontal
}

// frame is a plate: a box around what repeats. It also holds the plates before it.
type frame struct {
	label string
	nodes []*node
}

type shape int

const (
	round  shape = iota // a random variable or a state
	square              // something given, or a factor
	bare                // text alone
	entry               // where a sequence starts
	exit                // where it stops
)

type node struct {
	// id, if set, joins nodes that a picture repeats to spare its arrows a crossing.
	id    string
	lines []string // a name, and then details
	shape shape
	fill  string
	at    point
	size  point
}

type edge struct {
	from, to *node
	label    string
	color    string
	weight   float64 // from 0 to 1; it thickens the line
	// bend is how far the middle lies to the left of the straight line. If it is zero,
	// the edge bends only to get round a node.
	bend float64
	// side is the direction in which a loop sticks out.
	side          point
	dashed, plain bool // a plain edge has no arrowhead
}

func (p *panel) add(s shape, fill string, lines ...string) *node {
	n := &node{lines: lines, shape: s, fill: fill}
	for i, line := range lines {
		style := lineStyle(i)
		n.size = complex(max(real(n.size), style.width(line)), imag(n.size)+style.height())
	}
	switch s {
	case round:
		height := max(imag(n.size)+24, 52)
		n.size = complex(max(real(n.size)+imag(n.size)/2+16, height), height)
	case square:
		n.size += 20 + 14i
	case bare:
		n.size += 8 + 8i
	case entry, exit:
		n.size = 14 + 14i
	}
	p.nodes = append(p.nodes, n)
	return n
}

func (p *panel) join(from, to *node) *edge {
	e := &edge{from: from, to: to, color: ink}
	p.edges = append(p.edges, e)
	return e
}

// spread puts nodes side by side around a center, and returns the width that they take.
func spread(nodes []*node, center point, gap float64) float64 {
	width := -gap
	for _, n := range nodes {
		width += real(n.size) + gap
	}
	x := -width / 2
	for _, n := range nodes {
		n.at = center + complex(x+real(n.size)/2, 0)
		x += real(n.size) + gap
	}
	return max(width, 0)
}
