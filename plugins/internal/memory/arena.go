// Package memory shares float64 values between a host and the processes that it starts.
//
// The values live in one growing file that has no name, so nothing outlasts the processes.
// A position is an index into that file, counted in values.
package memory

import (
	"errors"
	"fmt"
	"math/bits"
	"os"
	"os/exec"
	"sync"
	"unsafe"
)

const (
	valueSize = 8
	// leastSegment, in values, is a multiple of every system's mapping granularity.
	leastSegment = 1 << 20
	leastClass   = 6
	// stagger is nine cache lines between blocks, which keeps large ones off each other's cache sets.
	stagger = 72
)

var errClosed = errors.New("the shared memory is closed")

// Arena is the host's side of the memory. Its zero value is ready, and safe for concurrent use.
type Arena struct {
	mu       sync.Mutex
	file     *os.File
	segments []Block
	size     int         // of the file, in values
	rest     Block       // the unused end of the last segment
	free     [64][]Block // by class: a block of class c has room for 2^c values
	lent     int
	closed   bool
}

// Block is some values and the position of the first.
type Block struct {
	Data     []float64
	Position int
}

func class(n int) int { return max(leastClass, bits.Len(uint(max(n, 1)-1))) }

// Take lends n values with unspecified contents, aligned to 64 bytes.
func (a *Arena) Take(n int) (Block, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if err := a.open(); err != nil {
		return Block{}, err
	}
	c := class(n)
	if len(a.free[c]) == 0 {
		if err := a.carve(c); err != nil {
			return Block{}, fmt.Errorf("cannot get %d bytes of shared memory: %w", n*valueSize, err)
		}
	}
	last := len(a.free[c]) - 1
	block := a.free[c][last]
	a.free[c] = a.free[c][:last]
	a.lent++
	block.Data = block.Data[:n]
	return block, nil
}

// carve adds a new block to the free ones of class c. The file at least doubles when it grows;
// pages cost nothing until they are touched.
func (a *Arena) carve(c int) error {
	room := 1 << c
	if len(a.rest.Data) < room+stagger {
		length := max(a.size, (room+stagger+leastSegment-1)/leastSegment*leastSegment)
		if err := extend(a.file, (a.size+length)*valueSize); err != nil {
			return err
		}
		data, err := mapValues(a.file, a.size, length)
		if err != nil {
			return err
		}
		a.rest = Block{data, a.size}
		a.segments = append(a.segments, a.rest)
		a.size += length
	}
	a.free[c] = append(a.free[c], Block{a.rest.Data[:room:room], a.rest.Position})
	a.rest = Block{a.rest.Data[room+stagger:], a.rest.Position + room + stagger}
	return nil
}

// Return takes back a block that Take lent.
func (a *Arena) Return(block Block) {
	a.mu.Lock()
	defer a.mu.Unlock()
	c := class(cap(block.Data))
	a.free[c] = append(a.free[c], block)
	a.lent--
	a.unmapIfDone()
}

// Find returns the position of data, if it lies in the arena.
func (a *Arena) Find(data []float64) (position int, found bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, segment := range a.segments {
		// An address below the segment wraps round to a huge index.
		if index := (address(data) - address(segment.Data)) / valueSize; index < uintptr(len(segment.Data)) {
			return segment.Position + int(index), true
		}
	}
	return 0, false
}

// Size returns the file's size in bytes.
func (a *Arena) Size() int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.size * valueSize
}

// Share lets cmd inherit the file, and returns the descriptor that the process gives to NewView.
func (a *Arena) Share(cmd *exec.Cmd) (descriptor uintptr, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if err := a.open(); err != nil {
		return 0, err
	}
	return inherit(cmd, a.file)
}

// Close frees the memory. Blocks that are lent stay valid until the last has come back.
func (a *Arena) Close() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.closed && a.file != nil {
		_ = a.file.Close()
	}
	a.closed = true
	a.unmapIfDone()
}

func (a *Arena) open() (err error) {
	if a.closed {
		return errClosed
	}
	if a.file == nil {
		if a.file, err = create(); err != nil {
			return fmt.Errorf("cannot create shared memory: %w", err)
		}
	}
	return nil
}

func (a *Arena) unmapIfDone() {
	if a.closed && a.lent == 0 {
		for _, segment := range a.segments {
			unmap(segment.Data)
		}
		a.segments = nil
	}
}

func address(data []float64) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(data))) }
