// Package capacity finds how much memory this process may use.
package capacity

import (
	"math"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// Memory returns the least of the machine's memory, the control group's limit and what the
// resource limits leave, in bytes. It is math.MaxInt64 if none is known.
func Memory() int64 {
	least := uint64(math.MaxInt64)
	for _, limit := range []memlimit.Provider{memlimit.FromSystem, memlimit.FromCgroup, fromResourceLimits} {
		if bytes, err := limit(); err == nil {
			least = min(least, bytes)
		}
	}
	return int64(least)
}
