package cluster

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/hmmrun/hmmrun/internal/table"
)

// mostShards bounds a pass's history, and the vectors that the driver adds up.
const mostShards = 256

// file is a data file, as it was when the run began.
type file struct {
	Path           string
	Size, Modified int64
}

// shard is files that one worker reads together.
type shard []file

// listFiles expands globs to absolute paths, so that workers are given only plain files.
func listFiles(patterns []string) (files shard, err error) {
	if slices.Contains(patterns, "-") {
		return nil, errors.New("workers cannot read standard input; save it as a file that they all see")
	}
	paths, err := table.Expand(patterns)
	if err != nil {
		return nil, err
	}
	for _, path := range paths {
		f, err := describe(path)
		if err != nil {
			return nil, err
		}
		parent, name := filepath.Split(path)
		if parent, err = resolve(parent); err != nil {
			return nil, err
		}
		f.Path = filepath.Join(parent, name)
		files = append(files, f)
	}
	return files, nil
}

func describe(path string) (file, error) {
	info, err := os.Stat(path)
	if err != nil {
		return file{}, fmt.Errorf("%s: %w", path, errors.Unwrap(err))
	} else if !info.Mode().IsRegular() {
		return file{}, fmt.Errorf("%s is not a plain file, so workers cannot read it", path)
	}
	return file{path, info.Size(), info.ModTime().UnixMicro()}, nil
}

// divide makes each file a shard or, if they are too many, each run of neighbours.
func divide(files shard) []shard {
	shards := make([]shard, min(len(files), mostShards))
	for i := range shards {
		shards[i] = files[i*len(files)/len(shards) : (i+1)*len(files)/len(shards)]
	}
	return shards
}

func (s shard) paths() (paths []string) {
	for _, f := range s {
		paths = append(paths, f.Path)
	}
	return paths
}

func (s shard) String() string {
	if len(s) == 1 {
		return s[0].Path
	}
	return fmt.Sprintf("one of the files from %s to %s", s[0].Path, s[len(s)-1].Path)
}

func (s shard) changed() error {
	return fmt.Errorf("%s changed during the fit; start again, on files that stay as they are", s)
}

// check reports a file that is outside the roots, or is not as it was.
func (s shard) check(r roots) error {
	for _, f := range s {
		if _, _, err := r.find(f.Path); err != nil {
			return err
		}
		if now, err := describe(f.Path); err != nil {
			return err
		} else if now != f {
			return shard{f}.changed()
		}
	}
	return nil
}

// checksum tells apart contents that have the same size and time.
func (s shard) checksum() (uint32, error) {
	sum := crc32.New(crc32.MakeTable(crc32.Castagnoli))
	for _, f := range s {
		contents, err := os.Open(f.Path)
		if err != nil {
			return 0, err
		}
		_, err = io.Copy(sum, contents)
		if contents.Close(); err != nil {
			return 0, err
		}
	}
	return sum.Sum32(), nil
}
