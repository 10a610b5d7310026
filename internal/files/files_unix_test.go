//go:build unix

package files

import (
	"errors"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"
)

func TestModes(t *testing.T) {
	t.Chdir(t.TempDir())
	defer syscall.Umask(syscall.Umask(0o027))
	check := func(want os.FileMode) {
		must(t, Replace("out", text("x")))
		info, err := os.Stat("out")
		must(t, err)
		if info.Mode() != want {
			t.Errorf("mode %v, want %v", info.Mode(), want)
		}
	}
	check(0o640)
	must(t, os.Chmod("out", 0o606))
	check(0o606)
}

func TestLinksAreFollowed(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.Mkdir("sub", 0o777))
	must(t, os.Symlink("../target", "sub/link"))
	for _, contents := range []string{"dangling", "existing"} {
		must(t, Replace("sub/link", text(contents)))
		holds(t, "target", contents)
	}
}

func TestPipeIsWrittenDirectly(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, syscall.Mkfifo("pipe", 0o666))
	reader, err := os.OpenFile("pipe", os.O_RDONLY|syscall.O_NONBLOCK, 0)
	must(t, err)
	defer reader.Close()
	must(t, Replace("pipe", text("x")))
	if got, _ := io.ReadAll(reader); string(got) != "x" || !IsStream("pipe") {
		t.Errorf("read %q", got)
	}
}

func TestRedirectedOutputIsAppendedTo(t *testing.T) {
	t.Chdir(t.TempDir())
	log, err := os.Create("log")
	must(t, err)
	defer log.Close()
	must(t, text("first ")(log))
	stdout := os.Stdout
	os.Stdout = log
	err = Replace("log", text("second"))
	os.Stdout = stdout
	must(t, err)
	holds(t, "log", "first second")
}

// A limit on file size fails a write as a full disk does.
func TestFullDisk(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, Replace("out", text("old")))
	var before syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &before))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 100, Max: before.Max}))
	err := Replace("out", text(strings.Repeat("x", 1000)))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &before))
	if !errors.Is(err, syscall.EFBIG) {
		t.Errorf("got %v", err)
	}
	holds(t, "out", "old")
}
