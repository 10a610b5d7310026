// Package cluster fits models on many machines, with Temporal to schedule and retry the work.
//
// A Client writes a plan to a folder that all workers see, and starts a fit workflow. Its driver, an
// activity, runs the ordinary inference.Fitter. Whenever that needs the rows, the driver starts a
// short pass workflow, which has each shard answer one order. So no history grows with the
// iterations, and the driver's checkpoint is all that a successor needs.
//
// Temporal sees only names of folders and queues. Plans, parameters, statistics, rows and error
// messages are files in the fit's folder.
package cluster

import (
	"encoding/gob"
	"slices"

	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/inference"
	"github.com/hmmrun/hmmrun/internal/table"
	"github.com/hmmrun/hmmrun/specs"
)

// The files of a fit's folder, besides those of its passes.
const (
	planFile       = "plan"
	schemaFile     = "schema"
	checkpointFile = "checkpoint"
	resultFile     = "result"
)

func init() { // the types of an attribute's value
	gob.Register(specs.Array{})
	gob.Register(map[string][]string{})
}

// plan is one fit. It holds the model as evaluated, so a worker opens no spec and no npy file.
type plan struct {
	Spec     specs.Spec // with one model
	Settings inference.Settings
	Request  table.Request // with no paths
	// NoMissing stands for an empty Request.Missing, which gob would turn into the default.
	NoMissing bool
	Shards    []shard

	Skip       int // these three are as in job.Problem
	Kept       []graph.Span
	Unfinished bool
}

func (p *plan) compile(families graph.Families, schema graph.Schema) (*graph.Graph, error) {
	return graph.Compile(&p.Spec, p.Spec.Models[0], families, schema)
}

// request says how to read some files, taking the wants at the given places as symbols.
func (p *plan) request(files shard, textual []int) table.Request {
	r := p.Request
	r.Paths, r.Columns = files.paths(), slices.Clone(r.Columns)
	for _, i := range textual {
		r.Columns[i].Kind = table.Symbols
	}
	if p.NoMissing {
		r.Missing = []string{}
	}
	return r
}

// reading is what makes every worker see the same cells in a shard.
type reading struct {
	Textual   []int    // the wants of either kind that hold text in some shard
	Checksums []uint32 // of each shard, once it has been read
}

// checkpoint is how far a fit has come.
type checkpoint struct {
	Reading      reading
	Owners       []string // the queue of the worker that holds each shard, if one does
	Observations float64
	Progress     inference.Progress
}

// result is a finished fit.
type result struct {
	Fit          inference.Fit
	Observations float64
}
