// Package check tests that an emission family is a correct one, on data of its own making.
//
// It sees only the emissions.Family interface, so it serves "hmmrun plugins check" and an
// author's own tests alike. One family always gets the same verdicts.
package check

import (
	"errors"
	"fmt"
	"strings"

	"github.com/hmmrun/hmmrun/emissions"
)

// Verdict is the outcome of one test.
type Verdict string

// The verdicts. A test is skipped if the family lacks an optional part.
const (
	Passed  Verdict = "ok"
	Failed  Verdict = "FAIL"
	Skipped Verdict = "skip"
)

// Result is one test's verdict, and the reason for any but Passed.
type Result struct {
	Test    string  `json:"test"`
	Verdict Verdict `json:"verdict"`
	Reason  string  `json:"reason,omitempty"`
}

// Report holds the results for one family.
type Report []Result

// Failed reports whether any test failed.
func (r Report) Failed() bool {
	for _, result := range r {
		if result.Verdict == Failed {
			return true
		}
	}
	return false
}

func (r Report) String() string {
	var text strings.Builder
	for _, result := range r {
		fmt.Fprintf(&text, "%-4s  %s\n", result.Verdict, result.Test)
		for line := range strings.Lines(result.Reason) {
			fmt.Fprintf(&text, "      %s\n", strings.TrimSuffix(line, "\n"))
		}
	}
	return text.String()
}

// skip is the reason that a test does not apply.
type skip string

func (s skip) Error() string { return string(s) }

// optional turns a missing part into a skip.
func optional(err error, reason string) error {
	if errors.Is(err, emissions.ErrUnsupported) {
		return skip(reason)
	}
	return err
}

// Family runs every test. The attributes are as in an emission block; a required one that is
// left out gets its first choice, or 10.
func Family(family emissions.Family, attributes map[string]string) Report {
	t, err := newTrial(family, attributes)
	report := Report{judge("it finds starting values", err)}
	if err != nil {
		return report
	}
	for _, test := range []struct {
		name string
		run  func() error
	}{
		{"the density " + t.verb() + " to 1", t.normalised},
		{"a missing value counts for nothing", t.missing},
		{"statistics add", t.additive},
		{"the M-step climbs to a maximum of the weighted likelihood", t.climbs},
		{"fixed parameters stay fixed", t.holds},
		{"samples agree with the density", t.samples},
		{"moments agree with the density", t.moments},
		{"the CDF agrees with the density", t.cdf},
	} {
		result := judge(test.name, test.run())
		if result.Verdict == Failed && result.Reason == report[len(report)-1].Reason {
			break // a plugin that has died has one answer to everything
		}
		report = append(report, result)
	}
	return report
}

func judge(test string, err error) Result {
	if err == nil {
		return Result{test, Passed, ""}
	} else if _, skipped := errors.AsType[skip](err); skipped {
		return Result{test, Skipped, err.Error()}
	}
	return Result{test, Failed, err.Error()}
}
