package cluster

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestWorkerStaysUnderItsRoots(t *testing.T) {
	top := t.TempDir()
	for _, dir := range []string{"root/run", "root-too", "outside/deep"} {
		must(0, os.MkdirAll(filepath.Join(top, dir), 0o777))
		writeShards(filepath.Join(top, dir), 1)
	}
	for link, target := range map[string]string{
		"root/file.csv": "outside/deep/0.csv", "root/folder": "outside/deep", "root/run/answer": "outside/deep/0.csv", "root/fine.csv": "root/run/0.csv",
	} {
		if err := os.Symlink(filepath.Join(top, target), filepath.Join(top, link)); err != nil {
			t.Skip("cannot make links:", err)
		}
	}
	r := must(newRoots([]string{filepath.Join(top, "root")}))
	for _, path := range []string{"root/run/0.csv", "root/fine.csv", "root/run/../run/0.csv"} {
		if err := must(listFiles([]string{top + "/" + path})).check(r); err != nil {
			t.Error(err)
		}
	}
	for _, path := range []string{
		"root-too/0.csv", "root/file.csv", "root/folder/0.csv", "root/../outside/deep/0.csv", "root/folder/../deep/0.csv",
		"root/*/0.csv", "outside/absent.csv",
	} {
		wantError(t, shard{{Path: top + "/" + path}}.check(r), "--root")
	}
	_, err := r.open(filepath.Join(top, "root/folder"))
	wantError(t, err, "--root")

	f := must(r.open(filepath.Join(top, "root/run")))
	defer f.Close()
	outside := must(os.ReadFile(filepath.Join(top, "outside/deep/0.csv")))
	_, err = get[string](f, "answer")
	wantError(t, err, "escapes")
	wantError(t, f.put("../../outside/new", "text"), "escapes")
	must(0, f.put("answer", "text"))
	if !slices.Equal(outside, must(os.ReadFile(filepath.Join(top, "outside/deep/0.csv")))) {
		t.Error("a write followed a link")
	}
}

func TestManyFilesMakeFewShards(t *testing.T) {
	files := make(shard, 3*mostShards+7)
	for i := range files {
		files[i].Size = int64(i)
	}
	if shards := divide(files); len(shards) != mostShards || !slices.Equal(slices.Concat(shards...), files) {
		t.Errorf("%d shards, which must hold every file once and in order", len(shards))
	}
}

func TestFlagsOverruleTemporalsEnvironment(t *testing.T) {
	t.Setenv("TEMPORAL_CONFIG_FILE", filepath.Join(t.TempDir(), "absent.toml"))
	t.Setenv("TEMPORAL_ADDRESS", "")
	if o := must(Server{}.options()); o.HostPort != "localhost:7233" {
		t.Errorf("the default address is %s", o.HostPort)
	}
	t.Setenv("TEMPORAL_ADDRESS", "127.0.0.1:1")
	t.Setenv("TEMPORAL_NAMESPACE", "theirs")
	t.Setenv("TEMPORAL_API_KEY", "key")
	if o := must(Server{Namespace: "mine"}.options()); o.HostPort != "127.0.0.1:1" || o.Namespace != "mine" || o.Credentials == nil || o.ConnectionOptions.TLS == nil {
		t.Errorf("options %+v", o)
	}
	if o := must(Server{UseTLS: new(false)}.options()); !o.ConnectionOptions.TLSDisabled {
		t.Error("--tls=false leaves TLS on")
	}
}
