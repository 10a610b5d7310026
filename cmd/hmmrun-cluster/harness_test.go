package main

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"math"
	random "math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"go.temporal.io/api/history/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
)

const skipped = `skipped the tests of fits on a cluster, which need a Temporal server; to run them, start ` +
	`"temporal server start-dev --dynamic-config-value history.transferProcessorMaxPollRPS=1000" and set TEMPORAL_ADDRESS=localhost:7233`

var binaries string

// build makes both programs and a plugin.
var build = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("go", "build", "-o", binaries+"/", ".", "../hmmrun", "../../plugins/examples/hmmrun-emission-weibull").CombinedOutput()
})

func TestMain(m *testing.M) {
	binaries = must(os.MkdirTemp("", "hmmrun-cluster"))
	defer os.RemoveAll(binaries)
	if os.Getenv("TEMPORAL_ADDRESS") == "" {
		fmt.Println(skipped)
	}
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// site is a shared folder and a task queue of one test's own.
type site struct {
	testing.TB
	dir, queue string
	plugins    string // the folder that the next process is given
	workers    []*process
}

func newSite(t testing.TB, workers int) *site {
	if os.Getenv("TEMPORAL_ADDRESS") == "" {
		t.Skip(skipped)
	}
	if output, err := build(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	s := &site{TB: t, dir: t.TempDir(), queue: "test-" + rand.Text(), plugins: binaries}
	for range workers {
		s.addWorker()
	}
	return s
}

func (s *site) addWorker() {
	w := s.cluster("worker", "--root", s.dir, "--verbose")
	s.await("a worker to start", func() bool { return strings.Contains(w.log(), "ready for work") })
	s.workers = append(s.workers, w)
}

func (s *site) await(what string, happened func() bool) {
	s.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !happened(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatal("gave up waiting for", what)
		}
	}
}

func (s *site) write(name, text string) {
	must(0, os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o666))
}

// writeWinds writes a spec and files of a chain of two Weibull states, in sequences of 500 rows.
func (s *site) writeWinds(files, rows int, family, states string) {
	rng := random.New(random.NewPCG(1, 2))
	for file := range files {
		text, state := []byte("mast,speed\n"), 0.0
		for row := range rows {
			if rng.Float64() < 0.1 {
				state = 1 - state
			}
			text = fmt.Appendf(text, "private%d-%d,%.3f\n", file, row/500, 0.001+(3+7*state)*math.Pow(rng.ExpFloat64(), 1/(2+1.5*state)))
		}
		s.write(fmt.Sprintf("%d.csv", file), string(text))
	}
	s.write("spec.hcl", fmt.Sprintf(`
data {
  path     = "*.csv"
  sequence = "mast"
}
model "wind" {
  for_each = %s
  latent "chain" "weather" { states = each.value }
  observed "speed" {
    given = [latent.weather]
    emission %q {}
  }
}`, states, family))
}

// process is a running program.
type process struct {
	*exec.Cmd
	site    *site
	out     bytes.Buffer
	logFile string
}

func (s *site) start(program string, args ...string) *process {
	log := must(os.CreateTemp(binaries, "log"))
	defer log.Close()
	p := &process{Cmd: exec.Command(filepath.Join(binaries, program), append(args, "--plugin-dir", s.plugins)...), site: s, logFile: log.Name()}
	p.Dir, p.Stdout, p.Stderr = s.dir, &p.out, log
	must(0, p.Start())
	s.Cleanup(p.kill)
	return p
}

func (s *site) cluster(args ...string) *process {
	return s.start("hmmrun-cluster", append(args, "--task-queue", s.queue)...)
}

func (s *site) local(args ...string) *process { return s.start("hmmrun", args...) }

func (p *process) kill() {
	_ = p.Process.Kill() // it may have ended
	_ = p.Wait()
}

func (p *process) log() string { return string(must(os.ReadFile(p.logFile))) }

func (p *process) runID() string {
	pattern := regexp.MustCompile(`--attach (\w{12})`)
	p.site.await("the run's id", func() bool { return pattern.MatchString(p.log()) })
	return pattern.FindStringSubmatch(p.log())[1]
}

