package cluster

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/inference"
	"github.com/hmmrun/hmmrun/internal/job"
	"github.com/hmmrun/hmmrun/plugins"
	"github.com/hmmrun/hmmrun/specs"
)

// rig is a fit whose passes are answered in this process, with no Temporal.
type rig struct {
	*testing.T
	worker *Worker
	folder folder
	data   *job.Data
	local  *job.Problem
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// writeShards writes files of uneven length that differ in their symbols, gaps and kinds of column.
func writeShards(dir string, lengths ...int) {
	rng := rand.New(rand.NewPCG(1, 2))
	for file, length := range lengths {
		text, state := []byte("id,x,word,code,count\n"), 0
		for row := range length {
			if rng.Float64() < 0.1 {
				state = 1 - state
			}
			x, word, code := fmt.Sprintf("%.3f", 4*float64(state)+rng.NormFloat64()), fmt.Sprint("w", state+rng.IntN(3)), fmt.Sprint(rng.IntN(2))
			if file == 2 && row%7 == 0 {
				x = ""
			}
			if row == 777 {
				word = fmt.Sprint("only", file)
			}
			if file == 3 && row%5 == 0 {
				code = fmt.Sprint("text", row%3)
			}
			text = fmt.Appendf(text, "s%d-%d,%s,%s,%s,%d\n", file, row/900, x, word, code, 1+row/900%3)
		}
		must(0, os.WriteFile(filepath.Join(dir, fmt.Sprintf("%d.csv", file)), text, 0o666))
	}
}

func spec(data, latent, observed string) string {
	return fmt.Sprintf("data {\npath = \"*.csv\"\nsequence = \"id\"\n%s\n}\nmodel \"m\" {\nlatent %s\n}\nobserved %s\ngiven = [latent.z]\n}\n}\n", data, latent, observed)
}

const (
	chain    = "\"chain\" \"z\" {\nstates = 2"
	gaussian = "\"x\" {\nemission \"gaussian\" {}"
)

var large = []int{9001, 2, 11_003, 7000, 8500}

func newRig(t *testing.T, dir, source string, flags specs.Fit) *rig {
	newRegistry := func() *plugins.Registry { return plugins.NewRegistry(plugins.Options{}) }
	s := must(job.Compile(must(specs.Parse([]byte(source), filepath.Join(dir, "spec.hcl"), nil)), job.Environment{Families: newRegistry(), Threads: 2}))
	r := &rig{T: t, data: must(s.Read(t.Context(), s.Models))}
	r.local = must(s.Models[0].Problem(r.data, flags, 0))
	c := &Client{request: must(s.Request(s.Models)), mode: 0o700}
	c.shards, r.folder = divide(must(listFiles(c.request.Paths))), must(c.makeFolder(filepath.Join(dir, "run", "fit")))
	t.Cleanup(func() { r.folder.Close() })
	must(0, c.putPlan(r.folder, c.plan(r.local)))
	r.worker = &Worker{NewRegistry: newRegistry, Threads: 2, Log: zerolog.Nop(), roots: must(newRoots([]string{dir})), cache: newCache(1 << 30)}
	return r
}

func (r *rig) driver() *driver {
	d := must(r.worker.newDriver(r.Context(), r.folder))
	d.pass = func(order string) error {
		t := task{Order: order}
		for shard := range d.Shards {
			t.Shards = append(t.Shards, shard)
		}
		return r.worker.answerIn(r.Context(), r.folder, t)
	}
	return d
}

func (r *rig) matchesLocal(tolerance float64) {
	r.Helper()
	got, want := must(get[result](r.folder, resultFile)), must(r.local.Fit(r.Context()))
	if math.Abs(got.Fit.LogLikelihood/want.LogLikelihood-1) > tolerance || got.Observations != r.local.Observations {
		r.Errorf("log-likelihood %v of %v observations, want %v of %v", got.Fit.LogLikelihood, got.Observations, want.LogLikelihood, r.local.Observations)
	}
}

func TestShardsGiveTheLocalFit(t *testing.T) {
	dir := t.TempDir()
	writeShards(dir, large...)
	for name, source := range map[string]string{
		"gaps":                spec("", chain, gaussian),
		"rare symbols":        spec("", chain, "\"word\" {\nemission \"multinomial\" {}"),
		"no missing":          spec("missing = []", chain, "\"word\" {\nemission \"multinomial\" {}"),
		"weights":             spec(`weight = "count"`, "\"mixture\" \"z\" {\nstates = 2", gaussian),
		"lags beyond a shard": spec("", chain, gaussian+"\nlags = 2"),
		"text in one shard":   spec("", chain+"\ninputs = [\"code\"]", gaussian),
		"whole sequences":     spec("", chain+"\ntopology = \"left_right\"", gaussian),
		"linear":              spec("", "\"linear\" \"z\" {\ndimension = 1", "\"x\" {\nemission \"linear\" {}"),
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, dir, source, specs.Fit{Restarts: new(1), Tolerance: new(0.0), MaxIterations: new(4), Accelerate: new(false)})
			defer os.RemoveAll(r.folder.Name())
			_, part, err := r.driver().prepare()
			if err != nil {
				t.Fatal(err)
			}
			want := inference.Part(r.local.Graph, r.local.Data, r.local.Seed)
			if fmt.Sprint(part.Columns, part.Starts, part.Weights, part.Gaps) != fmt.Sprint(want.Columns, want.Starts, want.Weights, want.Gaps) {
				t.Error("the part to search on differs from the local one")
			}
			if schema := must(get[graph.Schema](r.folder, schemaFile)); !reflect.DeepEqual(schema, r.data.Schema()) {
				t.Errorf("schema %v, want %v", schema, r.data.Schema())
			}
			if must(r.driver().drive()) {
				t.Fatal("the fit was left to one worker")
			}
			r.matchesLocal(1e-12)
		})
	}
}

