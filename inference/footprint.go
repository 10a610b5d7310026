package inference

import "github.com/hmmrun/hmmrun/graph"

// PassMemory estimates the bytes that scoring or decoding so many rows holds, besides its outputs.
func PassMemory(g *graph.Graph, rows, threads int) int64 {
	return passMemory(g, rows, threads, widest*pieceRows*3/2)
}

// stepMemory is the same for an E-step, which keeps longer sequences whole.
func stepMemory(g *graph.Graph, rows, threads int) int64 {
	return passMemory(g, rows, threads, widest*mostPieceRows)
}

// passMemory takes the most rows in a sweep.
func passMemory(g *graph.Graph, rows, threads, longest int) int64 {
	if g.Engine == graph.LinearGaussian {
		return 8 * int64(threads) * int64(8*len(g.Values)+g.Statistics)
	}
	t, err := g.Trellis(1)
	if err != nil {
		return 0 // the pass will report it
	}
	states, edges := t.States, 0
	for _, stage := range t.Stages {
		edges += len(stage.Edges)
	}
	for _, l := range g.Latents {
		if l.Duration != nil {
			states = min(64*states, graph.MaxJoint) // a typical depth
		}
	}
	width := states + t.Classes + len(g.Columns)
	const narrowest = 12 * pieceRows // rows in a sweep
	kept := min(max(sweepRows(g, states, width), narrowest), longest, rows*3/2)
	seams := 4 * states * (2 * rows / pieceRows)
	if g.Engine == graph.IndependentRows {
		kept, seams = min(rows, pieceRows)*3/2, 0
	}
	// The chain holds its moves both ways round, as chances and as logarithms.
	shared, own := 2*len(g.Values)+4*edges+seams, kept*width+g.Statistics+edges
	return 8 * (int64(shared) + int64(min(threads, 1+rows/pieceRows))*int64(own))
}

// Memory estimates the bytes that Fit holds at its peak, besides the graph and the data.
func (f *Fitter) Memory() int64 {
	g, rows := f.Graph, f.Data.Rows()
	const vectorsInRun, sharesInTrial, optimaKept = 12, 3, 8
	run := 8 * vectorsInRun * int64(max(len(g.Values), g.Statistics))
	part, states := rows, 0
	if !IsSmall(g, f.Data) {
		part = partRows(g) * 3 / 2
	}
	for _, l := range g.Latents {
		states += len(l.States) + 2*l.Dimension
	}
	shares, trials := 8*int64(part)*int64(states), int64(min(f.Threads, batchSize))
	kept := optimaKept * (shares + run/4)
	if f.Restarts == 1 || g.Unwritten() == nil {
		trials, kept = 1, shares
	}
	search := 3*8*int64(part)*int64(len(g.Columns)) + kept + trials*(run+sharesInTrial*shares+stepMemory(g, part, max(f.Threads/int(trials), 1)))
	return max(search, run+shares+stepMemory(g, rows, f.Threads))
}
