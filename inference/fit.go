package inference

import (
	"context"

	"github.com/hmmrun/hmmrun/graph"
)

// Settings steer a fit.
type Settings struct {
	Restarts      int // zero chooses by the size of the job
	MaxIterations int
	Tolerance     float64
	Accelerate    bool
	Seed          uint64
	Threads       int
	// Crawl, if positive, gives up a long run on the whole data whose later half has gained less than this.
	Crawl float64
}

// DefaultSettings are those of a fit with no options, on one thread.
var DefaultSettings = Settings{MaxIterations: 2000, Tolerance: 1e-5, Accelerate: true, Seed: 1, Threads: 1}

// Fit is the outcome of fitting a graph.
type Fit struct {
	Run
	// Restarts counts the starting points, and AtBest those that reached this optimum.
	Restarts, AtBest int
	// Notes say what a reader should know about the optimum, in words.
	Notes []string
	// Unsound says that every optimum found had a collapsed state, so the likelihood means little.
	Unsound bool
}

// Progress is how far a fit has come.
type Progress struct {
	Started, Restarts int
	// Best is the best run on the whole data so far, or nil. It is valid only during the call.
	Best *Run
	// Rest, if it has candidates, lets another call of Finish carry on from here. It is valid only during the call.
	Rest Shortlist
}

// Fitter fits one graph.
type Fitter struct {
	Graph *graph.Graph
	Settings
	// Data is the data or, if Whole is set, a part of it to search on.
	Data  *graph.Data
	Whole Expecter
	// Report, if set, is told of progress, by one goroutine at a time.
	Report func(Progress)
}

// Candidate is an optimum, or only a start, that Search hands to Finish. It holds plain values.
type Candidate struct {
	Run
	Verdict
	// Starts counts the starting points that led here.
	Starts int
	// Limit, if positive, is the iterations that Finish has allowed it so far.
	Limit int
}

// Shortlist is the outcome of a search.
type Shortlist struct {
	// Candidates are in order of preference.
	Candidates []Candidate
	Restarts   int
}

// Fit searches for the best sound optimum. If ctx ends first, it returns the best so far, if there
// is any, together with the error.
func (f *Fitter) Fit(ctx context.Context) (*Fit, error) {
	list, err := f.Search(ctx)
	if len(list.Candidates) == 0 {
		return nil, err
	}
	return f.Finish(ctx, list)
}

func (f *Fitter) report(p Progress) {
	if f.Report != nil {
		f.Report(p)
	}
}
