package cluster

import (
	"maps"
	"os"
	"slices"
	"sync"

	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/inference"
	"github.com/hmmrun/hmmrun/internal/table"
	"github.com/hmmrun/hmmrun/plugins"
)

// cache is what a worker keeps between passes. A task holds its lock throughout, since one task
// uses all the threads.
type cache struct {
	sync.Mutex
	limit  int64
	clock  int
	fits   map[string]*compiled // by folder
	shards map[shardKey]*parsed
}

// compiled is a plan and, once the shards have agreed on a schema, its graph.
type compiled struct {
	plan
	plugins *plugins.Registry
	graph   *graph.Graph
}

// shardKey is the same for all the fits of a run, which read the same columns.
type shardKey struct {
	run, textual string
	shard        int
}

// parsed is a shard in memory.
type parsed struct {
	*table.Table
	checksum uint32
	used     int
	// evaluators holds the rows as each graph reads them.
	evaluators map[*graph.Graph]*inference.Evaluator
}

func newCache(limit int64) *cache {
	return &cache{limit: limit, fits: map[string]*compiled{}, shards: map[shardKey]*parsed{}}
}

// bytes counts the table's columns, and those that a graph derives from them.
func (p *parsed) bytes() int64 {
	columns := map[*float64]bool{}
	note := func(values []float64) {
		if len(values) > 0 {
			columns[&values[0]] = true
		}
	}
	note(p.Times())
	for _, column := range p.Columns {
		note(column.Values)
	}
	for _, e := range p.evaluators {
		note(e.Data.Weights)
		for _, values := range e.Data.Columns {
			note(values)
		}
	}
	return 8 * int64(len(columns)) * int64(p.Rows)
}

// trim drops shards, the least recently used first, until the rest fit or only one is left.
func (c *cache) trim() {
	var total int64
	keys := slices.SortedFunc(maps.Keys(c.shards), func(a, b shardKey) int { return c.shards[b].used - c.shards[a].used })
	for i, key := range keys {
		if total += c.shards[key].bytes(); total > c.limit && i > 0 {
			c.drop(key)
		}
	}
}

func (c *cache) drop(key shardKey) {
	c.shards[key].Close()
	delete(c.shards, key)
}

// sweep forgets the runs that have ended, which it knows by their folders being gone.
func (c *cache) sweep() {
	if !c.TryLock() {
		return
	}
	defer c.Unlock()
	c.forget(func(path string) bool {
		_, err := os.Stat(path)
		return err != nil
	})
}

func (c *cache) close() {
	c.Lock()
	defer c.Unlock()
	c.forget(func(string) bool { return true })
}

func (c *cache) forget(gone func(folder string) bool) {
	for path, fit := range c.fits {
		if gone(path) {
			fit.plugins.Close()
			delete(c.fits, path)
		}
	}
	for key := range c.shards {
		if gone(key.run) {
			c.drop(key)
		}
	}
}
