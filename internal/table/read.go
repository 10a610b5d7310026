package table

import (
	"context"
	"errors"
	"io"
	"os"
	"runtime"
	"runtime/debug"
)

// errMisread says that some cells were taken the wrong way, and the right way is now known.
var errMisread = errors.New("cells were misread")

// Read reads the wanted columns of all the files.
//
// It takes a doubtful cell, or a column of kind Either, in the likelier way, and starts again if
// later rows show otherwise. So the common case is one pass that keeps nothing but the values.
func Read(ctx context.Context, request Request) (*Table, error) {
	o, err := newOptions(request)
	if err != nil {
		return nil, err
	}
	r := &reader{options: o, ctx: ctx, given: make([]conventions, len(o.files)), replays: map[string]*replay{}}
	defer r.close()
	for _, path := range o.files {
		if info, err := os.Stat(path); err == nil && path != "-" {
			r.bytes += info.Size()
		}
	}
	for {
		t, err := r.attempt()
		var column notNumbers
		if errors.As(err, &column) {
			o.Columns[column.want].Kind = Symbols
		} else if !errors.Is(err, errMisread) {
			return t, err
		}
	}
}

// A reader holds what lasts from one attempt to the next.
type reader struct {
	*options
	ctx     context.Context
	given   []conventions // by file, what an earlier attempt found out
	bytes   int64         // the size of all the files
	replays map[string]*replay
}

func (r *reader) close() {
	for _, replay := range r.replays {
		replay.close()
	}
}

func (r *reader) attempt() (_ *Table, err error) {
	b := newBuilder(r.options, r.bytes)
	defer func() {
		if b.close(); err != nil {
			b.table.Close()
			if b.table.memory.held.Load() >= largeBytes {
				*b = builder{}
				debug.FreeOSMemory()
			}
		}
	}()
	files := make([]*fileReader, len(r.files))
	for i, path := range r.files {
		if files[i], err = r.readFile(b, path, r.given[i]); err != nil {
			return nil, err
		}
	}
	if err := r.settle(files); err != nil {
		return nil, err
	}
	return b.finish()
}

// openAgain opens a path from its start, even if it is a pipe.
func (r *reader) openAgain(path string) (io.ReadCloser, error) {
	if r.replays[path] == nil {
		raw, err := r.openPath(path)
		if info, bad := os.Stat(path); err != nil || path != "-" && (bad != nil || info.Mode().IsRegular()) {
			return raw, err
		}
		r.replays[path] = newReplay(r.ctx, raw)
	}
	return r.replays[path].open()
}

// A fileReader is the progress through one file.
type fileReader struct {
	*reader
	*layout
	in      *input
	builder *builder
	given   conventions
	found   conventions
	line    int  // where the next block starts
	blanks  int  // empty rows that wait for a row to follow them
	total   bool // whether the last row so far is a total
	stopped bool
}

func (r *reader) readFile(b *builder, path string, given conventions) (*fileReader, error) {
	in, err := r.open(path, r.openAgain, false)
	if err != nil {
		return nil, err
	}
	defer in.close()
	if given == nil {
		given = r.conventions(in.file)
	}
	f := &fileReader{reader: r, layout: in.layout, in: in, builder: b, given: given, found: r.conventions(in.file), line: in.firstLine}
	before := b.table.Rows
	err = inOrder(r.threads(), func() worker { return &chunkReader{fileReader: f} })
	f.in, f.builder = nil, nil
	switch {
	case err != nil:
		return nil, err
	case b.table.Rows == before:
		return nil, noRows(in.file)
	case f.total:
		return nil, errors.New(b.table.places.locate(b.table.Rows-1) + ": the last row is a total, which would be read as data; delete it")
	}
	return f, nil
}

func noRows(f *file) error { return errors.New(f.name + ": there is a header, but no rows") }

// threads leaves each parser about 2 MB of an eighth of the memory limit.
func (r *reader) threads() int {
	threads := r.Threads
	if threads <= 0 {
		threads = runtime.GOMAXPROCS(0)
	}
	if r.MemoryLimit > 0 {
		threads = min(threads, int(1+r.MemoryLimit>>24))
	}
	return min(threads, 16) // beyond that, they would only wait their turn to deliver
}

// settle resolves the doubts of all the files. A file with no proof of its own follows the others.
func (r *reader) settle(files []*fileReader) (err error) {
	seen := make([][readings]bool, len(files[0].found))
	for _, f := range files {
		for i, c := range f.found {
			seen[i][c.settled] = true
		}
	}
	for n, f := range files {
		misread, _, bad := f.found.settle(f.file, func(i int, doubt reading) reading {
			switch {
			case doubt.ofDates():
				return either(seen[i], dayFirst, monthFirst)
			case f.decimal != unknown:
				return f.decimal
			}
			return either(seen[i], decimalPoint, decimalComma)
		})
		if bad != nil {
			return bad.in(f.file)
		}
		if misread {
			r.given[n], err = f.found, errMisread
		}
	}
	return err
}
