package table

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/hmmrun/hmmrun/internal/files"
)

// Expand turns globs into files, each once. A file whose name looks like a glob is just that file.
func Expand(paths []string) ([]string, error) {
	var files []string
	seen := map[string]bool{}
	for _, path := range paths {
		matches := []string{path}
		if _, err := os.Stat(path); err != nil && strings.ContainsAny(path, "*?[") {
			if matches = glob(path); len(matches) == 0 {
				return nil, fmt.Errorf("%s: no file matches", path)
			}
		}
		for _, match := range matches {
			if key := filepath.Clean(match); !seen[key] {
				files, seen[key] = append(files, match), true
			}
		}
	}
	if len(files) == 0 {
		return nil, errors.New("no data file is named")
	}
	return files, nil
}

// glob returns the matches in natural order. As in a shell, a wildcard passes over hidden files,
// and here over Excel's lock files too.
func glob(pattern string) []string {
	matches, _ := filepath.Glob(pattern) // a malformed pattern matches nothing
	matches = slices.DeleteFunc(matches, func(path string) bool { return isHidden(pattern, path) })
	slices.SortStableFunc(matches, compareNaturally)
	return matches
}

func isHidden(pattern, path string) bool {
	name := filepath.Base(path)
	return (name[0] == '.' || strings.HasPrefix(name, "~$")) && name[0] != filepath.Base(pattern)[0]
}

// Matches reports whether a file written at path would be read through a glob.
func Matches(pattern, path string) bool {
	named, _ := filepath.Match(filepath.Base(pattern), filepath.Base(path))
	if _, err := os.Stat(pattern); err == nil || !named || isHidden(pattern, path) || !strings.ContainsAny(pattern, "*?[") {
		return false
	}
	folders, _ := filepath.Glob(filepath.Dir(pattern))
	return slices.ContainsFunc(folders, func(folder string) bool { return files.Same(folder, filepath.Dir(path)) })
}

// An input is one open file, as CSV, positioned after its header.
type input struct {
	*layout
	chunker
	size      int64 // of the text, or zero if that is not known
	closers   []io.Closer
	converter sync.WaitGroup
}

func (in *input) close() {
	for _, c := range slices.Backward(in.closers) {
		c.Close()
	}
	in.closers = nil
	in.converter.Wait() // it may have temporary files to remove
}

func displayName(path string) string {
	if path == "-" {
		return "standard input"
	}
	return path
}

// openPath opens a file, or standard input, as it is.
func (o *options) openPath(path string) (io.ReadCloser, error) {
	if path != "-" {
		return os.Open(path)
	}
	if o.Stdin == nil {
		return nil, errors.New("it is not available here")
	}
	return io.NopCloser(o.Stdin), nil
}

// open reads a file up to its first row. If live, it waits for no more input than that.
func (o *options) open(path string, openPath func(string) (io.ReadCloser, error), live bool) (*input, error) {
	in := &input{layout: &layout{file: &file{name: displayName(path)}}, chunker: chunker{live: live}}
	raw, err := openPath(path)
	if err == nil {
		in.closers = append(in.closers, raw)
		err = in.decode(raw, o)
	}
	if err != nil {
		err = in.readError(err)
	} else {
		err = in.readHeader(o)
	}
	if err != nil {
		in.close()
		return nil, err
	}
	return in, nil
}

func (f *file) readError(err error) error {
	var pathError *fs.PathError
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("%s: the file is cut short", f.name)
	case errors.As(err, &pathError) && pathError.Path == f.name:
		err = pathError.Err
	}
	return fmt.Errorf("%s: %w", f.name, err)
}

// decode finds the format from the first bytes, so that names and pipes make no difference.
func (in *input) decode(raw io.Reader, o *options) error {
	if f, ok := raw.(*os.File); ok {
		if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
			in.size, in.live = info.Size(), false
		}
	}
	r := bufio.NewReader(raw)
	if startsWith(r, "\x1f\x8b") {
		unzipped, err := gzip.NewReader(r)
		if err != nil {
			return err
		}
		r, in.size = bufio.NewReader(unzipped), 0
	}
	switch {
	case startsWith(r, "PK\x03\x04"):
		return in.convert(raw, r, func(w io.Writer, f *io.SectionReader) error { return excelToCSV(w, f, o) })
	case startsWith(r, "PAR1\x15"):
		in.unnumbered = 1
		return in.convert(raw, r, func(w io.Writer, f *io.SectionReader) error { return parquetToCSV(w, f, o) })
	case startsWith(r, "\xd0\xcf\x11\xe0"):
		return errors.New("this is an .xls workbook, or one with a password; save it as .xlsx or CSV, with no password")
	case o.encoding != nil:
		in.r = transform.NewReader(r, unicode.BOMOverride(o.encoding.NewDecoder()))
	case startsWith(r, "\xef\xbb\xbf") || startsWith(r, "\xff\xfe") || startsWith(r, "\xfe\xff"):
		in.r = transform.NewReader(r, unicode.BOMOverride(transform.Nop))
	default:
		in.r = r
	}
	return nil
}

// startsWith waits for no more bytes than it takes to tell.
func startsWith(r *bufio.Reader, magic string) bool {
	for i := range len(magic) {
		if head, err := r.Peek(i + 1); err != nil || head[i] != magic[i] {
			return false
		}
	}
	return true
}

// convert reads a format that needs random access, through a function that writes it as CSV.
func (in *input) convert(raw, r io.Reader, toCSV func(io.Writer, *io.SectionReader) error) error {
	whole, ok := raw.(io.ReaderAt)
	if !ok || in.size == 0 {
		content, err := io.ReadAll(r)
		if err != nil {
			return err
		}
		whole, in.size = bytes.NewReader(content), int64(len(content))
	}
	section := io.NewSectionReader(whole, 0, in.size)
	text, w := io.Pipe()
	in.r, in.size, in.typed, in.live, in.closers = text, 0, true, false, append(in.closers, text)
	in.converter.Go(func() {
		defer func() {
			if p := recover(); p != nil { // the libraries do panic on some damaged files
				w.CloseWithError(fmt.Errorf("the file is damaged: %v", p))
			}
		}()
		buffered := bufio.NewWriterSize(w, chunkSize)
		err := toCSV(buffered, section)
		if err == nil {
			err = buffered.Flush()
		}
		w.CloseWithError(err)
	})
	return nil
}

// appendQuoted appends a cell of a converted file.
func appendQuoted(dst []byte, text string) []byte {
	if !strings.ContainsAny(text, ",\"\r\n") {
		return append(dst, text...)
	}
	return append(append(append(dst, '"'), strings.ReplaceAll(text, `"`, `""`)...), '"')
}
