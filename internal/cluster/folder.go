package cluster

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"encoding/gob"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// folder holds values for other processes. No name or link in it leads outside.
type folder struct{ *os.Root }

// put stores a value whole or not at all. Unlike files.Replace, it follows no link and does not wait for the disk.
func (f folder) put(name string, value any) error {
	temporary := rand.Text() + ".tmp"
	file, err := f.Create(temporary)
	if err != nil {
		return fmt.Errorf("cannot write in %s: %w", f.Name(), err)
	}
	if err := cmp.Or(gob.NewEncoder(file).Encode(value), file.Close()); err != nil {
		_ = f.Remove(temporary)
		return fmt.Errorf("cannot write in %s: %w", f.Name(), err)
	}
	return f.Rename(temporary, name)
}

func get[T any](f folder, name string) (value T, err error) {
	file, err := f.Open(name)
	if err == nil {
		defer file.Close()
		err = gob.NewDecoder(bufio.NewReader(file)).Decode(&value)
	}
	if err != nil {
		err = fmt.Errorf("cannot read from %s: %w", f.Name(), err)
	}
	return value, err
}

// roots are the folders that a worker may use, with their links resolved.
type roots []string

func newRoots(paths []string) (r roots, err error) {
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil || !info.IsDir() {
			return nil, fmt.Errorf("--root %s is not a folder", path)
		}
		if path, err = resolve(path); err != nil {
			return nil, err
		}
		r = append(r, path)
	}
	return r, nil
}

// resolve returns where a path really leads. It cleans nothing first, since ".." may follow a link.
func resolve(path string) (string, error) {
	if !filepath.IsAbs(path) {
		here, err := os.Getwd()
		if err != nil {
			return "", err
		}
		path = here + string(filepath.Separator) + path
	}
	return filepath.EvalSymlinks(path)
}

// find returns the root that a path leads into, and the way from there. The error is the same
// whether or not the path exists, so it tells nothing of what lies outside.
func (r roots) find(path string) (root, within string, err error) {
	if target, err := resolve(path); err == nil {
		for _, root := range r {
			if within, err := filepath.Rel(root, target); err == nil && filepath.IsLocal(within) {
				return root, within, nil
			}
		}
	}
	return "", "", fmt.Errorf("a worker cannot find %s under its folders (%s); "+
		"every worker must see it at that path, and under a --root", path, strings.Join(r, ", "))
}

func (r roots) open(path string) (folder, error) {
	root, within, err := r.find(path)
	if err != nil {
		return folder{}, err
	}
	top, err := os.OpenRoot(root)
	if err != nil {
		return folder{}, err
	}
	defer top.Close()
	inner, err := top.OpenRoot(within)
	return folder{inner}, err
}
