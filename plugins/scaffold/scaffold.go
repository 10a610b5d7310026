// Package scaffold writes the Go module of a new plugin.
package scaffold

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"strings"
	"text/template"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"
	"golang.org/x/mod/semver"

	"github.com/hmmrun/hmmrun/emissions"
)

const sdkModule = "github.com/hmmrun/hmmrun"

//go:embed template
var files embed.FS

var (
	templates  = template.Must(template.ParseFS(files, "template/*"))
	familyName = regexp.MustCompile(`^[a-z][a-z0-9_]{0,63}$`)
)

// Write creates the folder hmmrun-emission-NAME in parent, and returns its path.
//
// With sdk, the path of a checkout of hmmrun, the module is complete and builds offline.
// Without, it needs "go mod tidy" to fetch the SDK.
func Write(parent, name, sdk string) (dir string, err error) {
	if !familyName.MatchString(name) {
		return "", fmt.Errorf("%q cannot name a family: use lower-case letters, digits and underscores, starting with a letter", name)
	}
	for _, family := range emissions.Builtin() {
		if family.Describe().Name == name {
			return "", fmt.Errorf("%q is built in, and would hide a plugin of that name", name)
		}
	}
	program := "hmmrun-emission-" + name
	contents, err := moduleFiles(program, sdk)
	if err != nil {
		return "", err
	}
	for _, t := range templates.Templates() {
		var text strings.Builder
		if err := t.Execute(&text, struct{ Name, Program string }{name, program}); err != nil {
			return "", err
		}
		contents[strings.TrimSuffix(t.Name(), ".tmpl")] = []byte(text.String())
	}
	dir = filepath.Join(parent, program)
	if err := os.Mkdir(dir, 0o777); errors.Is(err, fs.ErrExist) {
		return "", fmt.Errorf("%s already exists", dir)
	} else if err != nil {
		return "", err
	}
	for file, content := range contents {
		if err := os.WriteFile(filepath.Join(dir, file), content, 0o666); err != nil {
			return "", errors.Join(err, os.RemoveAll(dir))
		}
	}
	return dir, nil
}

// moduleFiles returns go.mod and, for a local SDK, go.sum.
func moduleFiles(program, sdk string) (map[string][]byte, error) {
	if sdk == "" {
		text := fmt.Sprintf("module %s\n\ngo 1.26.0\n", program)
		if info, ok := debug.ReadBuildInfo(); ok && info.Main.Path == sdkModule && released(info.Main.Version) {
			text += fmt.Sprintf("\nrequire %s %s\n", sdkModule, info.Main.Version)
		}
		return map[string][]byte{"go.mod": []byte(text)}, nil
	}
	sdk, err := filepath.Abs(sdk)
	if err != nil {
		return nil, err
	}
	source, err := os.ReadFile(filepath.Join(sdk, "go.mod"))
	if err != nil || modfile.ModulePath(source) != sdkModule {
		return nil, fmt.Errorf("%s is not a checkout of hmmrun: it has no go.mod for %s", sdk, sdkModule)
	}
	sums, err := os.ReadFile(filepath.Join(sdk, "go.sum"))
	if err != nil {
		return nil, err
	}
	mod, err := dependentModule(program, sdk, source)
	return map[string][]byte{"go.mod": mod, "go.sum": sums}, err
}

// dependentModule requires all that the SDK does, so that Go has nothing to look up.
func dependentModule(program, sdk string, source []byte) ([]byte, error) {
	parent, err := modfile.Parse("go.mod", source, nil)
	if err != nil {
		return nil, err
	}
	mod := new(modfile.File)
	err = errors.Join(mod.AddModuleStmt(program), mod.AddGoStmt(parent.Go.Version))
	requirements := []*modfile.Require{{Mod: module.Version{Path: sdkModule, Version: "v0.0.0"}}}
	for _, requirement := range parent.Require {
		requirements = append(requirements, &modfile.Require{Mod: requirement.Mod, Indirect: true})
	}
	mod.SetRequireSeparateIndirect(requirements)
	err = errors.Join(err, mod.AddReplace(sdkModule, "", sdk, ""))
	return modfile.Format(mod.Syntax), err
}

func released(version string) bool {
	return semver.IsValid(version) && semver.Build(version) == "" && !module.IsPseudoVersion(version)
}
