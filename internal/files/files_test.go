package files

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func text(s string) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, s)
		return err
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func holds(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("%s holds %.20q (%v), want %q", path, got, err, want)
	}
}

func TestFailureLeavesTheOlderFile(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, Replace("out", text("old")))
	failure := errors.New("stopped")
	err := Replace("out", func(w io.Writer) error {
		must(t, text(strings.Repeat("new", 1<<20))(w))
		holds(t, "out", "old") // what a kill at this point would leave
		return failure
	})
	if !errors.Is(err, failure) {
		t.Errorf("got %v", err)
	}
	holds(t, "out", "old")
	if entries, _ := os.ReadDir("."); len(entries) != 1 {
		t.Errorf("left behind: %v", entries)
	}
	must(t, Replace("out", text("new")))
	holds(t, "out", "new")
}

func TestErrorsNameTheTarget(t *testing.T) {
	for _, path := range []string{t.TempDir(), filepath.Join(t.TempDir(), "absent", "out")} {
		err := Replace(path, text("x"))
		if err == nil || !strings.HasPrefix(err.Error(), "cannot write "+path) || strings.Contains(err.Error(), ".tmp") {
			t.Errorf("got %v", err)
		}
	}
}

func TestSame(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, Replace("a", text("x")))
	must(t, Replace("b", text("x")))
	must(t, os.Link("a", "c"))
	if !Same("a", "./a") || !Same("a", "c") || Same("a", "b") || Same("a", "absent") {
		t.Error("Same does not follow the files' identity")
	}
}