func TestSmallDataIsFittedAlone(t *testing.T) {
	dir := t.TempDir()
	writeShards(dir, 300, 200)
	appendRow(dir, "1.csv", "s0-0,1,w1,1,1") // so a sequence may span files
	r := newRig(t, dir, spec("", chain, gaussian), specs.Fit{})
	if !must(r.driver().drive()) {
		t.Fatal("the fit was spread")
	}
	must(0, r.driver().solve())
	r.matchesLocal(0)
}

func appendRow(dir, name, row string) {
	file := must(os.OpenFile(filepath.Join(dir, name), os.O_APPEND|os.O_WRONLY, 0))
	defer file.Close()
	must(file.WriteString(row + "\n"))
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("error %v, want one with %q", err, part)
		}
	}
}

func TestSequenceInTwoShardsIsRefused(t *testing.T) {
	dir := t.TempDir()
	writeShards(dir, large...)
	appendRow(dir, "4.csv", "s2-3,1,w1,1,1")
	_, err := newRig(t, dir, spec("", chain, gaussian), specs.Fit{}).driver().drive()
	wantError(t, err, `"s2-3"`, "2.csv", "4.csv")
}

func TestChangedShardIsAnError(t *testing.T) {
	dir := t.TempDir()
	writeShards(dir, large...)
	r := newRig(t, dir, spec("", chain, gaussian), specs.Fit{})
	r.worker.cache.limit = 1
	d := r.driver()
	must(d.survey())
	if held := len(r.worker.cache.shards); held != 1 {
		t.Errorf("a full cache holds %d shards", held)
	}

	path := filepath.Join(dir, "2.csv")
	before := must(os.Stat(path))
	must(0, os.WriteFile(path, []byte(strings.Replace(string(must(os.ReadFile(path))), "w1", "w2", 1)), 0o666))
	must(0, os.Chtimes(path, before.ModTime(), before.ModTime()))
	_, err := d.survey()
	wantError(t, err, "2.csv changed")

	appendRow(dir, "0.csv", "s0-0,1,w1,1,1")
	_, err = d.survey()
	wantError(t, err, "0.csv changed")
}

// Every checkpoint, of the first candidate or of a rival, must lead to the very same result.
func TestFinishCarriesOnFromAnyCheckpoint(t *testing.T) {
	dir := t.TempDir()
	writeShards(dir, 600)
	r := newRig(t, dir, spec("", "\"chain\" \"z\" {\nstates = 3", gaussian), specs.Fit{MaxIterations: new(40)})
	f, list := r.local.Fitter, inference.Shortlist{Restarts: 3}
	for seed := range uint64(3) {
		start := f
		start.Seed, start.MaxIterations, start.Restarts = seed, int(2+seed), 1
		list.Candidates = append(list.Candidates, inference.Candidate{Run: inference.Run{Params: must(start.Fit(t.Context())).Params}, Starts: 1})
	}
	var saved []inference.Shortlist
	f.Report = func(p inference.Progress) {
		must(0, r.folder.put(checkpointFile, checkpoint{Progress: p}))
		saved = append(saved, must(get[checkpoint](r.folder, checkpointFile)).Progress.Rest)
	}
	want := must(f.Finish(t.Context(), list))
	if !slices.ContainsFunc(saved, func(l inference.Shortlist) bool { return len(l.Candidates) == 2 }) {
		t.Fatal("no checkpoint is of a rival")
	}
	f.Report = nil
	for i, rest := range saved {
		if got := must(f.Finish(t.Context(), rest)); !reflect.DeepEqual(got, want) {
			t.Fatalf("checkpoint %d leads to %v, want %v", i, got.LogLikelihood, want.LogLikelihood)
		}
	}
}

func TestFailuresTravelAsFiles(t *testing.T) {
	f := folder{must(os.OpenRoot(t.TempDir()))}
	defer f.Close()
	for _, cause := range []error{errors.New(`"private" is not a number`), &inference.ImpossibleError{Where: "private.csv, line 2"}} {
		sent := f.store(cause)
		if strings.Contains(sent.Error(), "private") || !isFinal(sent) {
			t.Errorf("Temporal is sent %v", sent)
		}
		if got := f.recall(sent); got.Error() != cause.Error() || inference.IsDeadEnd(got) != inference.IsDeadEnd(cause) {
			t.Errorf("%v came back as %#v", cause, got)
		}
	}
}
