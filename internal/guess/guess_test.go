package guess

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/hmmrun/hmmrun/internal/job"
	"github.com/hmmrun/hmmrun/plugins"
	"github.com/hmmrun/hmmrun/specs"
)

// column makes a column's cells, and says what should be guessed of it.
type column struct {
	name, role string
	cell       func(row int) any
}

func write(t *testing.T, rows int, columns []column) string {
	var text strings.Builder
	for row := -1; row < rows; row++ {
		var cells []string
		for _, c := range columns {
			cell := c.name
			if row >= 0 {
				cell = fmt.Sprint(c.cell(row))
			}
			cells = append(cells, `"`+strings.ReplaceAll(cell, `"`, `""`)+`"`)
		}
		fmt.Fprintln(&text, strings.Join(cells, ","))
	}
	path := filepath.Join(t.TempDir(), "data ${x}.csv")
	if err := os.WriteFile(path, []byte(text.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// check guesses a table, and makes sure that every model of the spec can take the data.
func check(t *testing.T, rows int, columns ...column) *Plan {
	t.Helper()
	path := write(t, rows, columns)
	plan, err := Inspect(t.Context(), specs.Data{Paths: []string{path}}, 1)
	if err != nil {
		t.Fatal(err)
	}
	for i, c := range plan.Columns {
		if c.Role != columns[i].role {
			t.Errorf("%q is %s (%s), want %s", c.Name, c.Role, c.Reason, columns[i].role)
		}
	}
	text, err := plan.Source(filepath.Dir(path))
	if err != nil {
		t.Fatal(err)
	}
	source, err := specs.Parse(text, path+".hcl", nil)
	if err != nil {
		t.Fatal(err)
	}
	spec, err := job.Compile(source, job.Environment{Families: plugins.NewRegistry(plugins.Options{}), Threads: 1})
	if err != nil {
		t.Fatal(err)
	}
	data, err := spec.Read(t.Context(), spec.Models)
	if err != nil {
		t.Fatal(err)
	}
	defer data.Close()
	for _, m := range spec.Models {
		if _, err := m.Problem(data, specs.Fit{}, 0); err != nil {
			t.Fatal(err)
		}
	}
	return plan
}

func chance(row int) *rand.Rand { return rand.New(rand.NewPCG(uint64(row), 7)) }
func noise(row int) any         { return chance(row).NormFloat64() }
func date(days int) time.Time   { return time.Date(2020, 1, 1+days, 0, 0, 0, 0, time.UTC) }
func day(days int) any          { return date(days).Format(time.DateOnly) }

var measure = column{"level", "gaussian", noise}

func TestFamilies(t *testing.T) {
	check(t, 300, measure,
		column{"pulse", "gaussian", func(i int) any { return 60 + chance(i).IntN(40) }},
		column{"faults", "poisson", func(i int) any { return distuv.Poisson{Lambda: 2, Src: chance(i)}.Rand() }},
		column{"orderCount", "poisson", func(i int) any { return distuv.Poisson{Lambda: 200, Src: chance(i)}.Rand() }},
		column{"bursts", "negative_binomial", func(i int) any { return int(10 * chance(i).ExpFloat64()) }},
		column{"income", "lognormal", func(i int) any { return math.Exp(chance(i).NormFloat64()) }},
		column{"spiky", "student_t", func(i int) any { return chance(i).NormFloat64() + 9999*float64(i/299) }},
		column{"die", "multinomial", func(i int) any { return 1 + chance(i).IntN(6) }},
		column{"flag", "multinomial", func(i int) any { return chance(i).IntN(2) }},
		column{"sky", "multinomial", func(i int) any { return []string{"sun", "rain", "?"}[chance(i).IntN(3)] }},
		column{"time", "gaussian", func(i int) any { return 5 + chance(i).Float64() }},
	)
}

func TestColumnsThatAreLeftOut(t *testing.T) {
	check(t, 100, measure,
		column{"date", Time, func(i int) any { return day(-i) }},
		column{"X", LeftOut, func(i int) any { return i + 1 }},
		column{"shuffled", LeftOut, func(i int) any { return i * 37 % 100 }},
		column{"orderID", LeftOut, func(i int) any { return chance(i).IntN(1e8) }},
		column{"comment", LeftOut, func(i int) any { return fmt.Sprint("note ", i) }},
		column{"units", LeftOut, func(int) any { return "cm" }},
		column{"blank", LeftOut, func(int) any { return "" }},
		column{"Day of week", LeftOut, func(i int) any { return date(-i).Weekday() }},
		column{"month", LeftOut, func(i int) any { return int(date(-i).Month()) }},
		column{"odometer", LeftOut, func(i int) any { return float64(i) + chance(i).Float64() }},
		column{"dial", LeftOut, func(i int) any { return math.Abs(float64(i%40-20)) / 8 }},
	)
}

func TestStructure(t *testing.T) {
	for name, columns := range map[string][]column{
		"interleaved panel": {
			{"where", Sequence, func(i int) any { return "abc"[i%3 : i%3+1] }},
			{"when", Time, func(i int) any { return day(i / 3) }},
			{"altitude", LeftOut, func(i int) any { return 100.5 * float64(i%3) }},
		},
		"sessions within subjects": {
			{"subject", LeftOut, func(i int) any { return i / 40 }},
			{"session", Sequence, func(i int) any { return i / 20 }},
			{"trial", Time, func(i int) any { return i % 20 }},
		},
		"blocks of one name": {{"bird", Sequence, func(i int) any { return fmt.Sprint("b", i/30) }}},
		"phases under one clock": {
			{"year", Time, func(i int) any { return 1900 + i }},
			{"phase", "multinomial", func(i int) any { return fmt.Sprint("p", i/30) }},
		},
		"a date and an hour": {
			{"date", LeftOut, func(i int) any { return day(i / 24) }},
			{"at", LeftOut, func(i int) any { return fmt.Sprintf("%d:%02d", i%24, i/24) }},
		},
		"dates that read two ways": {{"date", LeftOut, func(i int) any { return fmt.Sprintf("01/%02d/%d", 1+i%12, 2000+i/12) }}},
	} {
		t.Run(name, func(t *testing.T) { check(t, 120, append(columns, measure)...) })
	}
}

func TestSortedValuesAreModelledIfThereIsNothingElse(t *testing.T) {
	check(t, 50, column{"size", "gaussian", func(i int) any { return float64(i) + chance(i).Float64() }})
}

func TestTextStaysText(t *testing.T) {
	coin := func(i int) any { return []string{"${a}", `"<b>`}[chance(i).IntN(2)] }
	check(t, 60,
		column{"${x}", "gaussian", noise},
		column{"a\"b\\ %{if}", "gaussian", noise},
		column{"two\nlines */ }", "multinomial", coin},
		column{"state", "multinomial", coin},
		column{"symbols", "multinomial", coin},
		column{"温度", "multinomial", coin},
	)
}

func TestTextAmongNumbers(t *testing.T) {
	with := func(text string) column {
		return column{"x", "gaussian", func(i int) any { return map[bool]any{true: text, false: noise(i)}[i == 40] }}
	}
	check(t, 60, with("?"))
	_, err := Inspect(t.Context(), specs.Data{Paths: []string{write(t, 60, []column{with("1o.5")})}}, 1)
	if err == nil || !strings.Contains(err.Error(), "line 42") {
		t.Errorf("a typing slip gives %v", err)
	}
}

func TestSizeFollowsTheData(t *testing.T) {
	for rows, want := range map[int]int{20: 2, 100: 4, 500: 5, 3000: 6} {
		if got := check(t, rows, measure).States; got != want {
			t.Errorf("%d rows get %d states, want %d", rows, got, want)
		}
	}
	var wide []column
	for i := range 30 {
		wide = append(wide, column{fmt.Sprint("c", i), "gaussian", func(row int) any { return noise(100*row + i) }})
	}
	if plan := check(t, 200, wide...); !plan.Diagonal || len(plan.Guesses()) != 1 {
		t.Errorf("30 columns give %q, diagonal %v", plan.Guesses(), plan.Diagonal)
	}
}

func TestOneColumnOfSymbolsGetsNoMixtures(t *testing.T) {
	sky := column{"sky", "multinomial", func(i int) any { return []string{"sun", "rain", "fog"}[chance(i).IntN(3)] }}
	if alone, both := check(t, 300, sky).mixtureStates(), check(t, 300, sky, measure).mixtureStates(); alone != 1 || both != 5 {
		t.Errorf("mixtures of up to %d states alone, and %d with a number", alone, both)
	}
}

func TestTotalRowIsRefused(t *testing.T) {
	shop := column{"shop", "", func(i int) any { return []string{"north", "south", "Total"}[i/20] }}
	_, err := Inspect(t.Context(), specs.Data{Paths: []string{write(t, 41, []column{shop, measure})}}, 1)
	if err == nil || !strings.Contains(err.Error(), "line 42: the last row is a total") {
		t.Errorf("got %v", err)
	}
}
