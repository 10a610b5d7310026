package memory

import (
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// create returns a file that Windows keeps in its cache, and deletes with its last handle.
func create() (*os.File, error) {
	path := filepath.Join(os.TempDir(), "hmmrun"+rand.Text())
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return nil, err
	}
	handle, err := windows.CreateFile(name, windows.GENERIC_READ|windows.GENERIC_WRITE, 0, nil,
		windows.CREATE_NEW, windows.FILE_ATTRIBUTE_TEMPORARY|windows.FILE_FLAG_DELETE_ON_CLOSE, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(handle), path), nil
}

// extend has nothing to do: a mapping that reaches past the end extends the file.
func extend(*os.File, int) error { return nil }

func mapValues(file *os.File, position, n int) ([]float64, error) {
	from, to := uint64(position)*valueSize, uint64(position+n)*valueSize
	mapping, err := windows.CreateFileMapping(windows.Handle(file.Fd()), nil, windows.PAGE_READWRITE,
		uint32(to>>32), uint32(to), nil)
	if err != nil {
		return nil, err
	}
	defer windows.CloseHandle(mapping) //nolint:errcheck // the view keeps the mapping alive
	start, err := windows.MapViewOfFile(mapping, windows.FILE_MAP_WRITE, uint32(from>>32), uint32(from), uintptr(to-from))
	if err != nil {
		return nil, err
	}
	return unsafe.Slice(*(**float64)(unsafe.Pointer(&start)), n), nil
}

func unmap(data []float64) { _ = windows.UnmapViewOfFile(address(data)) }

func inherit(cmd *exec.Cmd, file *os.File) (uintptr, error) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	handle := file.Fd()
	cmd.SysProcAttr.AdditionalInheritedHandles = append(cmd.SysProcAttr.AdditionalInheritedHandles, syscall.Handle(handle))
	return handle, windows.SetHandleInformation(windows.Handle(handle), windows.HANDLE_FLAG_INHERIT, windows.HANDLE_FLAG_INHERIT)
}
