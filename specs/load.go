package specs

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Load reads the spec at path. vars holds the values given with --var.
func Load(path string, vars map[string]string) (*Spec, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the spec: %w", err)
	}
	defer file.Close()
	source, err := io.ReadAll(io.LimitReader(file, MaxFileSize+1))
	if err != nil {
		return nil, fmt.Errorf("cannot read the spec: %w", err)
	}
	return Parse(source, path, vars)
}

// Parse decodes a spec's source. path names it in messages, and anchors its relative paths.
// Mistakes in the source are an *Error. Variants share equal values, so treat them as read-only.
func Parse(source []byte, path string, vars map[string]string) (*Spec, error) {
	spec, err := parseSyntax(source, path)
	if err != nil {
		return nil, err
	}
	d := newDecoder(spec)
	d.decodeSpec(spec.Files[path].Body.(*hclsyntax.Body), vars)
	if err := spec.Error(d.diags); err != nil {
		return nil, err
	}
	return spec, nil
}

// Tidy returns source in the standard layout, as UTF-8 with LF line ends. Comments are kept.
func Tidy(source []byte, path string) ([]byte, error) {
	spec, err := parseSyntax(source, path)
	if err != nil {
		return nil, err
	}
	return hclwrite.Format(spec.Files[path].Bytes), nil
}

// parseSyntax returns a spec that has only its Path and Files.
func parseSyntax(source []byte, path string) (*Spec, error) {
	spec := &Spec{Path: path, Files: map[string]*hcl.File{}}
	if len(source) <= MaxFileSize {
		decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), source)
		if err != nil {
			return nil, fmt.Errorf("cannot read %s: %w", path, err)
		}
		source = []byte(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(decoded)))
	}
	if err := checkSize(source); err != nil {
		return nil, spec.Error(problem(startOf(path), "Spec too large",
			`This file cannot be read: %v. Keep large tables in NumPy files, as in npy("table.npy").`, err))
	}
	spec.Files[path] = &hcl.File{Bytes: source}
	tokens, diags := hclsyntax.LexConfig(source, path, hcl.InitialPos)
	if !diags.HasErrors() {
		diags = checkTokens(tokens)
	}
	if !diags.HasErrors() {
		spec.Files[path], diags = hclsyntax.ParseConfig(source, path, hcl.InitialPos)
	}
	return spec, spec.Error(diags)
}

func startOf(path string) hcl.Range {
	return hcl.Range{Filename: path, Start: hcl.InitialPos, End: hcl.InitialPos}
}
