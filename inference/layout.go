package inference

import (
	"cmp"
	"slices"

	"github.com/hmmrun/hmmrun/graph"
)

const (
	pieceRows     = 1024 // long enough to dwarf its margins, short enough to stay in cache
	mostPieceRows = 8 * pieceRows
	sweepMemory   = 24 << 20  // bytes that one sweep should keep
	nearMemory    = 4 << 20   // bytes past which a sweep's tiles have left the cache by the time it returns to them
	cacheMemory   = 512 << 10 // bytes
	callValues    = 1 << 16   // log-likelihoods in one call to another process
	manyStates    = 24
	widest        = 32 // lanes
)

// width returns how many values a sweep keeps of each row.
func (p *pass) width() int { return p.States + p.Classes + len(p.data.Columns) }

// keptRows returns how many rows of that width fit in a sweep's memory.
func keptRows(width int) int { return sweepMemory / (8 * width) }

// sweepRows returns the most rows that a sweep keeps to spare its sequences the margins of cuts.
// With few states, those cost less than the memory, unless the chain is slow to forget.
func sweepRows(g *graph.Graph, states, width int) int {
	rows := keptRows(width)
	if g.Ergodic() && states < manyStates {
		rows = min(rows, widest*pieceRows)
	}
	return rows * 3 / 2
}

// tasks returns the least number of tasks: two, if the work is worth a second thread.
func (p *pass) tasks() int {
	work := 16 * (p.States + len(p.data.Columns))
	for _, stage := range p.Stages {
		work += len(stage.Edges)
	}
	if work*p.data.Rows() > 1<<22 {
		return 2
	}
	return 1
}

// chooseLanes returns how many pieces to sweep side by side. Pieces of a long sequence must be long to
// be worth their margins, but whole sequences have none.
func (p *pass) chooseLanes() int {
	rows := p.data.Rows()
	pieces := max(rows/pieceRows*2, rows/p.longest)
	if rows >= pieceRows {
		pieces = max(pieces, 8*p.tasks())
	}
	most := widest
	if p.chances.stages[0].dense && p.States >= manyStates && p.States <= 256 { // as fast in half the lanes, and then stays in cache
		most /= 2
	}
	for lanes := most; lanes >= 8; lanes /= 2 {
		if lanes*p.tasks() <= pieces && (lanes == 8 || keptRows(p.width()) >= lanes*pieceRows/4) {
			return lanes
		}
	}
	return 1
}

// longestPiece is the most rows that a piece, or a margin, may have.
func (p *pass) longestPiece() int {
	return min(max(keptRows(p.width())/p.lanes, pieceRows), mostPieceRows)
}

// shortestPiece is the length that suits pieces with no margins: a sweep of them should stay in
// cache, yet outweigh the adding up of its tally, and any calls to another process.
func (p *pass) shortestPiece() int {
	return max(keptRows(p.width())/(sweepMemory/cacheMemory), 4*p.size/p.States, 1<<11, p.callRows()) / p.lanes
}

// callRows is how many rows hide a call to another process. Many more would no longer fit in cache.
func (p *pass) callRows() int {
	if !p.remote {
		return 0
	}
	return callValues / p.States
}

// layOut cuts spans of whole sequences into pieces. It keeps sequences whole if the idle lanes cost
// less than margins would; otherwise pieces are even, and those of one sequence follow each other.
func (p *pass) layOut(spans []graph.Span, margin int) []graph.Span {
	rows, round := 0, p.lanes*p.tasks()
	for _, span := range spans {
		rows += span.Len()
	}
	length := max(pieceRows*7/8, 8*margin, p.callRows()/p.lanes)
	length = ceilDiv(rows, round*max(rows/(length*round), ceilDiv(rows, p.longestPiece()*round)))
	whole, steps := p.wholePieces(spans, min(length, p.shortestPiece())), 0
	for i := 0; i < len(whole); i += p.lanes {
		steps += whole[i].Len()
	}
	steps = max(steps, whole[0].Len()*p.tasks())
	allowed := float64(rows/p.lanes) * (1.05 + 1.5*float64(margin)/float64(length))
	if !p.Graph.Ergodic() { // such a chain is slow to forget, so a cut would likely fail
		allowed *= 3
	}
	longest := max(min(sweepRows(p.Graph, p.States, p.width())/p.lanes, mostPieceRows), pieceRows, length)
	if p.Statistics == nil { // only an E-step is allowed the extra memory; see PassMemory
		longest = min(longest, p.longestPiece())
	}
	if whole[0].Len() <= longest && float64(steps) <= allowed {
		return whole
	}
	var even []graph.Span
	for _, span := range spans {
		even = appendEven(even, span, length)
	}
	return even
}

// wholePieces groups sequences into pieces of about the given length, longest first.
func (p *pass) wholePieces(spans []graph.Span, length int) (pieces []graph.Span) {
	for _, span := range spans {
		for from := span.From; from < span.To; {
			to := p.data.Sequence(p.data.SequenceOf(min(from+length, span.To) - 1)).To
			pieces, from = append(pieces, graph.Span{From: from, To: to}), to
		}
	}
	sortLongestFirst(pieces)
	return pieces
}

func sortLongestFirst(spans []graph.Span) {
	slices.SortStableFunc(spans, func(a, b graph.Span) int { return cmp.Compare(b.Len(), a.Len()) })
}

// appendEven cuts a span into even pieces of at most the given length.
func appendEven(pieces []graph.Span, span graph.Span, length int) []graph.Span {
	n := ceilDiv(span.Len(), length)
	for i := range n {
		pieces = append(pieces, graph.Span{From: span.From + i*span.Len()/n, To: span.From + (i+1)*span.Len()/n})
	}
	return pieces
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
