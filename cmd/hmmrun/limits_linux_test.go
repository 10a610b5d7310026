package main

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime/debug"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

const capped = "ulimit -d 1000000 && hmmrun "

func chain(states int) string { return fmt.Sprintf(`latent "chain" "z" { states = %d }`, states) }

func TestPastALimitIsRefusedUnderACap(t *testing.T) {
	model := func(lines string) string { return geyserSpec([2]string{"m", lines}) }
	states := func(expression string) string { return model(`latent "chain" "z" { states = ` + expression + ` }`) }
	for name, c := range map[string]struct{ spec, data, want string }{
		"spec size":    {spec: model(chain(2)) + strings.Repeat("\n# padding", 500_000), want: "limit of 4 MiB"},
		"words":        {spec: states("[" + strings.Repeat("1,", 300_000) + "]"), want: "limit of 500000 words"},
		"nesting":      {spec: states(strings.Repeat("(", 100_000) + "2" + strings.Repeat(")", 100_000)), want: "limit is 32 levels"},
		"operators":    {spec: states(strings.Repeat("1+", 100_000) + "1"), want: "limit is 256 operators"},
		"work":         {spec: states("[for a in range(1000): [for b in range(1000): [for c in range(1000): a]]]"), want: "limit of 3000000 steps"},
		"states":       {spec: model(chain(1_000_000_000)), want: "4096"},
		"joint states": {spec: model(chain(300) + "\n" + `latent "chain" "y" { states = 300 }`), want: "limit of 65536"},
		"variants":     {spec: model("for_each = range(1001)\n" + chain(2)), want: "1000"},
		"parameters":   {spec: model("for_each = range(1000)\n" + chain(1000)), want: "limit of 33554432 parameters"},
		"line length":  {spec: model(chain(2)), data: "waiting\n70\n" + strings.Repeat("7", 5<<20), want: "geyser.csv.*limit of 4 MiB"},
		"large model":  {spec: model(chain(4096)), want: "needs about .* of memory, but the limit is"},
		"many models":  {spec: model("for_each = range(1000)\n" + chain(180)), want: "needs about .* of memory, but the limit is"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFolder(t)
			if f.write("hmm.hcl", c.spec); c.data != "" {
				f.write("geyser.csv", c.data)
			}
			f.matches(f.run(1, capped+"fit hmm.hcl"), c.want)
			f.holds()
		})
	}
}

func TestOrdinaryFitWorksUnderACap(t *testing.T) {
	f := newFolder(t)
	f.matches(f.run(0, capped+"fit hmm.hcl"), optimum)
	f.matches(f.run(0, "ulimit -v 1500000 && hmmrun fit hmm.hcl --data - <geyser.csv"), optimum)
}

// writeDigits writes one-digit numbers from two regimes, which take four times their text in memory.
func (f folder) writeDigits(rows, columns int) {
	file, err := os.Create(filepath.Join(f.dir, "geyser.csv"))
	f.must(err)
	var names []string
	for i := range columns {
		names = append(names, "x"+strconv.Itoa(i))
	}
	w, random := bufio.NewWriter(file), rand.New(rand.NewPCG(1, 1))
	fmt.Fprintln(w, strings.Join(names, ","))
	line := []byte(strings.Repeat("0,", columns-1) + "0\n")
	for row := range rows {
		for i := range columns {
			line[2*i] = byte('0' + row/50%2*4 + random.IntN(6))
		}
		_, _ = w.Write(line) // Flush reports it
	}
	f.must(w.Flush())
	f.must(file.Close())
	f.write("hmm.hcl", strings.Replace(geyserSpec([2]string{"m", chain(2)}), `emission "gaussian" {}`,
		`columns = ["`+strings.Join(names, `", "`)+`"]`+"\n"+`emission "gaussian" { covariance = "diag" }`, 1))
}

// peak runs a command, and returns the most bytes that it had in memory.
func (f folder) peak(arguments string) int64 {
	// A child's peak begins at its parent's, which other tests have raised.
	debug.FreeOSMemory()
	f.must(os.WriteFile("/proc/self/clear_refs", []byte("5"), 0))
	command := f.shell("exec hmmrun " + arguments)
	if output, err := command.CombinedOutput(); err != nil {
		f.must(fmt.Errorf("%s: %w\n%s", arguments, err, output))
	}
	return command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss << 10
}

// Whole sequences of a few thousand rows, one in each lane, would take tens of megabytes for each thread.
func TestLongSequencesStayWithinTheLimit(t *testing.T) {
	f := newFolder(t)
	rows, random := []byte("id,waiting\n"), rand.New(rand.NewPCG(1, 1))
	for row := range 256 * 5000 {
		rows = fmt.Appendf(rows, "%d,%d\n", row/5000, 100*random.IntN(8)+random.IntN(30))
	}
	f.write("geyser.csv", string(rows))
	f.write("hmm.hcl", strings.Replace(geyserSpec([2]string{"m", chain(8)}), `path = "geyser.csv"`, "\npath = \"geyser.csv\"\nsequence = \"id\"\n", 1))
	if used := f.peak("fit hmm.hcl --restarts 1 --tolerance 0 --max-iterations 5 --threads 4 --memory 100MB"); used > 100e6 {
		t.Errorf("the fit took %d bytes", used)
	}
}

func TestManyStatesAreScoredWithinTheLeastLimit(t *testing.T) {
	f := newFolder(t)
	f.writeDigits(5_000_000, 1)
	f.write("hmm.hcl", strings.Replace(f.read("hmm.hcl"), chain(2), chain(32), 1))
	f.run(0, "hmmrun fit hmm.hcl --restarts 1 --max-iterations 0")
	if used := f.peak("score hmm.fitted.hcl --memory 100MB"); used > 100e6 {
		t.Errorf("scoring took %d bytes", used)
	}
}

func TestDataLargerThanMemory(t *testing.T) {
	if testing.Short() {
		t.Skip("it fits 300 MB of data")
	}
	const limit, columns = 100_000_000, 8
	f := newFolder(t)
	f.writeDigits(3*limit/8/columns, columns)
	if used := f.peak("fit hmm.hcl --out roomy.hcl"); used < 3*limit || used > 2*3*limit+100e6 {
		t.Errorf("with no limit, the fit took %d bytes", used)
	}
	for _, arguments := range []string{"fit hmm.hcl", "decode roomy.hcl --out /dev/null"} {
		if used := f.peak(arguments + " --memory 100MB"); used > limit {
			t.Errorf("%s took %d bytes", arguments, used)
		}
	}
	if f.read("hmm.fitted.hcl") != f.read("roomy.hcl") {
		t.Error("the limit has changed the fit")
	}
	f.matches(f.run(1, "hmmrun decode roomy.hcl --probabilities --memory 100MB"), "decoding needs about .* the limit is 100 MB")
}

func TestFitTooLargeForMemoryIsRefused(t *testing.T) {
	f := newFolder(t)
	f.write("geyser.csv", "waiting\n"+strings.Repeat("50\n60\n70\n", 5000))
	f.write("hmm.hcl", geyserSpec([2]string{"m", chain(300)}))
	f.matches(f.run(1, "hmmrun fit hmm.hcl --memory 100MB --threads 64"), "the fit needs about .* the limit is 100 MB")
}
