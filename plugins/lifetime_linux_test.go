package plugins_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hmmrun/hmmrun/plugins"
)

// host is a real host process, with a temporary folder of its own and one plugin.
type host struct {
	*exec.Cmd
	stdin  io.Writer
	stdout *bufio.Reader
	temp   string
	plugin int
}

func startHost(t *testing.T, name string) *host {
	h := &host{Cmd: exec.Command(must(os.Executable()), "host", install(t, name), name), temp: must(os.MkdirTemp("", "host"))}
	h.Env = append(os.Environ(), "TMPDIR="+h.temp)
	h.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	h.stdin, h.stdout = must(h.StdinPipe()), bufio.NewReader(must(h.StdoutPipe()))
	ok(t, h.Start())
	t.Cleanup(func() { _, _, _ = h.Process.Kill(), h.Wait(), os.RemoveAll(h.temp) })
	h.awaitReady(t)
	return h
}

func (h *host) awaitReady(t *testing.T) {
	line := must(h.stdout.ReadString('\n'))
	if _, err := fmt.Sscanf(line, "ready %d", &h.plugin); err != nil {
		t.Fatalf("the host says %q", line)
	}
}

// state returns a process's state letter; one that has been reaped counts as a zombie.
func state(pid int) byte {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return 'Z'
	}
	return stat[strings.LastIndexByte(string(stat), ')')+2]
}

func awaitState(t *testing.T, pid int, want byte) {
	t.Helper()
	for deadline := time.Now().Add(10 * time.Second); state(pid) != want; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			_ = syscall.Kill(pid, syscall.SIGKILL)
			t.Fatalf("process %d never reached the state %c", pid, want)
		}
	}
}

func stop(t *testing.T, pid int) {
	ok(t, syscall.Kill(pid, syscall.SIGSTOP))
	awaitState(t, pid, 'T')
}

func TestNothingOutlivesAKilledHost(t *testing.T) {
	for _, name := range []string{"idle", "hangs", "stopped"} {
		t.Run(name, func(t *testing.T) {
			h := startHost(t, name)
			switch name {
			case "hangs":
				fmt.Fprintln(h.stdin, "go")
				time.Sleep(100 * time.Millisecond)
			case "stopped":
				stop(t, h.plugin)
			}
			if link := must(os.Readlink(fmt.Sprintf("/proc/%d/fd/3", h.plugin))); !strings.HasSuffix(link, "(deleted)") {
				t.Errorf("the shared memory has a name: %s", link)
			}
			ok(t, h.Process.Kill())
			awaitState(t, h.plugin, 'Z')
			if left := must(os.ReadDir(h.temp)); len(left) > 0 {
				t.Errorf("left behind: %v", left)
			}
		})
	}
}

func TestPluginRemovesItsSocketIfNoHostConnects(t *testing.T) {
	dir := must(os.MkdirTemp("", "socket"))
	defer os.RemoveAll(dir)
	plugin := exec.Command(filepath.Join(install(t, "idle"), "hmmrun-emission-idle"))
	plugin.Env = []string{"HMMRUN_PLUGIN=emission", "HMMRUN_PLUGIN_MEMORY=99", "PLUGIN_UNIX_SOCKET_DIR=" + dir}
	stdin, stdout := must(plugin.StdinPipe()), must(plugin.StdoutPipe())
	ok(t, plugin.Start())
	if line := must(bufio.NewReader(stdout).ReadString('\n')); !strings.HasPrefix(line, "1|1|unix|"+dir) {
		t.Errorf("the handshake is %q", line)
	}
	ok(t, stdin.Close())
	ok(t, plugin.Wait())
	if _, err := os.Stat(dir); err == nil {
		t.Error("the socket's folder is still there")
	}
}

// The host reads each word from its standard input, so this also shows that the plugin takes none.
func TestPluginServesOnAfterCtrlC(t *testing.T) {
	h := startHost(t, "idle")
	ok(t, syscall.Kill(-h.Process.Pid, syscall.SIGINT))
	ok(t, syscall.Kill(h.plugin, syscall.SIGINT))
	for range 20 {
		fmt.Fprintln(h.stdin, "go")
		h.awaitReady(t)
	}
	ok(t, h.stdin.(io.Closer).Close())
	awaitState(t, h.plugin, 'Z')
}

func TestStoppedPlugin(t *testing.T) {
	for _, closing := range []bool{false, true} {
		registry := open(t, plugins.Options{Dirs: []string{install(t, "idle")}, Timeout: time.Second})
		family := must(registry.Family("idle"))
		pid := must(strconv.Atoi(family.Describe().Summary))
		stop(t, pid)
		if closing {
			registry.Close()
		} else {
			mentions(t, exercise(family), "did not answer within 1s")
		}
		awaitState(t, pid, 'Z')
	}
}

func TestCloseEndsWhatAWrapperStarted(t *testing.T) {
	dir := t.TempDir()
	script := fmt.Sprintf("#!/bin/sh\nsleep 1000 &\necho $! > %s/pid\n%s/hmmrun-emission-idle\n", dir, install(t, "idle"))
	ok(t, os.WriteFile(filepath.Join(dir, "hmmrun-emission-idle"), []byte(script), 0o755))
	registry := open(t, plugins.Options{Dirs: []string{dir}})
	ok(t, exercise(must(registry.Family("idle"))))
	registry.Close()
	awaitState(t, must(strconv.Atoi(strings.TrimSpace(string(must(os.ReadFile(dir+"/pid")))))), 'Z')
}

func TestLongTemporaryFolder(t *testing.T) {
	long := filepath.Join(t.TempDir(), strings.Repeat("x", 120))
	ok(t, os.Mkdir(long, 0o700))
	t.Setenv("TMPDIR", long)
	ok(t, exercise(must(open(t, plugins.Options{Dirs: []string{install(t, "idle")}}).Family("idle"))))
}

func TestPluginWithoutPermission(t *testing.T) {
	dir := t.TempDir()
	ok(t, os.WriteFile(filepath.Join(dir, "hmmrun-emission-idle"), nil, 0o644))
	_, err := open(t, plugins.Options{Dirs: []string{dir}}).Family("idle")
	mentions(t, err, "is not executable", "chmod +x")
}
