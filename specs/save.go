package specs

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/hmmrun/hmmrun/internal/files"
)

// MaxInlineValues is the size of the largest array that Save writes in the spec itself.
const MaxInlineValues = 10_000

// Save writes the declarations as a spec, whole or not at all. Large arrays go first,
// to files beside it that are named by their checksums, so an older spec stays valid throughout.
func (s *Spec) Save(path string) error {
	folder := filepath.Dir(path)
	if files.IsStream(path) {
		folder = "."
	}
	source, arrays, err := s.Source(folder)
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	if files.Same(path, os.DevNull) {
		return nil
	}
	for name, contents := range arrays {
		if err := writeFile(filepath.Join(folder, name), contents); err != nil {
			return err
		}
	}
	if err := writeFile(path, source); err != nil {
		return err
	}
	if err := checkSize(source); err != nil {
		return fmt.Errorf("%s is written, but cannot be loaded: %w", path, err)
	}
	return nil
}

func writeFile(path string, contents []byte) error {
	return files.Replace(path, func(w io.Writer) error {
		_, err := w.Write(contents)
		return err
	})
}

// Source returns what Save would write in a folder: the spec, and its npy files by name.
func (s *Spec) Source(folder string) (source []byte, arrays map[string][]byte, err error) {
	// Many arrays of middling size can also make a spec too large to load.
	for _, inline := range []int{MaxInlineValues, 1000, 100} {
		p := &printer{inline: inline, arrays: map[string][]byte{}}
		p.spec(s, folder)
		if source, arrays, err = p.text.Bytes(), p.arrays, p.err; err != nil || checkSize(source) == nil {
			break
		}
	}
	return source, arrays, err
}

func (p *printer) spec(s *Spec, folder string) {
	p.attribute("format", strconv.Itoa(Format))
	if s.Data != nil {
		p.block("data", nil, func() { p.data(s.Data, folder) })
	}
	for _, model := range s.Models {
		p.block("model", []string{model.Name}, func() { p.model(model) })
	}
	p.flush()
}

func (p *printer) data(data *Data, folder string) {
	var paths []string
	for _, path := range data.Paths {
		paths = append(paths, relative(folder, path))
	}
	if len(paths) == 1 {
		p.value("path", paths[0])
	} else if len(paths) > 1 {
		p.value("path", paths)
	}
	for _, field := range data.textFields() {
		if *field.text != "" {
			p.value(field.name, *field.text)
		}
	}
	if data.Missing != nil {
		p.value("missing", data.Missing)
	}
}

func (p *printer) model(model *Model) {
	if fit := model.Fit; fit != (Fit{}) {
		p.block("fit", nil, func() {
			optional(p, "restarts", fit.Restarts)
			optional(p, "max_iterations", fit.MaxIterations)
			optional(p, "tolerance", fit.Tolerance)
			optional(p, "accelerate", fit.Accelerate)
			optional(p, "seed", fit.Seed)
		})
	}
	for _, latent := range model.Latents {
		p.block("latent", []string{latent.Kind, latent.Name}, func() {
			p.body(latent.Given, latent.Body)
			p.emission("duration", latent.Duration)
		})
	}
	for _, observed := range model.Observed {
		p.block("observed", []string{observed.Name}, func() {
			p.body(observed.Given, observed.Body)
			p.emission("emission", observed.Emission)
		})
	}
	if result := model.Result; result != nil {
		p.block("result", nil, func() {
			p.value("log_likelihood", result.LogLikelihood)
			p.value("observations", result.Observations)
			p.value("iterations", result.Iterations)
			p.value("converged", result.Converged)
			if len(result.Trace) > 0 {
				p.value("trace", Array{Shape: []int{len(result.Trace)}, Values: result.Trace})
			}
		})
	}
}

func optional[T any](p *printer, name string, value *T) {
	if value != nil {
		p.value(name, *value)
	}
}

func (p *printer) emission(blockType string, emission *Emission) {
	if emission != nil {
		p.block(blockType, []string{emission.Family}, func() { p.body(nil, emission.Body) })
	}
}

func (p *printer) body(given []Parent, body Body) {
	if len(given) > 0 {
		p.attribute("given", list(given, parentSource))
	}
	for _, attribute := range body.Attributes {
		p.value(attribute.Name, attribute.Value)
	}
	if len(body.Fixed) > 0 {
		p.attribute("fixed", list(body.Fixed, fixedSource))
	}
}

func parentSource(parent Parent) string {
	text := "latent." + parent.Latent
	if !hclsyntax.ValidIdentifier(parent.Latent) || len(parent.Latent) > MaxWordLength {
		text = "latent[" + Quote(parent.Latent) + "]"
	}
	if parent.Previous {
		text += ".previous"
	}
	return text
}

func fixedSource(fixed Fixed) string {
	text := fixed.Name
	for _, i := range fixed.Index {
		text += "[" + strconv.Itoa(i) + "]"
	}
	return text
}
