package guess

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hmmrun/hmmrun/internal/table"
	"github.com/hmmrun/hmmrun/specs"
)

// reader reads the files as the data block so far describes them.
type reader struct {
	ctx     context.Context
	data    *specs.Data
	threads int
}

func (r *reader) request(wants []table.Want) table.Request {
	d := r.data
	return table.Request{
		Paths: d.Paths, Sequence: d.Sequence, Time: d.Time, Encoding: d.Encoding, Decimal: d.Decimal,
		Missing: d.Missing, Columns: wants, Threads: r.threads,
	}
}

var (
	numeral = regexp.MustCompile(`^[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?$`)
	// usualMissing are the spellings that need no listing until the list is replaced.
	usualMissing = []string{"NA", "N/A", "<NA>", "NaN", "#N/A", "null"}
	otherMissing = []string{"?", "-", "--", "–", "—", ".", "..", "*", `\N`, "none", "nil", "missing", "n.a.", "#DIV/0!", "#VALUE!", "#NUM!"}
)

// readAll reads every column. Where numbers are mixed with a little text, that text is either a
// spelling of a missing cell, which joins the data block, or a mistake, which is reported.
func (r *reader) readAll() (*table.Table, error) {
	names, err := table.Header(r.request(nil))
	if err != nil {
		return nil, err
	}
	if looksLikeData(names) {
		return nil, fmt.Errorf("%s: the first line looks like data; add a header line that names the columns", r.data.Paths[0])
	}
	var wants []table.Want
	for _, name := range names {
		wants = append(wants, table.Want{Name: name, Kind: table.Either})
	}
	t, err := table.Read(r.ctx, r.request(wants))
	if err != nil {
		return nil, err
	}
	if err := r.refuseTotal(t); err != nil {
		t.Close()
		return nil, err
	}
	again := false
	for i, column := range t.Columns {
		if strays := strayText(column); strays != nil && !named(identifiers, column.Name) {
			wants[i].Kind, again = table.Numbers, true
			r.listMissing(strays)
		}
	}
	if !again {
		return t, nil
	}
	t.Close()
	return table.Read(r.ctx, r.request(wants))
}

// refuseTotal reads the files without their first column, as only then does the reader look there
// for the label of a last row that sums the others.
func (r *reader) refuseTotal(t *table.Table) error {
	if len(t.Columns) < 2 || t.Columns[0].Symbols == nil {
		return nil
	}
	rest, err := table.Read(r.ctx, r.request(nil))
	if err == nil {
		rest.Close()
	}
	return err
}

// looksLikeData reports a header of numbers and dates, other than the 0, 1, 2… of numbered columns.
func looksLikeData(names []string) bool {
	if len(names) == 0 || slices.ContainsFunc(names, func(name string) bool {
		return !numeral.MatchString(name) && !table.LooksLikeTime([]string{name})
	}) {
		return false
	}
	first, _ := strconv.Atoi(names[0])
	for i, name := range names {
		if name != strconv.Itoa(first+i) {
			return true
		}
	}
	return len(names) == 1 && first != 0
}

// strayText returns the few symbols that keep a column from being numbers, or nil if it is not such a column.
func strayText(c *table.Column) (strays []string) {
	const mostStrays = 5
	for _, symbol := range c.Symbols {
		if !numeral.MatchString(symbol) {
			if strays = append(strays, symbol); len(strays) > mostStrays {
				return nil
			}
		}
	}
	numbers := len(c.Symbols) - len(strays)
	if numbers > mostLevels || numbers > 1 && !slices.ContainsFunc(strays, func(s string) bool { return !spellsMissing(s) }) {
		return strays
	}
	return nil
}

func spellsMissing(text string) bool {
	return slices.ContainsFunc(slices.Concat(usualMissing, otherMissing), func(s string) bool { return strings.EqualFold(s, text) })
}

func (r *reader) listMissing(strays []string) {
	for _, text := range strays {
		if !spellsMissing(text) {
			continue
		}
		if r.data.Missing == nil {
			r.data.Missing = slices.Clone(usualMissing)
		}
		if !slices.Contains(r.data.Missing, text) {
			r.data.Missing = append(r.data.Missing, text)
		}
	}
}

// confirmStructure reads the files as the spec will. A time column that cannot order the rows is
// left out, with the reader's reason.
func (p *Plan) confirmStructure(r *reader) error {
	for _, c := range p.with(Sequence) {
		r.data.Sequence = c.Name
	}
	for _, c := range p.with(Time) {
		r.data.Time = c.Name
		t, err := table.Read(r.ctx, r.request(nil))
		if err != nil {
			r.data.Time = ""
			c.decide(LeftOut, "the rows stay in the file's order, because of %v", err)
			return r.ctx.Err()
		}
		if !evenlySpaced(t) {
			c.Reason += ", unevenly spaced: set step if gaps should count"
		}
		t.Close()
	}
	return nil
}

// evenlySpaced allows for months and years of different lengths.
func evenlySpaced(t *table.Table) bool {
	var gaps []float64
	times := t.Times()
	for i := range len(t.Starts) - 1 {
		for row := t.Starts[i] + 1; row < t.Starts[i+1]; row++ {
			gaps = append(gaps, times[row]-times[row-1])
		}
	}
	return gaps == nil || slices.Max(gaps) < 1.5*slices.Min(gaps)
}
