package scaffold_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hmmrun/hmmrun/plugins/scaffold"
)

func TestNewModulePassesItsTestOffline(t *testing.T) {
	dir, err := scaffold.Write(t.TempDir(), "my_family", "../..")
	if err != nil {
		t.Fatal(err)
	}
	test := exec.Command("go", "test", "-v")
	test.Dir, test.Env = dir, append(os.Environ(), "GOPROXY=off", "GOFLAGS=-mod=readonly", "GOWORK=off")
	if output, err := test.CombinedOutput(); err != nil || !strings.Contains(string(output), "PASS: TestFamily") {
		t.Fatalf("%v\n%s", err, output)
	}
}

func TestRefusals(t *testing.T) {
	parent := t.TempDir()
	dir, err := scaffold.Write(parent, "taken", "")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range [][3]string{
		{"taken", "", "already exists"},
		{"../up", "", "cannot name a family"},
		{"gaussian", "", "built in"},
		{"fresh", dir, "not a checkout of hmmrun"},
	} {
		if _, err := scaffold.Write(parent, c[0], c[1]); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%v: %v", c, err)
		}
	}
	if left, _ := filepath.Glob(filepath.Join(parent, "*")); len(left) != 1 {
		t.Errorf("a refusal left files: %v", left)
	}
}
