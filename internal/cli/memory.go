package cli

import (
	"runtime/debug"

	"github.com/dustin/go-humanize"

	"github.com/hmmrun/hmmrun/internal/capacity"
	_ "github.com/hmmrun/hmmrun/internal/capacity/onearena" // for "ulimit -v"
	"github.com/hmmrun/hmmrun/internal/job"
)

// leastMemory is the smallest --memory that the program can keep to.
const leastMemory = 100_000_000

// limitMemory settles the memory of the whole process, and holds the garbage collector to it.
func (a *app) limitMemory() error {
	a.memory = max(capacity.Memory(), leastMemory) // a small job is worth trying under any limit
	if a.memoryFlag != "" {
		bytes, err := humanize.ParseBytes(a.memoryFlag)
		if err != nil || bytes < leastMemory {
			return usage("--memory takes a size of at least %s, such as 500MB or 4GiB, not %q", humanize.Bytes(leastMemory), a.memoryFlag)
		}
		a.memory = int64(min(bytes, uint64(a.memory)))
	}
	debug.SetMemoryLimit(min(job.HeapShare(a.memory), debug.SetMemoryLimit(-1))) // GOMEMLIMIT may be lower
	return nil
}

// collectSooner keeps garbage from growing as large as the data. Columns hold no pointers, so they
// add nothing to the cost of a collection.
func collectSooner(data *job.Data) {
	const large = 4 << 20 // cells
	if data.Rows*len(data.Columns) > large && !data.Spilled() {
		debug.SetGCPercent(40)
	}
}
