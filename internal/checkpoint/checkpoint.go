// Package checkpoint saves fitted models, finished or not, without losing earlier work.
//
// Finished work replaces the output file. Unfinished work replaces a file only if nothing in it is
// lost by that, and otherwise goes beside it, to NAME.partial.hcl.
package checkpoint

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hmmrun/hmmrun/internal/files"
	"github.com/hmmrun/hmmrun/internal/job"
	"github.com/hmmrun/hmmrun/specs"
)

// Saver saves the models of one command.
type Saver struct {
	Spec *job.Spec
	Out  string
	// Merge keeps those models of an older output that are not being saved.
	Merge bool
	// Data, if set, lets unfinished work replace an older unfinished fit that is worse on it.
	Data *job.Data
	// Check refuses a path that must not be written.
	Check func(path string) error

	draft  string   // where unfinished work goes, once that is chosen
	arrays []string // the npy files that unfinished work has created
}

// Others returns the older output if its models are to be kept, or else nil.
func (s *Saver) Others() (*specs.Spec, error) {
	if !s.Merge || isVacant(s.Out) {
		return nil, nil
	}
	older, err := specs.Load(s.Out, nil)
	if err != nil {
		return nil, fmt.Errorf("the other models in %s cannot be kept, so remove it or choose another --out: %s", s.Out, err.Error())
	}
	return older, nil
}

// Finished saves to the output, and removes what Unfinished has left.
func (s *Saver) Finished(models []*job.Model) error {
	if err := s.save(s.Out, models); err != nil {
		return err
	}
	if s.draft != "" && s.draft != s.Out {
		_ = os.Remove(s.draft) // the result is safe either way
	}
	return nil
}

// Unfinished saves models of which some have not converged or have no fit, and says where.
func (s *Saver) Unfinished(models []*job.Model) (path string, err error) {
	if path = s.draft; path == "" {
		if path, err = s.choose(models); err != nil {
			return "", err
		}
	}
	if err := s.save(path, models); err != nil {
		return "", err
	}
	s.draft = path
	return path, nil
}

func (s *Saver) choose(models []*job.Model) (string, error) {
	if isVacant(s.Out) || s.supersedes(models, s.Out) {
		return s.Out, nil
	}
	const mostPartials = 1000
	stem := strings.TrimSuffix(strings.TrimSuffix(s.Out, ".hcl"), ".fitted")
	for n := 1; n <= mostPartials; n++ {
		path := stem + ".partial.hcl"
		if n > 1 {
			path = fmt.Sprintf("%s.partial%d.hcl", stem, n)
		}
		if s.Check(path) == nil && (isVacant(path) || s.supersedes(models, path)) {
			return path, nil
		}
	}
	return "", fmt.Errorf("there is no free name for unfinished work beside %s", s.Out)
}

// isVacant reports whether writing to a path would destroy nothing.
func isVacant(path string) bool {
	info, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0 || files.IsStream(path)
}

func (s *Saver) save(path string, models []*job.Model) error {
	saved := &specs.Spec{Path: s.Spec.Source.Path, Data: s.Spec.Source.Data}
	if path == s.Out {
		if older, err := s.Others(); err != nil {
			return err
		} else if older != nil {
			saved.Models = older.Models
		}
	}
	for _, m := range models {
		if i := slices.IndexFunc(saved.Models, func(old *specs.Model) bool { return old.Name == m.Declared.Name }); i >= 0 {
			saved.Models[i] = m.Declared
		} else {
			saved.Models = append(saved.Models, m.Declared)
		}
	}
	return s.replace(path, saved)
}

// replace saves a spec, and then removes the arrays that only an earlier checkpoint, or a failed one, needed.
func (s *Saver) replace(path string, saved *specs.Spec) error {
	folder := filepath.Dir(path)
	_, needed, _ := saved.Source(folder) // Save reports the same error
	var created []string
	for name := range needed {
		if _, err := os.Lstat(filepath.Join(folder, name)); errors.Is(err, fs.ErrNotExist) {
			created = append(created, name)
		}
	}
	before, _ := os.Stat(path)
	err := saved.Save(path)
	if after, _ := os.Stat(path); err != nil && (after == nil || os.SameFile(before, after)) {
		remove(folder, created)
		return err
	}
	remove(folder, slices.DeleteFunc(slices.Clone(s.arrays), func(name string) bool { return needed[name] != nil }))
	s.arrays = append(slices.DeleteFunc(s.arrays, func(name string) bool { return needed[name] == nil }), created...)
	return err
}

func remove(folder string, names []string) {
	for _, name := range names {
		_ = os.Remove(filepath.Join(folder, name)) // a stray array harms nothing
	}
}
