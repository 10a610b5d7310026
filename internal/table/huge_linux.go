package table

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// preferHugePages saves most of the page faults of filling a large column. It is only advice.
func preferHugePages(b []byte) {
	const size = 2 << 20
	skip := int(-uintptr(unsafe.Pointer(unsafe.SliceData(b))) % size)
	if pages := (len(b) - skip) / size; pages > 0 {
		_ = unix.Madvise(b[skip:skip+pages*size], unix.MADV_HUGEPAGE)
	}
}
