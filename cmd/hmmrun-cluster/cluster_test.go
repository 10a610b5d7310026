package main

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// shardRows makes eight files too large for one worker to fit alone.
const shardRows = 5000

func TestFitAgreesWithLocal(t *testing.T) {
	for _, family := range []string{"gaussian", "weibull"} {
		t.Run(family, func(t *testing.T) {
			s := newSite(t, 2)
			s.writeWinds(8, shardRows, family, "[2]")
			s.agree(s.cluster(plainSteps(5)...).fits(), s.local(plainSteps(5)...).fits())
			parsed := 0
			for _, w := range s.workers {
				parsed += strings.Count(w.log(), "parsed")
			}
			if parsed != 8 {
				t.Errorf("eight files were parsed %d times", parsed)
			}
			s.agree(s.cluster("fit", "spec.hcl", "--json").fits(), s.local("fit", "spec.hcl", "--json").fits())
			if got, want := s.cluster("fit", "spec.hcl").output(), s.local("fit", "spec.hcl").output(); got != want {
				t.Errorf("the cluster prints\n%s\nand a local fit\n%s", got, want)
			}
			if left := s.glob(".hmmrun*"); left != nil {
				t.Errorf("%v is left behind", left)
			}
		})
	}
}

// midway starts a fit that is still gaining at its last step, and waits until it is past its first checkpoints.
func midway(t *testing.T, family string) (s *site, client *process, args []string) {
	s, args = newSite(t, 2), plainSteps(150)
	s.writeWinds(8, shardRows, family, "[4]")
	client = s.cluster(args...)
	var first os.FileInfo
	s.await("two checkpoints", func() bool {
		found := s.glob(".hmmrun-*/*/checkpoint")
		if found == nil {
			return false
		}
		now := must(os.Stat(found[0]))
		if first == nil {
			first = now
		}
		return now.ModTime().After(first.ModTime())
	})
	return s, client, args
}

func TestKilledWorker(t *testing.T) {
	for _, c := range []struct {
		name, family string
		drives       bool
	}{{"the driver", "weibull", true}, {"the other", "gaussian", false}} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			s, client, args := midway(t, c.family)
			victim := slices.IndexFunc(s.workers, func(w *process) bool { return strings.Contains(w.log(), "fitting") == c.drives })
			held, survivor := strings.Count(s.workers[victim].log(), "parsed"), s.workers[1-victim]
			s.workers[victim].kill()
			killed := time.Now()
			s.await("the survivor to take over", func() bool { return strings.Count(survivor.log(), "parsed") == 8 })
			t.Logf("its %d shards were taken over after %.1f s", held, time.Since(killed).Seconds())
			s.agree(client.fits(), s.local(args...).fits())
			if c.drives && !strings.Contains(survivor.log(), "resumed=true") {
				t.Errorf("the fit did not go on from a checkpoint:\n%s", survivor.log())
			}
		})
	}
}

func TestKilledClient(t *testing.T) {
	for _, signal := range []os.Signal{os.Kill, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			if t.Parallel(); signal != os.Kill && runtime.GOOS == "windows" {
				t.Skip("Windows has no such signal")
			}
			s, client, args := midway(t, "gaussian")
			must(0, client.Process.Signal(signal))
			_ = client.Wait()
			attach := append(slices.Clone(args), "--attach", client.runID())
			s.cluster(append(slices.Clone(attach), "--seed=2")...).fails(1, "other flags")
			s.agree(s.cluster(attach...).fits(), s.local(args...).fits())
			if drivers := strings.Count(s.workers[0].log()+s.workers[1].log(), "resumed=false"); drivers != 1 {
				t.Errorf("the fit began %d times", drivers)
			}
			s.cluster(attach...).fails(1, "there is no run")
		})
	}
}

func TestCtrlCSavesAndStops(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows cannot send Ctrl-C to one process")
	}
	s, client, _ := midway(t, "gaussian")
	must(0, client.Process.Signal(os.Interrupt))
	client.fails(130, "the best fit so far is saved")
	s.local("score", "spec.fitted.hcl").output()
	if status := s.histories("Fit", 1)[0].String(); !strings.Contains(status, "TERMINATED") || s.glob(".hmmrun*") != nil {
		t.Errorf("the run goes on, or its folder is left: %s", status)
	}
}

