package plugins

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agext/levenshtein"

	"github.com/hmmrun/hmmrun/emissions"
)

const (
	programPrefix = "hmmrun-emission-"
	pathVariable  = "HMMRUN_PLUGIN_PATH"
)

func programName(family string) string { return programPrefix + family + programSuffix }

// Dirs returns the folders that are searched, in order. Only Options.Dirs may be relative, so
// that no setting made elsewhere runs a program because it lies in the working folder.
func (r *Registry) Dirs() []string {
	var dirs []string
	for _, dir := range r.options.Dirs {
		if absolute, err := filepath.Abs(dir); err == nil && dir != "" {
			dirs = append(dirs, absolute)
		}
	}
	ambient := filepath.SplitList(os.Getenv(pathVariable))
	if config, err := os.UserConfigDir(); err == nil {
		ambient = append(ambient, filepath.Join(config, "hmmrun", "plugins"))
	}
	return append(dirs, slices.DeleteFunc(ambient, func(dir string) bool { return !filepath.IsAbs(dir) })...)
}

// find returns the path of a family's plugin.
func (r *Registry) find(name string) (string, error) {
	if identifier.MatchString(name) {
		for _, dir := range r.Dirs() {
			path := filepath.Join(dir, programName(name))
			if info, err := os.Stat(path); err == nil && !info.IsDir() {
				return path, runnable(path)
			}
		}
	}
	return "", r.unknown(name)
}

func runnable(path string) error {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("plugin %s does not exist", path)
	case err != nil:
		return err
	case info.IsDir():
		return fmt.Errorf("%s is a folder: name the plugin's program", path)
	case !executable(info):
		return fmt.Errorf("plugin %s is not executable: run chmod +x on it", path)
	}
	return nil
}

func (r *Registry) unknown(name string) error {
	message := fmt.Sprintf("there is no emission family %q.", name)
	if near := nearest(name, r.entries()); near != "" {
		message += fmt.Sprintf(" Did you mean %q?", near)
	}
	if !identifier.MatchString(name) {
		return errors.New(message + " A family has a plain name, never a path")
	}
	message += fmt.Sprintf(" If it is a plugin, put the program %s in ", programName(name))
	if dirs := r.Dirs(); len(dirs) > 0 {
		message += strings.Join(dirs, " or ") + ", or in "
	}
	message += "a folder named by --plugin-dir or " + pathVariable
	for _, dir := range filepath.SplitList(os.Getenv(pathVariable)) {
		if dir != "" && !filepath.IsAbs(dir) {
			message += fmt.Sprintf(" (where %q is skipped, because it is not an absolute path)", dir)
		}
	}
	return errors.New(message)
}

func nearest(name string, entries []Entry) (near string) {
	name = strings.ToLower(printable(name))
	least := 2 + len(name)/8 + 1
	for _, entry := range entries {
		if distance := levenshtein.Distance(name, entry.Name, nil); distance < least {
			near, least = entry.Name, distance
		}
	}
	return near
}

// Entry is a family that a Registry can find.
type Entry struct {
	emissions.Description
	Path string `json:"path,omitempty"` // empty for a built-in family
	// Problem says why a plugin cannot be used.
	Problem string `json:"problem,omitempty"`
}

// List returns the built-in families and then the plugins, which it starts to have them describe
// themselves. A plugin that an earlier one hides is listed with a Problem, and is not started.
func (r *Registry) List() []Entry {
	entries := r.entries()
	seen := names{}
	for i := range entries {
		entry := &entries[i]
		if seen[entry.Name] {
			entry.Problem = "hidden by an earlier family of the same name"
		} else if entry.Path != "" {
			if family, err := r.Family(entry.Name); err != nil {
				entry.Problem = err.Error()
			} else {
				entry.Description = family.Describe()
			}
		}
		seen[entry.Name] = true
	}
	return entries
}

// entries lists the families without starting anything, so a plugin's has only a name and a path.
func (r *Registry) entries() (entries []Entry) {
	for _, family := range emissions.Builtin() {
		entries = append(entries, Entry{Description: family.Describe()})
	}
	seen := names{}
	for _, dir := range r.Dirs() {
		files, _ := os.ReadDir(dir) // a folder that is not there holds no plugins
		for _, file := range files {
			name := strings.TrimSuffix(strings.TrimPrefix(file.Name(), programPrefix), programSuffix)
			path := filepath.Join(dir, file.Name())
			if file.Name() == programName(name) && identifier.MatchString(name) && !file.IsDir() && !seen[path] {
				seen[path] = true
				entries = append(entries, Entry{Description: emissions.Description{Name: name}, Path: path})
			}
		}
	}
	return entries
}
