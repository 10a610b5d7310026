//go:build unix

package main

import (
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

const (
	endless    = " --restarts 1 --tolerance 0 --max-iterations 2000000000 --save-every 20ms"
	checkpoint = "saved the fit so far"
	killed     = -1
	optimum    = `-1092\.399`
)

// geyserSpec has a model for each name, each with the given lines in its block.
func geyserSpec(models ...[2]string) string {
	spec := `data { path = "geyser.csv" }`
	for _, m := range models {
		spec += fmt.Sprintf(`
model %q {
  %s
  observed "waiting" {
    given = [latent.z]
    emission "gaussian" {}
  }
}`, m[0], m[1])
	}
	return spec
}

const (
	twoStates = `latent "chain" "z" { states = 2 }`
	forEver   = twoStates + "\nfit {\nrestarts = 1\ntolerance = 0\nmax_iterations = 100000000\n}"
)

func TestSignalSavesAFitThatGoesOn(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		f := newFolder(t)
		log := f.start("fit hmm.hcl"+endless).await(checkpoint).stop(signal, 130)
		f.matches(log, `To go on from there: hmmrun fit hmm\.fitted\.hcl`)
		f.matches(f.read("hmm.fitted.hcl"), `converged += false`)
		f.holds("hmm.fitted.hcl")
		f.matches(f.run(0, "hmmrun fit hmm.fitted.hcl"), `(?s)`+optimum+`.* converged after.* 1 of 1 start`)
	}
}

func TestKilledFitLeavesItsCheckpoint(t *testing.T) {
	f := newFolder(t)
	f.start("fit hmm.hcl"+endless).await(checkpoint).stop(syscall.SIGKILL, killed)
	f.matches(f.read("hmm.fitted.hcl"), `converged += false`)
	f.run(0, "hmmrun score hmm.fitted.hcl")
}

func TestInterruptionSavesThoughTheLogIsClosed(t *testing.T) {
	f := newFolder(t)
	p := f.start("fit hmm.hcl" + endless).await(checkpoint)
	f.must(p.pipe.Close())
	p.stop(syscall.SIGINT, 130)
	f.run(0, "hmmrun score hmm.fitted.hcl")
}

func TestUnfinishedFitSparesAnOlderFile(t *testing.T) {
	const unfinished = " --restarts 1 --max-iterations 1 --out hmm.fitted.hcl"
	for name, prepare := range map[string]string{
		"converged":   "hmmrun fit hmm.hcl",
		"other model": "sed 's/\"gaussian\"/\"gamma\"/' hmm.hcl >other.hcl && hmmrun fit other.hcl" + unfinished + " && rm other.hcl",
		"other data":  "cp geyser.csv kept && sed 's/^5/1/;s/,5/,1/' kept >geyser.csv && hmmrun fit hmm.hcl" + unfinished + " && mv kept geyser.csv",
		"no spec":     "echo notes >hmm.fitted.hcl",
	} {
		t.Run(name, func(t *testing.T) {
			f := newFolder(t)
			f.run(0, prepare)
			older := f.read("hmm.fitted.hcl")
			f.matches(f.start("fit hmm.hcl"+endless).await(checkpoint).stop(syscall.SIGINT, 130), `hmmrun fit hmm\.partial\.hcl`)
			f.run(0, "hmmrun score hmm.partial.hcl")
			f.start("fit hmm.hcl"+endless).await(checkpoint).stop(syscall.SIGKILL, killed)
			if f.read("hmm.fitted.hcl") != older {
				t.Error("the older file has changed")
			}
		})
	}
}

func TestUnfinishedFitReplacesOnlyAWorseOne(t *testing.T) {
	f := newFolder(t)
	f.run(0, "hmmrun fit hmm.hcl --restarts 1 --max-iterations 0")
	older := f.read("hmm.fitted.hcl")
	f.start("fit hmm.hcl"+endless).await(checkpoint).stop(syscall.SIGINT, 130)
	better := f.read("hmm.fitted.hcl")
	if f.holds("hmm.fitted.hcl"); better == older {
		t.Error("the worse file is still there")
	}
	// A checkpoint after one iteration is worse than that, so it goes to the partial file, which success removes.
	f.matches(f.run(0, "hmmrun fit hmm.hcl -v --restarts 1 --tolerance 0 --max-iterations 9 --save-every 1ns"), `hmm\.partial\.hcl`)
	f.holds("hmm.fitted.hcl")
}

