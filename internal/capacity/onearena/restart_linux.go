//go:build cgo

package onearena

import (
	"os"
	"syscall"
)

// With so few imports, this runs before other packages start threads.

func init() {
	const variable, unlimited = "MALLOC_ARENA_MAX", ^uint64(0)
	var limit syscall.Rlimit
	if _, set := syscall.Getenv(variable); set || syscall.Getrlimit(syscall.RLIMIT_AS, &limit) != nil || limit.Cur == unlimited {
		return
	}
	_ = syscall.Exec("/proc/self/exe", os.Args, append(syscall.Environ(), variable+"=1")) // failing that, go on as we are
}
