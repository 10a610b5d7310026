//go:build unix

package main

import (
	"bufio"
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// folder is a scratch folder in which a test runs the program.
type folder struct {
	*testing.T
	dir string
}

// newFolder holds the geyser example: hmm.hcl and geyser.csv.
func newFolder(t *testing.T) folder {
	f := folder{t, t.TempDir()}
	for _, name := range []string{"hmm.hcl", "geyser.csv"} {
		contents, err := os.ReadFile(filepath.Join(repository, "examples", "geyser", name))
		f.must(err)
		f.write(name, string(contents))
	}
	return f
}

func (f folder) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f folder) write(name, contents string) {
	f.Helper()
	f.must(os.WriteFile(filepath.Join(f.dir, name), []byte(contents), 0o666))
}

func (f folder) read(name string) string {
	f.Helper()
	contents, err := os.ReadFile(filepath.Join(f.dir, name))
	f.must(err)
	return string(contents)
}

func (f folder) names(pattern string) (names []string) {
	paths, err := filepath.Glob(filepath.Join(f.dir, pattern))
	f.must(err)
	for _, path := range paths {
		names = append(names, filepath.Base(path))
	}
	return names
}

// holds checks the folder's files, hidden ones too, besides those it began with.
func (f folder) holds(want ...string) {
	f.Helper()
	want = slices.Sorted(slices.Values(append(want, "hmm.hcl", "geyser.csv")))
	if got := f.names("*"); !slices.Equal(got, want) {
		f.Errorf("the folder holds %q, not %q", got, want)
	}
}

func (f folder) matches(text, pattern string) {
	f.Helper()
	if !regexp.MustCompile(pattern).MatchString(text) {
		f.Errorf("no match for %q in:\n%.2000s", pattern, text)
	}
}

// shell prepares a command line, which is killed if it hangs.
func (f folder) shell(line string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(f.Context(), 2*time.Minute)
	f.Cleanup(cancel)
	command := exec.CommandContext(ctx, "sh", "-c", line)
	command.Dir = f.dir
	return command
}

// run checks a command line's exit status, and returns all that it printed.
func (f folder) run(status int, line string) string {
	f.Helper()
	command := f.shell(line)
	output, _ := command.CombinedOutput()
	if command.ProcessState.ExitCode() != status || strings.Contains(string(output), "goroutine ") {
		f.Fatalf("%s: %v, not status %d\n%.2000s", line, command.ProcessState, status, output)
	}
	return string(output)
}

// process is the program, running.
type process struct {
	folder
	command *exec.Cmd
	input   io.WriteCloser
	pipe    io.Closer
	log     *bufio.Reader
}

func (f folder) start(arguments string) process {
	command := f.shell("exec hmmrun -v " + arguments)
	input, err := command.StdinPipe()
	f.must(err)
	log, err := command.StderrPipe()
	f.must(err)
	f.must(command.Start())
	return process{f, command, input, log, bufio.NewReader(log)}
}

// await reads the log up to a line with the given text.
func (p process) await(text string) process {
	p.Helper()
	for seen := ""; ; {
		line, err := p.log.ReadString('\n')
		if seen += line; err != nil {
			p.Fatalf("the program ended without logging %q:\n%s", text, seen)
		} else if strings.Contains(line, text) {
			return p
		}
	}
}

// stop sends a signal, checks the exit status, and returns the rest of the log.
func (p process) stop(signal syscall.Signal, status int) string {
	p.Helper()
	p.must(p.command.Process.Signal(signal))
	rest, _ := io.ReadAll(p.log)
	if _ = p.command.Wait(); p.command.ProcessState.ExitCode() != status {
		p.Fatalf("%v, not status %d\n%s", p.command.ProcessState, status, rest)
	}
	return string(rest)
}
