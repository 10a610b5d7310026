package table

import (
	"bytes"
	"context"
	"fmt"
	"io"
)

// A replay lets a pipe be read again from its start, by keeping what has come through it: the
// head in memory and the rest in a temporary file.
type replay struct {
	pipe *io.PipeReader
	head []byte
	tail *scratch
	size int64 // of the tail
	lost error // why the tail is incomplete; it matters only if the input is read again
}

// newReplay reads from r in the background, so that a silent pipe cannot hold up cancelling.
func newReplay(ctx context.Context, r io.ReadCloser) *replay {
	pipe, w := io.Pipe()
	go func() {
		defer r.Close()
		stop := context.AfterFunc(ctx, func() { w.CloseWithError(ctx.Err()) })
		defer stop()
		_, err := io.Copy(w, r)
		w.CloseWithError(err)
	}()
	return &replay{pipe: pipe}
}

func (r *replay) open() (io.ReadCloser, error) {
	if r.lost != nil {
		return nil, fmt.Errorf("it has to be read twice, and cannot be kept in a temporary file: %w", r.lost)
	}
	parts := []io.Reader{bytes.NewReader(r.head)}
	if r.tail != nil {
		parts = append(parts, io.NewSectionReader(r.tail, 0, r.size))
	}
	return io.NopCloser(io.MultiReader(append(parts, io.TeeReader(r.pipe, r))...)), nil
}

func (r *replay) Write(b []byte) (int, error) {
	if len(r.head) < 1<<20 {
		r.head = append(r.head, b...)
		return len(b), nil
	}
	if r.tail == nil && r.lost == nil {
		r.tail, r.lost = newScratch()
	}
	if r.lost == nil {
		_, r.lost = r.tail.Write(b)
		r.size += int64(len(b))
	}
	return len(b), nil
}

func (r *replay) close() {
	r.pipe.Close()
	if r.tail != nil {
		r.tail.close()
	}
}
