// Package files writes outputs whole or not at all.
package files

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/natefinch/atomic"
)

// Replace gives write a buffered writer, and puts what it wrote at path only if all went well.
// An older file keeps its mode, and a symbolic link is followed. A stream is written directly.
// An error of write's own is returned as it is.
func Replace(path string, write func(io.Writer) error) error {
	err := replace(path, write)
	// The system's errors name the temporary file, which means nothing to the user.
	var failure outputError
	if errors.As(err, &failure) {
		cause := failure.error
		if inner := errors.Unwrap(cause); inner != nil {
			cause = inner
		}
		return fmt.Errorf("cannot write %s: %w", path, cause)
	}
	return err
}

// unfinished holds the temporary files that are being written.
var unfinished sync.Map

// Abandon removes the temporary file of each Replace under way, for a process that is about to exit.
func Abandon() {
	for key := range unfinished.Range {
		file := key.(*os.File)
		file.Close()
		os.Remove(file.Name())
	}
}

// Same reports whether two paths lead to one existing file.
func Same(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}

// IsStream reports whether path is a device, a pipe or this process's own output.
func IsStream(path string) bool {
	info, err := os.Stat(path)
	return err == nil && (!info.Mode().IsRegular() && !info.IsDir() || standardStream(info) != nil)
}

// standardStream finds /dev/stdout even when the shell has redirected it to a regular file.
func standardStream(info fs.FileInfo) *os.File {
	for _, stream := range []*os.File{os.Stdout, os.Stderr} {
		if own, err := stream.Stat(); err == nil && os.SameFile(own, info) {
			return stream
		}
	}
	return nil
}

func replace(path string, write func(io.Writer) error) error {
	older, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return swap(follow(path), nil, write)
	case err != nil:
		return failed(err)
	case standardStream(older) != nil:
		return fill(standardStream(older), write)
	case older.Mode().IsRegular():
		return swap(follow(path), older, write)
	}
	stream, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return failed(err)
	}
	defer stream.Close()
	return fill(stream, write)
}

// swap writes a temporary file beside the target and renames it.
func swap(target string, older fs.FileInfo, write func(io.Writer) error) error {
	mode := fs.FileMode(0o666)
	if older != nil {
		mode = older.Mode().Perm()
	}
	folder, _ := filepath.Split(target)
	file, err := os.OpenFile(folder+".hmmrun-"+rand.Text()+".tmp", os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return failed(err)
	}
	unfinished.Store(file, nil)
	defer unfinished.Delete(file)
	defer os.Remove(file.Name())
	defer file.Close()
	if older != nil {
		_ = file.Chmod(mode) // undoes the umask, where the file system has modes at all
	}
	if err := fill(file, write); err != nil {
		return err
	}
	if err := file.Sync(); err != nil {
		return failed(err)
	}
	if err := file.Close(); err != nil {
		return failed(err)
	}
	return failed(atomic.ReplaceFile(file.Name(), target))
}

// follow returns the end of a chain of links, which need not exist. It cleans no path,
// because ".." after a linked folder is for the system to resolve.
func follow(path string) string {
	const mostLinks = 255
	for range mostLinks {
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if !filepath.IsAbs(target) {
			folder, _ := filepath.Split(path)
			target = folder + target
		}
		path = target
	}
	return path
}

func fill(file *os.File, write func(io.Writer) error) error {
	buffer := bufio.NewWriterSize(output{file}, 64<<10)
	if err := write(buffer); err != nil {
		return err
	}
	return buffer.Flush()
}

// output marks its errors, to tell them from those of the caller's own work.
type output struct{ file *os.File }

func (o output) Write(p []byte) (int, error) {
	n, err := o.file.Write(p)
	return n, failed(err)
}

type outputError struct{ error }

func (e outputError) Unwrap() error { return e.error }

func failed(err error) error {
	if err == nil {
		return nil
	}
	return outputError{err}
}
