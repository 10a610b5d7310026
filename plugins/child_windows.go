package plugins

import (
	"io/fs"
	"os"
	"syscall"
)

const programSuffix = ".exe"

// ownGroup keeps the console's Ctrl-C from a plugin.
func ownGroup() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

func killGroup(process *os.Process) { _ = process.Kill() }

func executable(fs.FileInfo) bool { return true }