func TestCheckpointsLeaveNoStrayArrays(t *testing.T) {
	f, rows, random := newFolder(t), []byte("word\n"), rand.New(rand.NewPCG(1, 1))
	for i := range 12_000 {
		rows = fmt.Appendf(rows, "w%d\n", min(i, random.IntN(6000)))
	}
	for i := range 6000 {
		rows = fmt.Appendf(rows, "w%d\n", i)
	}
	f.write("geyser.csv", string(rows))
	f.write("hmm.hcl", strings.NewReplacer("waiting", "word", "gaussian", "multinomial").Replace(geyserSpec([2]string{"m", twoStates})))
	const fit = "hmmrun fit hmm.hcl -v --restarts 1 --tolerance 0 --save-every 1ns --max-iterations "
	f.matches(f.run(0, fit+"6"), checkpoint)
	if arrays := f.names("*.npy"); len(arrays) != 1 {
		t.Errorf("the arrays are %q", arrays)
	}
	f.run(0, "cp hmm.fitted.hcl copy.hcl && "+fit+"12 && hmmrun score copy.hcl && hmmrun score hmm.fitted.hcl")
	if arrays := f.names("*.npy"); len(arrays) != 2 {
		t.Errorf("the arrays are %q", arrays)
	}
}

func TestInterruptionKeepsModelsDoneAndNotReached(t *testing.T) {
	f := newFolder(t)
	f.write("hmm.hcl", geyserSpec([2]string{"done", twoStates}, [2]string{"busy", forEver}, [2]string{"later", twoStates}))
	p := f.start("fit hmm.hcl --save-every 1ms")
	for p.await(checkpoint); strings.Count(f.read("hmm.fitted.hcl"), "result {") < 2; {
		p.await(checkpoint)
	}
	p.stop(syscall.SIGINT, 130)
	f.matches(f.read("hmm.fitted.hcl"), `(?s)"done".*converged += true.*"busy".*converged += false.*"later"`)
	f.matches(f.run(1, "hmmrun score hmm.fitted.hcl --model later"), "not fitted")
	f.matches(f.run(0, "hmmrun fit hmm.fitted.hcl --model later"), optimum)
}

func TestInterruptedComparisonKeepsItsFinishedFits(t *testing.T) {
	f := newFolder(t)
	f.write("hmm.hcl", geyserSpec([2]string{"done", twoStates}, [2]string{"busy", forEver}))
	said := f.start("compare hmm.hcl --threads 2").await("finished 1 of 2 fits").stop(syscall.SIGINT, 130)
	f.matches(said, `1 of the 2 fits had finished.*hmmrun compare hmm\.fitted\.hcl`)
	f.matches(f.run(0, "hmmrun score hmm.fitted.hcl --model done"), optimum)
	f.matches(f.run(1, "hmmrun score hmm.fitted.hcl --model busy"), "not fitted")
	f.matches(f.run(0, "hmmrun compare hmm.fitted.hcl --max-iterations 200"), `(?s)done +-1092\.40.*busy +-1092\.40`)
}

func TestFailedModelLosesNoOther(t *testing.T) {
	f := newFolder(t)
	f.write("hmm.hcl", geyserSpec([2]string{"a", twoStates}, [2]string{"bad", `latent "chain" "z" { states = 400 }`}, [2]string{"c", twoStates}))
	f.matches(f.run(1, "hmmrun fit hmm.hcl"), `(?s)2 of the 3 models.*fitting bad: .*400 states`)
	f.matches(f.run(0, "hmmrun score hmm.fitted.hcl --model a && hmmrun score hmm.fitted.hcl --model c"), optimum)
}

func TestFitOfOneModelKeepsTheOthers(t *testing.T) {
	f := newFolder(t)
	f.write("hmm.hcl", geyserSpec([2]string{"a", twoStates}, [2]string{"b", twoStates}))
	f.run(0, "hmmrun fit hmm.hcl")
	both := f.read("hmm.fitted.hcl")
	for _, command := range []string{"fit", "compare"} {
		if f.run(0, "hmmrun "+command+" hmm.hcl --model b"); f.read("hmm.fitted.hcl") != both {
			t.Errorf("%s has changed the file:\n%s", command, f.read("hmm.fitted.hcl"))
		}
	}
	f.write("hmm.fitted.hcl", "format = 99\n")
	f.matches(f.run(1, "hmmrun fit hmm.hcl --model b"), "other models in hmm.fitted.hcl cannot be kept")
}

