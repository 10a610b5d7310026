package main

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var fence = regexp.MustCompile("(?ms)^```(\\w+)(?: title=(\\S+))?\n(.*?)^```$")

// TestManual follows each page beside a copy of the examples. A block with a title is saved under
// that name. In a console block each command must succeed, and print the lines shown under it,
// except those that hold an ellipsis.
func TestManual(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("the manual's commands need a POSIX shell")
	}
	pages, err := filepath.Glob(filepath.Join(repository, "docs", "*.md"))
	if err != nil || len(pages) == 0 {
		t.Fatalf("no pages: %v", err)
	}
	for _, page := range append(pages, filepath.Join(repository, "README.md")) {
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(page)
			if err != nil {
				t.Fatal(err)
			}
			dir := copyExamples(t)
			for _, block := range fence.FindAllStringSubmatch(string(text), -1) {
				language, title, body := block[1], block[2], block[3]
				if title != "" {
					if err := os.WriteFile(filepath.Join(dir, title), []byte(body), 0o666); err != nil {
						t.Fatal(err)
					}
				} else if language == "console" {
					followConsole(t, dir, body)
				}
			}
		})
	}
}

// copyExamples leaves out what running the examples in place has written.
func copyExamples(t *testing.T) string {
	dir := t.TempDir()
	if err := os.CopyFS(filepath.Join(dir, "examples"), os.DirFS(filepath.Join(repository, "examples"))); err != nil {
		t.Fatal(err)
	}
	err := filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if name := filepath.Base(path); strings.HasSuffix(name, ".fitted.hcl") || name == "geyser.hcl" {
			return os.Remove(path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func followConsole(t *testing.T, dir, body string) {
	for _, exchange := range strings.Split("\n"+body, "\n$ ")[1:] {
		line, shown, _ := strings.Cut(exchange, "\n")
		command := exec.Command("sh", "-c", line)
		command.Dir = dir
		output, err := command.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", line, err, output)
		}
		for want := range strings.SplitSeq(shown, "\n") {
			if !strings.Contains(want, "…") && !strings.Contains(want, "...") && !strings.Contains(string(output), want) {
				t.Errorf("%s does not print %q:\n%s", line, want, output)
			}
		}
	}
}
