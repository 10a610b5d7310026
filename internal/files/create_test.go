package files

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"testing"
)

func TestOnlyOneCreateWinsARace(t *testing.T) {
	path, errs := filepath.Join(t.TempDir(), "new"), make([]error, 16)
	var group sync.WaitGroup
	for i := range errs {
		group.Go(func() { errs[i] = Create(path, []byte{byte(i)}) })
	}
	group.Wait()
	contents, err := os.ReadFile(path)
	if err != nil || len(contents) != 1 {
		t.Fatal(contents, err)
	}
	for i, err := range errs {
		if won := i == int(contents[0]); won && err != nil || !won && !errors.Is(err, fs.ErrExist) {
			t.Errorf("writer %d of the winner %d got %v", i, contents[0], err)
		}
	}
}