func TestInterruptionEndsAWaitForInput(t *testing.T) {
	for _, arguments := range []string{"fit hmm.hcl", "compare hmm.hcl", "score hmm.fitted.hcl", "decode hmm.fitted.hcl"} {
		t.Run(arguments, func(t *testing.T) {
			t.Parallel()
			f := newFolder(t)
			f.run(0, "hmmrun fit hmm.hcl")
			p := f.start(arguments + " --data - --out result")
			// More than a pipe holds, so the program is reading once this returns.
			_, err := io.WriteString(p.input, "waiting\n"+strings.Repeat("70\n", 100_000))
			f.must(err)
			f.matches(p.stop(syscall.SIGINT, 130), "interrupted")
			f.holds("hmm.fitted.hcl")
		})
	}
}

func TestSignalDuringAWriteSparesTheOlderFile(t *testing.T) {
	for signal, status := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGKILL: killed} {
		f := newFolder(t)
		f.run(0, "hmmrun fit hmm.hcl && echo older >rows.csv")
		p := f.start("sample hmm.fitted.hcl --length 1000000000 --out rows.csv")
		for f.names(".hmmrun-*") == nil {
			f.must(p.command.Process.Signal(syscall.Signal(0)))
			time.Sleep(time.Millisecond)
		}
		if p.stop(signal, status); f.read("rows.csv") != "older\n" {
			t.Errorf("%v has changed the older file", signal)
		}
		if signal == syscall.SIGINT {
			f.holds("hmm.fitted.hcl", "rows.csv")
		}
	}
}

func TestFullDiskSparesTheOlderFile(t *testing.T) {
	f := newFolder(t)
	f.run(0, "hmmrun fit hmm.hcl && echo older >out")
	for _, command := range []string{"fit hmm.hcl", "compare hmm.hcl", "decode hmm.fitted.hcl"} {
		f.matches(f.run(1, "ulimit -f 1 && hmmrun "+command+" --out out"), "cannot write out: file too large")
		if f.holds("hmm.fitted.hcl", "out"); f.read("out") != "older\n" {
			t.Errorf("%s has changed the older file", command)
		}
		if _, err := os.Stat(filepath.FromSlash("/dev/full")); err == nil {
			f.matches(f.run(1, "hmmrun "+command+" >/dev/full"), "no space left")
		}
	}
}

func TestClosedPipeEndsQuietly(t *testing.T) {
	f := newFolder(t)
	for _, command := range []string{"fit hmm.hcl", "score hmm.fitted.hcl", "decode hmm.fitted.hcl", "sample hmm.fitted.hcl --length 1000000000"} {
		reader, writer, err := os.Pipe()
		f.must(err)
		f.must(reader.Close())
		var log strings.Builder
		c := f.shell("exec hmmrun " + command)
		c.Stdout, c.Stderr = writer, &log
		if _ = c.Run(); c.ProcessState.ExitCode() != 141 || log.Len() > 0 {
			t.Errorf("%s: %v\n%s", command, c.ProcessState, &log)
		}
		f.must(writer.Close())
	}
}

func TestOutputIsNeverAnInput(t *testing.T) {
	f := newFolder(t)
	f.run(0, "hmmrun fit hmm.hcl")
	f.matches(f.run(1, "hmmrun decode hmm.fitted.hcl --data '*.csv' --out \"$PWD/states.csv\""), `states\.csv would be read as data next time`)
	f.run(0, "mkdir results && hmmrun decode hmm.fitted.hcl --data '*.csv' --out results/states.csv")
	f.run(0, "rm hmm.fitted.hcl && ln -s geyser.csv hmm.fitted.hcl")
	f.matches(f.run(1, "hmmrun fit hmm.hcl"), `hmm\.fitted\.hcl is an input`)
}

func TestExitStatus(t *testing.T) {
	f := newFolder(t)
	for _, arguments := range []string{"fit absent.hcl", "fit geyser.csv", "fit hmm.hcl --data absent.csv", "score hmm.hcl"} {
		f.matches(f.run(1, "hmmrun "+arguments), "Error")
	}
	for _, arguments := range []string{
		"fitt", "plugins lst", "fit", "fit hmm.hcl --restart 2", "fit hmm.hcl --restarts many", "fit hmm.hcl --restarts 0",
		"fit hmm.hcl --threads 0", "fit hmm.hcl --var k", "fit hmm.hcl --save-every soon", "fit hmm.hcl --memory lots",
	} {
		f.matches(f.run(2, "hmmrun "+arguments), `--help" for usage`)
	}
}
