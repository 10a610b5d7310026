//go:build unix

package memory

import (
	"os"
	"os/exec"
	"unsafe"

	"golang.org/x/sys/unix"
)

func extend(file *os.File, size int) error { return file.Truncate(int64(size)) }

func mapValues(file *os.File, position, n int) ([]float64, error) {
	start, err := unix.MmapPtr(int(file.Fd()), int64(position)*valueSize, nil, uintptr(n)*valueSize,
		unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, err
	}
	return unsafe.Slice((*float64)(start), n), nil
}

func unmap(data []float64) {
	_ = unix.MunmapPtr(unsafe.Pointer(&data[0]), uintptr(len(data))*valueSize)
}

func inherit(cmd *exec.Cmd, file *os.File) (uintptr, error) {
	cmd.ExtraFiles = append(cmd.ExtraFiles, file)
	return uintptr(2 + len(cmd.ExtraFiles)), nil
}
