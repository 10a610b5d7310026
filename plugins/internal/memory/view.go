package memory

import (
	"fmt"
	"os"
	"sync"
)

// View is a child process's side of an Arena. It is safe for concurrent use.
type View struct {
	mu     sync.Mutex
	file   *os.File
	values []float64
}

// NewView returns the memory behind an inherited descriptor.
func NewView(descriptor uintptr) *View {
	return &View{file: os.NewFile(descriptor, "shared memory")}
}

// Values returns at least the first size bytes. Earlier results stay valid.
func (v *View) Values(size int) ([]float64, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if size/valueSize > len(v.values) {
		values, err := mapValues(v.file, 0, size/valueSize)
		if err != nil {
			return nil, fmt.Errorf("cannot map the shared memory: %w", err)
		}
		v.values = values
	}
	return v.values, nil
}