func TestCompare(t *testing.T) {
	for name, rows := range map[string]int{"small": 100, "large": shardRows} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, 2)
			s.writeWinds(8, rows, "gaussian", "[1, 2]")
			args := []string{"compare", "spec.hcl", "--holdout=0.2", "--json"}
			s.agree(s.cluster(args...).fits(), s.local(args...).fits())
			if fits := strings.Count(s.workers[0].log()+s.workers[1].log(), "resumed=false"); fits != 4 {
				t.Errorf("the workers ran %d of the four fits", fits)
			}
		})
	}
}

func TestLongFitKeepsHistoriesShort(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2)
	s.writeWinds(2, 4*shardRows, "gaussian", "[2]")
	got := s.cluster(plainSteps(2000)...).fits()
	if s.agree(got, s.local(plainSteps(2000)...).fits()); got[0].Iterations != 2000 {
		t.Errorf("%d iterations", got[0].Iterations)
	}
	s.checkHistories(2000)
}

func TestLargeStatisticsStayOutOfPayloads(t *testing.T) {
	const states, symbols, rows = 32, 20_000, 51_000 // a table of 5.12 MB
	s := newSite(t, 2)
	for file := range 8 {
		text := []byte("word\n")
		for row := range rows {
			text = fmt.Appendf(text, "private%d\n", (file*rows+row)*7919%symbols)
		}
		s.write(fmt.Sprintf("%d.csv", file), string(text))
	}
	s.write("spec.hcl", fmt.Sprintf(`
data { path = "*.csv" }
model "words" {
  latent "chain" "topic" { states = %d }
  observed "word" {
    given = [latent.topic]
    emission "multinomial" {}
  }
}`, states))
	s.agree(s.cluster(plainSteps(3)...).fits(), s.local(plainSteps(3)...).fits())
	s.checkHistories(8)
}

func TestBadCellFailsAtOnce(t *testing.T) {
	s := newSite(t, 2)
	s.writeWinds(8, shardRows, "gaussian", "[2]")
	s.write("5.csv", "mast,speed\na,1\na,private\n")
	s.cluster("fit", "spec.hcl").fails(1, "5.csv, line 3", `"private"`)
	s.checkHistories(1)
	for _, h := range append(s.histories("Fit", 1), s.histories("Pass", 1)...) {
		for _, event := range h.Events {
			if event.GetActivityTaskStartedEventAttributes().GetAttempt() > 1 {
				t.Errorf("retried: %v", event)
			}
		}
	}
	if left := s.glob(".hmmrun*"); left != nil {
		t.Errorf("%v is left behind", left)
	}
}

func TestLabelsThatNoShardHas(t *testing.T) {
	s := newSite(t, 1)
	s.writeWinds(8, shardRows, "gaussian", "[2]")
	s.write("spec.hcl", `
data { path = "*.csv" }
model "tagged" {
  latent "mixture" "weather" {
    states  = ["calm", "storm"]
    weights = [0.5, 0.5]
    labels  = "tag"
  }
  observed "speed" {
    given = [latent.weather]
    emission "gaussian" {
      means       = [3, 9]
      covariances = [1, 1]
    }
  }
}`)
	s.cluster("fit", "spec.hcl").fails(1, `there is no column "tag"`)
}

func TestWorkerKeepsToItsOwnFoldersAndPlugins(t *testing.T) {
	s, elsewhere := newSite(t, 0), newSite(t, 0)
	s.writeWinds(2, 100, "weibull", "[2]")
	elsewhere.writeWinds(2, 100, "gaussian", "[2]")
	s.cluster("fit", "spec.hcl").fails(1, "no worker", "hmmrun-cluster worker")

	s.plugins = t.TempDir()
	s.addWorker()
	s.plugins = binaries
	s.cluster("fit", "spec.hcl").fails(1, `no emission family "weibull"`)
	spec := filepath.Join(elsewhere.dir, "spec.hcl")
	s.cluster("fit", spec).fails(1, ".hmmrun-", "--root")
	s.cluster("fit", spec, "--scratch", s.dir).fails(1, ".csv", "--root")
}

func TestNoServer(t *testing.T) {
	s := newSite(t, 0)
	s.writeWinds(1, 100, "gaussian", "[2]")
	closed := must(net.Listen("tcp", "127.0.0.1:0"))
	closed.Close()
	s.cluster("fit", "spec.hcl", "--address", closed.Addr().String()).fails(1, "temporal server start-dev")
	s.cluster("worker", "--root", ".", "--address", closed.Addr().String()).fails(1, "temporal server start-dev")
}
