//go:build unix

package plugins

import (
	"io/fs"
	"os"
	"syscall"
)

const programSuffix = ""

// ownGroup keeps the terminal's Ctrl-C from a plugin. It also makes the system hang up on a
// stopped plugin whose host has died.
func ownGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func killGroup(process *os.Process) {
	_ = syscall.Kill(-process.Pid, syscall.SIGKILL)
	_ = process.Kill() // in case it has left the group
}

func executable(info fs.FileInfo) bool { return info.Mode()&0o111 != 0 }
