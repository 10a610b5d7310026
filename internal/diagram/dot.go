package diagram

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
)

// Within a label, Graphviz expands both escapes, such as \N, and entities, such as &lt;.
var dotEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;")

func dotLabel(lines ...string) string {
	var escaped []string
	for _, line := range lines {
		escaped = append(escaped, dotEscapes.Replace(oneLine(line)))
	}
	return `"` + strings.Join(escaped, `\n`) + `"`
}

var dotShapes = map[shape]string{round: "ellipse", square: "box", bare: "plaintext", entry: "point", exit: "doublecircle"}

func (d *Diagram) writeDOT(to io.Writer) error {
	w := bufio.NewWriter(to)
	fmt.Fprintf(w, "digraph {\n  label=%s\n", dotLabel(append([]string{d.title}, d.notes...)...))
	fmt.Fprint(w, "  fontname=Helvetica\n  node [fontname=Helvetica]\n  edge [fontname=Helvetica, fontsize=11]\n")
	for i, p := range d.panels {
		if p.title != "" {
			fmt.Fprintf(w, "  subgraph cluster_%d {\n  label=%s\n", i, dotLabel(p.title))
		}
		p.writeDOT(w, fmt.Sprintf("p%d_", i))
		fmt.Fprint(w, when(p.title != "", "  }\n"))
	}
	fmt.Fprint(w, "}\n")
	return w.Flush()
}

func (p *panel) writeDOT(w io.Writer, prefix string) {
	ids, declared := map[*node]string{}, map[string]bool{}
	for i, n := range p.nodes {
		id := prefix + cmp.Or(n.id, fmt.Sprint(i))
		if ids[n] = id; !declared[id] {
			fmt.Fprintf(w, "  %s [%slabel=%s, shape=%s%s]\n", id, when(n.shape == entry, "x"), dotLabel(n.lines...), dotShapes[n.shape],
				when(n.fill != "", fmt.Sprintf(", style=filled, fillcolor=%q, fontcolor=%q", n.fill, inkOn(n.fill))))
		}
		declared[id] = true
	}
	for i, plate := range slices.Backward(p.plates) {
		fmt.Fprintf(w, "  subgraph cluster_%splate%d { label=%s; labelloc=t; labeljust=l", prefix, i, dotLabel(plate.label))
		for _, n := range plate.nodes {
			fmt.Fprint(w, "; ", ids[n])
		}
		fmt.Fprintln(w)
	}
	fmt.Fprint(w, strings.Repeat("  }\n", len(p.plates)))
	for _, e := range p.edges {
		if p.level && imag(e.from.at) == imag(e.to.at) {
			fmt.Fprintf(w, "  { rank=same; %s; %s }\n", ids[e.from], ids[e.to])
		}
		fmt.Fprintf(w, "  %s -> %s [color=%q%s%s%s]\n", ids[e.from], ids[e.to], e.color, when(e.label != "", ", label="+dotLabel(e.label)),
			when(e.dashed, ", style=dashed"), when(e.plain, ", dir=none"))
	}
}
