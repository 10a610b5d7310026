// Package report writes one self-contained HTML page about fitted models and their data.
//
// Every chart is inline SVG, and the page has no script. What is drawn is bounded by the pixels
// and by the limits below, never by the rows, so a page stays small. "Rows" are those that the
// detailed model scores.
package report

import (
	"context"
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"path/filepath"
	"strings"

	"github.com/hmmrun/hmmrun/internal/compare"
	"github.com/hmmrun/hmmrun/internal/job"
	"github.com/hmmrun/hmmrun/internal/words"
)

// Limits on what one page shows.
const (
	mostColumns = 6
	mostLatents = 3
	mostStates  = 24 // that are told apart in a legend, a table or a stack
	mostDots    = 4000
	mostSymbols = 24
)

// Subject is what a report is about.
type Subject struct {
	Model   *job.Model // the one to detail, with every parameter written
	Data    *job.Data
	Ranking compare.Ranking
	// Remarks go under the ranking, and Origin under the title.
	Remarks []string
	Origin  string
	Seed    uint64
}

type page struct {
	Title, Facts, Origin string
	Sections             []*section
}

type section struct {
	ID, Title string
	Lead      string // its conclusion
	Parts     []part
	Notes     []string
	Omitted   string // why it has nothing to show
}

// part is one piece of a section; only one field is set.
type part struct {
	Heading string
	Legend  []swatch
	Table   *grid
	Charts  []template.HTML // side by side, where they fit
	Code    string
}

type swatch struct{ Color, Name string }

type grid struct {
	Head []string
	Rows []gridRow
}

type gridRow struct {
	Color  string
	Chosen bool
	Cells  []string
}

func (s *section) add(p part) { s.Parts = append(s.Parts, p) }

func (s *section) note(format string, args ...any) {
	s.Notes = append(s.Notes, fmt.Sprintf(format, args...))
}

//go:embed page.html
var layout string

// Write writes the page. A section that cannot be made gives its reason, and does not lose the others.
func Write(ctx context.Context, w io.Writer, subject Subject) error {
	s, err := newStudy(ctx, subject)
	if err != nil {
		return err
	}
	p := page{Title: s.title(), Facts: s.facts(), Origin: s.Origin}
	for _, each := range []struct {
		id, title string
		fill      func(context.Context, *section) error
	}{
		{"comparison", "Comparison", s.comparison},
		{"series", "Series", s.series},
		{"states", "States", s.states},
		{"densities", "Densities", s.densities},
		{"scatter", "Scatter", s.scatter},
		{"residuals", "Residuals", s.residuals},
		{"convergence", "Convergence", s.convergence},
		{"forecast", "Forecast", s.forecast},
		{"spec", "Spec", s.spec},
	} {
		own := &section{ID: each.id, Title: each.title}
		if err := each.fill(ctx, own); ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			own = &section{ID: each.id, Title: each.title, Omitted: strings.TrimSuffix(err.Error(), ".")}
		}
		p.Sections = append(p.Sections, own)
	}
	parsed, err := template.New("page").Parse(layout)
	if err != nil {
		return err
	}
	return parsed.Execute(w, p)
}

func (s *study) title() string {
	name := "standard input"
	if files := s.Data.Files; len(files) > 1 {
		name = fmt.Sprintf("%s and %d more", filepath.Base(files[0]), len(files)-1)
	} else if len(files) == 1 && files[0] != "-" {
		name = filepath.Base(files[0])
	}
	return s.g.Name + " on " + name
}

func (s *study) facts() string {
	return fmt.Sprintf("%s in %s; %s; log-likelihood %.2f.", words.Count(s.Data.Rows, "row"),
		words.Count(len(s.Data.Starts)-1, "sequence"), words.Count(s.g.FreeParameters(), "free parameter"), s.logLikelihood)
}

// firstFew returns at most so many items, and says if that leaves some out.
func firstFew[T any](s *section, items []T, most int, nouns string) []T {
	if len(items) > most {
		s.note("Only the first %d of %d %s are shown.", most, len(items), nouns)
	}
	return items[:min(len(items), most)]
}
