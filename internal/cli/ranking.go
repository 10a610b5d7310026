package cli

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/mitchellh/go-wordwrap"

	"github.com/hmmrun/hmmrun/inference"
	"github.com/hmmrun/hmmrun/internal/compare"
	"github.com/hmmrun/hmmrun/specs"
)

// rankDocument is what compare adds to a model in JSON.
type rankDocument struct {
	Rank         int              `json:"rank,omitempty"`
	DeltaBIC     *float64         `json:"delta_bic,omitempty"`
	Collapsed    bool             `json:"collapsed,omitempty"`
	HeldOut      *compare.HeldOut `json:"held_out,omitempty"`
	HeldOutError string           `json:"held_out_error,omitempty"`
	Error        string           `json:"error,omitempty"`
}

func (a *app) printComparison(r *compare.Result) error {
	for _, c := range r.Candidates {
		if c.Err != nil {
			a.log.Warn().Msgf("%s failed: %s", printable(c.Name), reason(c.Err))
		} else if c.HeldOutErr != nil {
			a.log.Warn().Msgf("%s has no held-out score: %s", printable(c.Name), reason(c.HeldOutErr))
		}
	}
	if a.json {
		return a.writeJSON(os.Stdout, a.describeComparison(r))
	}
	var text strings.Builder
	fmt.Fprintln(&text, rankingGrid(r))
	writeFootnotes(&text, r)
	fmt.Fprintln(&text, wordwrap.WrapString(printable(r.Ranking.Verdict()), lineWidth))
	if best := r.Ranking.Best(); best != nil {
		fmt.Fprintf(&text, "\nSaved to %s. Next:\n  %s\n  %s\n", printable(a.out),
			a.nextCommand("report", a.out), a.nextCommand("decode", a.out, "--model", best.Name))
	}
	_, err := io.WriteString(os.Stdout, text.String())
	return err
}

// reason puts a failure on one line.
func reason(err error) string {
	if diagnostics := (*specs.Error)(nil); errors.As(err, &diagnostics) {
		return diagnostics.Diagnostics.Error()
	}
	return err.Error()
}

func (a *app) describeComparison(r *compare.Result) document {
	d := document{Out: a.out, Verdict: r.Ranking.Verdict(), Split: r.Split}
	if best := r.Ranking.Best(); best != nil {
		d.Best = best.Name
	}
	for _, c := range r.Candidates {
		if c.Err != nil {
			d.Models = append(d.Models, modelDocument{Name: c.Name, rankDocument: &rankDocument{Error: reason(c.Err)}})
			continue
		}
		m := describeFit(c.Fitted)
		m.rankDocument = &rankDocument{HeldOut: c.HeldOut, Collapsed: c.Fitted.Fit.Unsound}
		if !m.Collapsed {
			i := slices.IndexFunc(r.Ranking, func(e compare.Entry) bool { return e.Name == c.Name })
			m.Rank, m.DeltaBIC = i+1, new(r.Ranking.Distance(r.Ranking[i]))
		}
		if c.HeldOutErr != nil {
			m.HeldOutError = reason(c.HeldOutErr)
		}
		d.Models = append(d.Models, m)
	}
	return d
}

func rankingGrid(r *compare.Result) grid {
	table := grid{{"model", "log-likelihood", "parameters", "AIC", "BIC", "ΔBIC", "held-out", "starts at best"}}
	for _, e := range r.Ranking {
		fit := fitOf(r, e.Name)
		distance, held := fmt.Sprintf("%.1f", r.Ranking.Distance(e)), "-"
		if e.Unsound {
			distance = "collapsed"
		}
		if e.HeldOut != nil {
			held = fmt.Sprintf("%.2f", e.HeldOut.LogLikelihood)
		}
		table = append(table, []string{
			e.Name, fmt.Sprintf("%.2f", e.LogLikelihood), fmt.Sprint(e.FreeParameters), fmt.Sprintf("%.1f", e.AIC),
			fmt.Sprintf("%.1f", e.BIC), distance, held, fmt.Sprintf("%d of %d", fit.AtBest, fit.Restarts),
		})
	}
	for _, c := range r.Candidates {
		if c.Err != nil {
			table = append(table, []string{c.Name, "-", "-", "-", "-", "failed", "-", "-"})
		}
	}
	if heldOut := slices.Index(table[0], "held-out"); r.Split == "" {
		for i, row := range table {
			table[i] = slices.Delete(row, heldOut, heldOut+1)
		}
	}
	return table
}

func writeFootnotes(w io.Writer, r *compare.Result) {
	var notes, collapsed, unconverged []string
	if r.Given > 0 {
		notes = append(notes, fmt.Sprintf("Every model is scored on the same %s, with %s at the start of each sequence given.",
			count(int(math.Round(r.Ranking[0].Observations)), "observation"), count(r.Given, "row")))
	}
	if r.Split != "" {
		notes = append(notes, "Held out: "+r.Split+". Higher is better.")
	}
	for _, c := range r.Candidates {
		if c.Err == nil && c.Fitted.Fit.Unsound {
			collapsed = append(collapsed, c.Name)
		} else if c.Err == nil && !c.Fitted.Fit.Converged {
			unconverged = append(unconverged, c.Name)
		}
	}
	if collapsed != nil {
		notes = append(notes, "Not ranked or saved, because a state collapsed onto a few values: "+strings.Join(collapsed, ", ")+".")
	}
	if unconverged != nil {
		notes = append(notes, "Not converged, so a higher --max-iterations may improve: "+strings.Join(unconverged, ", ")+".")
	}
	if best := r.Ranking.Best(); best != nil {
		for _, note := range fitOf(r, best.Name).Notes {
			notes = append(notes, best.Name+": "+note)
		}
	}
	writeNotes(w, notes)
}

func fitOf(r *compare.Result, name string) *inference.Fit {
	return r.Candidates[slices.IndexFunc(r.Candidates, func(c *compare.Candidate) bool { return c.Name == name })].Fitted.Fit
}

func writeNotes(w io.Writer, notes []string) {
	for _, note := range notes {
		fmt.Fprintln(w, wordwrap.WrapString(printable(note), lineWidth))
	}
	if notes != nil {
		fmt.Fprintln(w)
	}
}

var plainWord = regexp.MustCompile(`^[\pL\pN_./:+-]+$`)

// nextCommand spells a command on a spec, so that it can be pasted into a POSIX shell.
func (a *app) nextCommand(command, spec string, flags ...string) string {
	if strings.HasPrefix(spec, "-") {
		spec = "./" + spec
	}
	words := append([]string{"hmmrun", command, spec}, flags...)
	for _, dir := range a.pluginDirs {
		words = append(words, "--plugin-dir", dir)
	}
	for i, word := range words {
		if !plainWord.MatchString(word) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return printable(strings.Join(words, " "))
}
