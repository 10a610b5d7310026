package table

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"
)

const (
	// piece is how many values are touched between two evictions.
	piece = 1 << 16
	// largeBytes is the size from which garbage is worth handing back to the system at once.
	largeBytes = 8 << 20
)

// An arena accounts for a table's memory and owns its mapped files.
type arena struct {
	limit   int64 // none if zero
	held    atomic.Int64
	spilled atomic.Bool

	mu       sync.RWMutex
	mappings [][]byte
}

// fits reports whether so many more bytes leave room for the reader's buffers.
func (a *arena) fits(bytes int64) bool {
	return a.limit <= 0 || a.held.Load()+bytes <= a.limit-min(a.limit/2, 16<<20)
}

// reserve reports whether bytes may stay in memory. After one refusal, everything goes to files.
func (a *arena) reserve(bytes int) bool {
	if a.spilled.Load() || !a.fits(int64(bytes)) {
		a.spilled.Store(true)
		return false
	}
	a.held.Add(int64(bytes))
	return true
}

func (a *arena) evict() {
	if !a.spilled.Load() {
		return
	}
	a.mu.RLock()
	defer a.mu.RUnlock()
	for _, m := range a.mappings {
		dropPages(m)
	}
}

func (a *arena) close() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	var err error
	for _, m := range a.mappings {
		err = errors.Join(err, unmapFile(m))
	}
	a.mappings = nil
	return err
}

// A store collects values whose number is not known beforehand, and ends as one slice.
type store[T float64 | byte] struct {
	arena    *arena
	expected int // a guess at the final length; capacity that is never touched is never resident
	length   int
	parts    [][]T
	file     *scratch
}

func (s *store[T]) add(values []T) error {
	if len(values) == 0 {
		return nil
	}
	s.length += len(values)
	if !s.arena.reserve(len(bytesOf(values))) {
		return s.spill(values)
	}
	last := len(s.parts) - 1
	if last < 0 || cap(s.parts[last])-len(s.parts[last]) < len(values) {
		size := max(len(values), s.expected, min(s.length, 1<<20))
		s.parts, s.expected = append(s.parts, make([]T, 0, size)), 0
		last++
	}
	s.parts[last] = append(s.parts[last], values...)
	return nil
}

func (s *store[T]) repeat(value T, n int) error {
	values := slices.Repeat([]T{value}, min(n, piece))
	for ; n > 0; n -= piece {
		if err := s.add(values[:min(n, piece)]); err != nil {
			return err
		}
	}
	return nil
}

// spill moves what is in memory, and then values, to the file.
func (s *store[T]) spill(values []T) (err error) {
	if !canMap {
		return errors.New("the data is larger than the memory limit, and this system cannot keep it in a file; raise the limit")
	}
	if s.file == nil {
		if s.file, err = newScratch(); err != nil {
			return spillError(err)
		}
	}
	for _, part := range append(s.parts, values) {
		if _, err := s.file.Write(bytesOf(part)); err != nil {
			return spillError(err)
		}
	}
	if s.parts != nil {
		s.arena.held.Add(-int64(s.length-len(values)) * int64(unsafe.Sizeof(values[0])))
		s.parts = nil
		debug.FreeOSMemory()
	}
	return nil
}

func (s *store[T]) finish() ([]T, error) {
	if s.file == nil {
		return s.join(), nil
	}
	m, err := mapFile(s.file.File, s.length*int(unsafe.Sizeof(T(0))))
	if err != nil {
		return nil, spillError(err)
	}
	s.arena.mu.Lock()
	defer s.arena.mu.Unlock()
	s.arena.mappings = append(s.arena.mappings, m)
	return unsafe.Slice((*T)(unsafe.Pointer(&m[0])), s.length), nil
}

// join frees the parts as it copies them, so that the values are never held twice.
func (s *store[T]) join() []T {
	parts := s.parts
	s.parts = nil
	if len(parts) == 1 {
		return slices.Clip(parts[0])
	}
	whole, garbage := make([]T, 0, s.length), 0
	for i := range parts {
		for rest := range slices.Chunk(parts[i], piece) {
			whole = append(whole, rest...)
		}
		garbage += len(bytesOf(parts[i]))
		parts[i] = nil
		if garbage >= largeBytes {
			debug.FreeOSMemory()
			garbage = 0
		}
	}
	return whole
}

func (s *store[T]) close() {
	if s.file != nil {
		s.file.close()
	}
}

func bytesOf[T float64 | byte](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(T(0))))
}

func spillError(err error) error {
	return fmt.Errorf("the data is larger than the memory limit and cannot be kept in a temporary file: %w", err)
}

// A scratch file has no name where the system allows that, so even a killed process leaves nothing.
type scratch struct {
	*os.File
	named bool
}

func newScratch() (*scratch, error) {
	f, err := os.CreateTemp("", "hmmrun-*")
	if err != nil {
		return nil, err
	}
	return &scratch{f, os.Remove(f.Name()) != nil}, nil
}

func (s *scratch) close() {
	s.Close()
	if s.named {
		os.Remove(s.Name())
	}
}
