package plugins_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/hmmrun/hmmrun/plugins"
)

func TestFaults(t *testing.T) {
	for name, want := range map[string][]string{
		"dies_early":      {"exited before it was ready (exit status 3)", "warming up"},
		"never_starts":    {"did not start within 2s", "warming up"},
		"greets":          {`printed "hello" to standard output`, "warming up"},
		"version_two":     {"speaks version 2 of the protocol, and this hmmrun speaks version 1", "warming up"},
		"misnamed":        {`serves the family "other", not "misnamed"`},
		"bad_description": {`attribute size has the kind "integer"`},
		"bad_layout":      {"lays out its parameters wrongly"},
		"exits":           {"crashed (exit status 7)", "out of cheese"},
		"panics":          {"crashed", "panic: out of cheese", "fixture_test.go"},
		"hangs":           {"did not answer within 2s", "thinking"},
		"prints":          {`printed "x is 4" to standard output`, "warming up"},
		"nan":             {"returned NaN as the log-density of [5] in state 1", "slopes = [1 2]", "warming up"},
		"infinite":        {"returned +Inf as the log-density of [5] in state 1"},
		"nan_statistic":   {"returned NaN as statistic 1"},
		"nan_step":        {"in its M-step: slopes = [NaN 2]"},
		"short":           {"wrong length", "2 × 3", "warming up"},
		"few_flags":       {"wrong length", "1 collapse flags for 2 states"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			options := plugins.Options{Dirs: []string{install(t, name)}}
			if name == "never_starts" || name == "hangs" {
				options.Timeout = 2 * time.Second
			}
			family, err := open(t, options).Family(name)
			if err == nil {
				err = exercise(family)
			}
			mentions(t, err, append(want, "hmmrun-emission-"+name)...)
			if _, isFault := errors.AsType[*plugins.Fault](err); !isFault {
				t.Errorf("%T is not a Fault", err)
			}
		})
	}
}

func TestCrashIsTheAnswerToEveryCall(t *testing.T) {
	family := must(open(t, plugins.Options{Dirs: []string{install(t, "exits")}}).Family("exits"))
	results := make(chan error)
	for range 8 {
		go func() { results <- exercise(family) }()
	}
	for range 8 {
		mentions(t, <-results, "crashed (exit status 7)")
	}
	mentions(t, exercise(family), "crashed (exit status 7)")
}

// listener signals each line of a log that holds its word.
type listener struct {
	word  string
	heard chan struct{}
}

func (l listener) Write(line []byte) (int, error) {
	if strings.Contains(string(line), l.word) {
		l.heard <- struct{}{}
	}
	return len(line), nil
}

func TestCloseReleasesCallers(t *testing.T) {
	for name, word := range map[string]string{"hangs": "thinking", "never_starts": "warming up"} {
		log := listener{word, make(chan struct{}, 1)}
		registry := open(t, plugins.Options{Dirs: []string{install(t, name)}, Log: zerolog.New(log), Timeout: time.Hour})
		result := make(chan error)
		go func() {
			family, err := registry.Family(name)
			if err == nil {
				err = exercise(family)
			}
			result <- err
		}()
		<-log.heard
		registry.Close()
		if err := <-result; !errors.Is(err, plugins.ErrClosed) {
			t.Errorf("%s: the call in flight returned %v", name, err)
		}
		if _, err := registry.Family(name); !errors.Is(err, plugins.ErrClosed) {
			t.Errorf("%s: a later call returned %v", name, err)
		}
	}
}

func TestFileThatIsNoProgram(t *testing.T) {
	path := filepath.Join(t.TempDir(), "notes")
	ok(t, os.WriteFile(path, []byte("plain text\n"), 0o755))
	_, err := open(t, plugins.Options{}).Open(path)
	mentions(t, err, path, "cannot be started")
}