func (p *process) output() string {
	p.site.Helper()
	if err := p.Wait(); err != nil {
		p.site.Fatalf("%v: %v\n%s", p.Args, err, p.log())
	}
	return p.out.String()
}

type fit struct {
	LogLikelihood float64 `json:"log_likelihood"`
	Observations  float64
	Iterations    int
	HeldOut       *fit `json:"held_out"`
}

func (p *process) fits() []fit {
	p.site.Helper()
	var document struct{ Models []fit }
	if err := json.Unmarshal([]byte(p.output()), &document); err != nil || len(document.Models) == 0 {
		p.site.Fatalf("no models (%v) in %s", err, &p.out)
	}
	return document.Models
}

func (p *process) fails(status int, parts ...string) {
	p.site.Helper()
	_ = p.Wait()
	for _, part := range parts {
		if p.ProcessState.ExitCode() != status || !strings.Contains(p.log(), part) {
			p.site.Errorf("want exit status %d and %q, got %d and:\n%s", status, part, p.ProcessState.ExitCode(), p.log())
		}
	}
}

func (s *site) agree(got, want []fit) {
	s.Helper()
	for i, w := range want {
		g := got[i]
		difference := math.Abs(g.LogLikelihood/w.LogLikelihood - 1)
		if s.Logf("relative difference %.1e", difference); !(difference <= 1e-9) || g.Observations != w.Observations {
			s.Errorf("the cluster gives %+v, and a local fit %+v", g, w)
		}
		if w.HeldOut != nil {
			s.agree([]fit{*g.HeldOut}, []fit{*w.HeldOut})
		}
	}
}

func (s *site) glob(pattern string) []string {
	return must(filepath.Glob(filepath.Join(s.dir, pattern)))
}

// histories returns the history of each of the site's workflows of a type, once there are so many.
func (s *site) histories(kind string, atLeast int) (histories []*history.History) {
	temporal := must(client.Dial(envconfig.MustLoadDefaultClientOptions()))
	defer temporal.Close()
	query := fmt.Sprintf("TaskQueue = '%s' AND WorkflowType = '%s' AND ExecutionStatus != 'Running'", s.queue, kind)
	s.await("the workflows to be listed", func() bool {
		return must(temporal.CountWorkflow(s.Context(), &workflowservice.CountWorkflowExecutionsRequest{Query: query})).Count >= int64(atLeast)
	})
	for request := (&workflowservice.ListWorkflowExecutionsRequest{Query: query}); ; {
		page := must(temporal.ListWorkflow(s.Context(), request))
		for _, listed := range page.Executions {
			h := &history.History{}
			for events := temporal.GetWorkflowHistory(s.Context(), listed.Execution.WorkflowId, listed.Execution.RunId, false, 0); events.HasNext(); {
				h.Events = append(h.Events, must(events.Next()))
			}
			histories = append(histories, h)
		}
		if request.NextPageToken = page.NextPageToken; len(page.NextPageToken) == 0 {
			return histories
		}
	}
}

// checkHistories wants each history tiny beside Temporal's limits (51,200 events, and 2 MiB in a
// payload), and free of cells, all of which hold the word "private".
func (s *site) checkHistories(passes int) {
	events, size := 0, 0
	for _, h := range append(s.histories("Fit", 1), s.histories("Pass", passes)...) {
		encoded := must(h.Marshal())
		if events, size = max(events, len(h.Events)), max(size, len(encoded)); bytes.Contains(encoded, []byte("private")) {
			s.Fatalf("a cell is in the history: %v", h)
		}
	}
	if s.Logf("the longest history has %d events, and the largest %d bytes", events, size); events > 200 || size > 64<<10 {
		s.Error("that is too much")
	}
}

func plainSteps(n int) []string {
	return []string{"fit", "spec.hcl", "--json", "--restarts=1", "--accelerate=false", "--tolerance=0", fmt.Sprint("--max-iterations=", n)}
}
