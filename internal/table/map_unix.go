//go:build unix

package table

import (
	"os"

	"golang.org/x/sys/unix"
)

const canMap = true

func mapFile(f *os.File, size int) ([]byte, error) {
	return unix.Mmap(int(f.Fd()), 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
}

func unmapFile(m []byte) error { return unix.Munmap(m) }

// dropPages loses nothing, because the mapping is shared with its file. It is only advice.
func dropPages(m []byte) { _ = unix.Madvise(m, unix.MADV_DONTNEED) }
