package memory

import (
	"os"

	"golang.org/x/sys/unix"
)

func create() (*os.File, error) {
	descriptor, err := unix.MemfdCreate("hmmrun", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(descriptor), "shared memory"), nil
}
