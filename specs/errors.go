package specs

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/agext/levenshtein"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hcled"
)

// Bounds on a rendered Error.
const (
	shownErrors  = 20
	shownLines   = 3
	excerptWidth = 120
	detailWidth  = 600
)

// Error is a list of mistakes in a spec, with the source that they point at.
type Error struct {
	Diagnostics hcl.Diagnostics
	Files       map[string]*hcl.File
}

// Error returns the diagnostics as an *Error, or nil if none of them is an error.
// They are put in the source's order, and those that variants repeat are kept once.
func (s *Spec) Error(diags hcl.Diagnostics) error {
	if !diags.HasErrors() {
		return nil
	}
	start := func(d *hcl.Diagnostic) int {
		if d.Subject == nil {
			return -1
		}
		return d.Subject.Start.Byte
	}
	type identity struct {
		start           int
		summary, detail string
	}
	seen := map[identity]bool{}
	var distinct hcl.Diagnostics
	for _, d := range diags {
		if id := (identity{start(d), d.Summary, d.Detail}); !seen[id] {
			seen[id] = true
			distinct = append(distinct, d)
		}
	}
	slices.SortStableFunc(distinct, func(a, b *hcl.Diagnostic) int { return cmp.Compare(start(a), start(b)) })
	return &Error{Diagnostics: distinct, Files: s.Files}
}

// Error follows the layout of HCL's text writer, which itself would print a table of any size whole.
func (e *Error) Error() string {
	var text strings.Builder
	for i, d := range e.Diagnostics {
		if i == shownErrors {
			fmt.Fprintf(&text, "%d more errors are not shown.", len(e.Diagnostics)-i)
			break
		}
		severity := "Error"
		if d.Severity == hcl.DiagWarning {
			severity = "Warning"
		}
		fmt.Fprintf(&text, "%s: %s\n\n", severity, clip(d.Summary, 0, excerptWidth))
		if d.Subject != nil {
			text.WriteString(excerpt(e.Files[d.Subject.Filename], *d.Subject) + "\n")
		}
		if d.Detail != "" {
			text.WriteString(clip(d.Detail, 0, detailWidth) + "\n\n")
		}
	}
	return strings.TrimSpace(text.String())
}

func excerpt(file *hcl.File, subject hcl.Range) string {
	text := fmt.Sprintf("  on %s line %d", subject.Filename, subject.Start.Line)
	if file == nil || subject.Start.Byte > len(file.Bytes) {
		return text + ":\n"
	}
	if block := hcled.ContextString(file, subject.Start.Byte); block != "" {
		text += ", in " + clip(block, 0, excerptWidth)
	}
	text += ":\n"
	offset := bytes.LastIndexByte(file.Bytes[:subject.Start.Byte], '\n') + 1
	number := subject.Start.Line
	for line := range bytes.Lines(file.Bytes[offset:]) {
		shown := clip(string(bytes.TrimSuffix(line, []byte("\n"))), subject.Start.Byte-offset, excerptWidth)
		text += fmt.Sprintf("%4d: %s\n", number, shown)
		offset += len(line)
		number++
		if offset >= subject.End.Byte || number == subject.Start.Line+shownLines {
			break
		}
	}
	return text
}

// clip returns about width bytes of text around focus, with nothing that could drive a terminal.
func clip(text string, focus, width int) string {
	start := max(0, min(focus-width/2, len(text)-width))
	end := min(len(text), start+width)
	shown := strings.ToValidUTF8(text[start:end], "\uFFFD")
	if start > 0 {
		shown = "..." + strings.TrimPrefix(shown, "\uFFFD")
	}
	if end < len(text) {
		shown = strings.TrimSuffix(shown, "\uFFFD") + "..."
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\t' && r != '\n' {
			return unicode.ReplacementChar
		}
		return r
	}, shown)
}

// Suggest returns ` Did you mean "x"?` for the known name nearest to name, or "" if none is near.
func Suggest(name string, known []string) string {
	const longestName, mostNames = 64, 1000
	if len(name) > longestName {
		return ""
	}
	best, bound := "", min(3, len(name)/2+1)
	for _, candidate := range known[:min(len(known), mostNames)] {
		if candidate == name || len(candidate) > len(name)+bound {
			continue
		}
		if distance := levenshtein.Distance(strings.ToLower(name), strings.ToLower(candidate), nil); distance < bound {
			best, bound = candidate, distance
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf(" Did you mean %q?", best)
}

func problem(at hcl.Range, summary, format string, args ...any) hcl.Diagnostics {
	return hcl.Diagnostics{{Severity: hcl.DiagError, Summary: summary, Detail: fmt.Sprintf(format, args...), Subject: &at}}
}
