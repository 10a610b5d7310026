package specs

import (
	"os"
	"path/filepath"
	"strings"
)

// join returns where a path in a spec leads. As for the system, ".." leaves a linked folder's target.
func join(folder, path string) string {
	return joinEscaped(folder, path, func(folder string) string { return folder })
}

// joinPattern is join for a path that may be a glob, in which the folder must match only itself.
func joinPattern(folder, path string) string {
	if path == "-" {
		return path
	}
	joined := join(folder, path)
	if hasWildcard(path) && !exists(joined) {
		return joinEscaped(folder, path, escapeWildcards)
	}
	return notStandardInput(joined)
}

func joinEscaped(folder, path string, escape func(string) string) string {
	if filepath.IsAbs(path) {
		return path
	}
	if leavesFolder(filepath.Clean(path)) {
		folder = resolve(folder)
	}
	return filepath.Join(escape(folder), path)
}

// relative is the inverse of joinPattern.
func relative(folder, path string) string {
	if path == "-" {
		return path
	}
	escape := func(folder string) string { return folder }
	if hasWildcard(path) && !exists(path) {
		escape = escapeWildcards
	}
	here, err := os.Getwd()
	if err != nil {
		return filepath.ToSlash(path)
	}
	here = resolve(here)
	if !filepath.IsAbs(path) {
		path = filepath.Join(escape(here), path)
	}
	if !filepath.IsAbs(folder) {
		folder = filepath.Join(here, folder)
	}
	short, err := filepath.Rel(escape(folder), path)
	if err == nil && leavesFolder(short) {
		if parent := filepath.Dir(path); exists(parent) {
			path = filepath.Join(escape(resolve(parent)), filepath.Base(path))
		}
		short, err = filepath.Rel(escape(resolve(folder)), path)
	}
	if err != nil {
		short = path // on another drive
	}
	return filepath.ToSlash(notStandardInput(short))
}

func resolve(folder string) string {
	if target, err := filepath.EvalSymlinks(folder); err == nil {
		return target
	}
	return folder
}

func leavesFolder(path string) bool {
	return strings.HasPrefix(path, ".."+string(filepath.Separator))
}

func notStandardInput(path string) string {
	if path == "-" {
		return "./-"
	}
	return path
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func hasWildcard(path string) bool { return strings.ContainsAny(path, "*?[") }

// escapeWildcards uses classes, because Windows has no escape character.
func escapeWildcards(folder string) string {
	if filepath.Separator != '\\' {
		folder = strings.ReplaceAll(folder, `\`, `\\`)
	}
	return strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]").Replace(folder)
}
