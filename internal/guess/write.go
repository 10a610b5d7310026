package guess

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/hmmrun/hmmrun/specs"
)

// Guesses returns a line for each column, or for each run of columns with one role where there are
// many. Names are quoted, so a line is safe in a comment and on a terminal.
func (p *Plan) Guesses() (lines []string) {
	const mostLines, widest = 20, 30
	var rows [][3]string
	width, roleWidth := 0, 0
	for i := 0; i < len(p.Columns); i++ {
		c, first := p.Columns[i], i
		for len(p.Columns) > mostLines && c.Role != LeftOut && i+1 < len(p.Columns) && p.Columns[i+1].Role == c.Role {
			i++
		}
		row := [3]string{strconv.Quote(c.Name), c.Role, strings.Join(strings.Fields(c.Reason), " ")}
		if i > first {
			row[0], row[2] = row[0]+" to "+strconv.Quote(p.Columns[i].Name), fmt.Sprintf("%d columns", i-first+1)
		}
		rows = append(rows, row)
		width, roleWidth = max(width, min(utf8.RuneCountInString(row[0]), widest)), max(roleWidth, len(c.Role))
	}
	for _, row := range rows {
		lines = append(lines, fmt.Sprintf("%-*s  %-*s  %s", width, row[0], roleWidth, row[1], row[2]))
	}
	return lines
}

// Source returns the spec, as it should be written in a folder.
func (p *Plan) Source(folder string) ([]byte, error) {
	saved, _, err := (&specs.Spec{Data: &p.Data}).Source(folder)
	if err != nil {
		return nil, err
	}
	_, dataBlock, _ := bytes.Cut(saved, []byte("\n")) // the first line marks a fitted model's format
	var text bytes.Buffer
	fmt.Fprintf(&text, "# A first guess by \"hmmrun init\". Edit it freely.\n#\n#   %s\n%s", strings.Join(p.Guesses(), "\n#   "), dataBlock)
	latent, observed := p.nodes()
	for _, m := range []struct {
		name, kind, comment string
		fewest, most        int
	}{
		{"gmm", "mixture", "Mixtures, in which the order of the rows does not matter. One state means no regimes.", 1, p.mixtureStates()},
		{"hmm", "chain", "Hidden Markov models, in which each row's state depends on the one before.", 2, p.States},
	} {
		var states []string
		for k := m.fewest; k <= m.most; k++ {
			states = append(states, strconv.Itoa(k))
		}
		fmt.Fprintf(&text, "\n# %s\nmodel %q {\nfor_each = [%s]\n\nlatent %q %q {\nstates = each.value\n}\n%s}\n",
			m.comment, m.name, strings.Join(states, ", "), m.kind, latent, observed)
	}
	return specs.Tidy(text.Bytes(), p.Files[0])
}

// mixtureStates returns the most states worth trying in a mixture. One state already fits any one
// column of symbols as well as more could.
func (p *Plan) mixtureStates() int {
	if observed := p.observed(); len(observed) == 1 && observed[0].Role == "multinomial" {
		return 1
	}
	return p.States
}

// nodes returns the latent's name and the observed blocks: one for each column of symbols, and one
// for all the columns of each other family.
func (p *Plan) nodes() (latent, blocks string) {
	taken := map[string]bool{}
	fresh := func(name string) string {
		for base, i := name, 2; taken[name]; i++ {
			name = fmt.Sprintf("%s_%d", base, i)
		}
		taken[name] = true
		return name
	}
	for _, c := range p.Columns {
		taken[c.Name] = true
	}
	latent = fresh("state")
	var text strings.Builder
	for _, c := range p.observed() {
		columns := []*Column{c}
		if c.Role != "multinomial" {
			if columns = p.with(c.Role); columns[0] != c {
				continue
			}
		}
		name, listed, settings := c.Name, "", ""
		if len(columns) > 1 || utf8.RuneCountInString(name) > 64 || !plainName.MatchString(name) {
			name, listed = fresh(nodeNames[c.Role]), "columns = "+quotedList(columns)+"\n"
		}
		if c.Role == "gaussian" && p.Diagonal {
			settings = "\ncovariance = \"diag\" # too few rows, or too many columns, for \"full\"\n"
		}
		fmt.Fprintf(&text, "\nobserved %s {\ngiven = [latent.%s]\n%semission %q {%s}\n}\n", specs.Quote(name), latent, listed, c.Role, settings)
	}
	return latent, text.String()
}

var (
	plainName = regexp.MustCompile(`^\pL[\pL\pN_.-]*$`)
	nodeNames = map[string]string{
		"gaussian": "numbers", "student_t": "wild_numbers", "lognormal": "amounts",
		"poisson": "counts", "negative_binomial": "noisy_counts", "multinomial": "symbols",
	}
)

func quotedList(columns []*Column) string {
	const perLine = 6
	var lines []string
	for chunk := range slices.Chunk(columns, perLine) {
		var names []string
		for _, c := range chunk {
			names = append(names, specs.Quote(c.Name))
		}
		lines = append(lines, strings.Join(names, ", "))
	}
	if len(lines) == 1 {
		return "[" + lines[0] + "]"
	}
	return "[\n" + strings.Join(lines, ",\n") + ",\n]"
}
