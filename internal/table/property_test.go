package table

import (
	"bytes"
	"flag"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/unicode/norm"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	// These are defaults: the command line is parsed later, and wins.
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "400", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

func TestNumbersAreExact(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		cells := rapid.SliceOfN(rapid.StringMatching(`-?[0-9]{1,10}(\.[0-9]{0,12})?(e-?[0-9]{1,2})?`), 1, 30).Draw(t, "cells")
		table, err := readText("x\n"+strings.Join(cells, "\n"), Request{Columns: wants("x")})
		if err != nil {
			t.Fatal(err)
		}
		for i, cell := range cells {
			if want, _ := strconv.ParseFloat(cell, 64); math.Float64bits(table.Columns[0].Values[i]) != math.Float64bits(want) {
				t.Fatalf("%s was read as %v", cell, table.Columns[0].Values[i])
			}
		}
	})
}

func TestWhatIsWrittenIsReadBack(t *testing.T) {
	text := rapid.OneOf(rapid.StringN(1, 8, -1), rapid.StringMatching("[-+=@'\" ,;|\t\r\n1.a]{1,5}"))
	rapid.Check(t, func(t *rapid.T) {
		texts := rapid.SliceOfN(rapid.Map(text, norm.NFC.String), 1, 20).Draw(t, "texts")
		numbers := rapid.SliceOfN(rapid.Float64(), len(texts), len(texts)).Draw(t, "numbers")
		header := []string{"w", "x"}[:rapid.IntRange(1, 2).Draw(t, "columns")]
		var out bytes.Buffer
		err := WriteRows(&out, header, len(texts), 2, func(dst []byte, row int) []byte {
			if dst = AppendText(dst, texts[row]); len(header) == 2 {
				dst = AppendNumber(append(dst, ','), numbers[row])
			}
			return dst
		})
		if err != nil {
			t.Fatal(err)
		}
		table, err := readText(out.String(), Request{Columns: wants("s:w ?x"), Missing: []string{}})
		if err != nil || table.Rows != len(texts) {
			t.Fatalf("%q: %v", out.String(), err)
		}
		for row, v := range table.Columns[0].Values {
			if v != v || table.Columns[0].Symbols[int(v)] != texts[row] || len(header) == 2 && table.Columns[1].Values[row] != numbers[row] {
				t.Fatalf("%q was read as %q", out.String(), dump(table))
			}
		}
	})
}

func TestOrderOfRowsDoesNotMatter(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		keys := rapid.SliceOfNDistinct(rapid.IntRange(0, 99), 1, 40, rapid.ID).Draw(t, "keys")
		text := "id,t,x\n"
		for _, key := range keys {
			text += strconv.Itoa(key%3) + "," + strconv.Itoa(key) + "," + strconv.Itoa(key) + "\n"
		}
		table, err := readText(text, Request{Sequence: "id", Time: "t", Step: "3", Columns: wants("x")})
		if err != nil {
			t.Fatal(err)
		}
		for i, row := range table.InputOrder() {
			if table.Columns[0].Values[row] != float64(keys[i]) {
				t.Fatalf("input row %d is not row %d of %s", i, row, dump(table))
			}
		}
		for s, name := range table.Sequences {
			times := table.Times()[table.Starts[s]:table.Starts[s+1]]
			for i, time := range times {
				x := table.Columns[0].Values[table.Starts[s]+i]
				if time != times[0]+3*float64(i) || name != strconv.Itoa(int(time)%3) || (x == time) != slices.Contains(keys, int(time)) {
					t.Fatalf("sequence %s has times %v in %s", name, times, dump(table))
				}
			}
		}
	})
}

func FuzzRead(f *testing.F) {
	for mode, text := range []string{
		"x\n1\n\n2,5\n", "s,t,x,w\na,1,0.5,u\nb,1,,\"v\"\"\"\na,3,1e3,u\n", "Title\r\nt;x;w\r\n13/01/2024 1:00 PM;1.234,5;é\r\n",
		"\"t\" \"x\" \"s\"\n\"1\" 2024-01-01T00:00Z 5 a\n", "sep=|\nx|w\n1|2\n", "\xff\xfex\x00\n\x001\x00", zipped("x\n1\n"),
	} {
		f.Add(text, uint8(mode))
	}
	f.Fuzz(func(t *testing.T, text string, mode uint8) {
		r := Request{Columns: wants([]string{"x", "x ?s:w", "?e:x ?e:w", "?x s:x"}[mode>>3%4])}
		if mode&1 != 0 {
			r.Sequence = "s"
		}
		if mode&2 != 0 {
			r.Time, r.Step = "t", []string{"", "1000"}[mode>>2%2]
		}
		_, _ = Header(Request{Paths: []string{"-"}, Stdin: strings.NewReader(text)})
		r.Paths, r.Stdin = []string{"-"}, strings.NewReader(text)
		_, _ = streamed(r)
		table, err := readText(text, r)
		if err != nil {
			failsWith(t, err, "standard input")
			return
		}
		equal(t, table.Starts[len(table.Sequences)], table.Rows)
		for _, c := range table.Columns {
			equal(t, len(c.Values), table.Rows)
			equal(t, c.Missing, countMissing(c.Values))
			equal(t, slices.ContainsFunc(c.Values, func(v float64) bool {
				return math.IsInf(v, 0) || c.Kind == Symbols && v >= float64(len(c.Symbols))
			}), false)
		}
		for _, row := range []int{0, table.Rows - 1} {
			equal(t, strings.HasPrefix(table.Locate(row), "standard input, "), true)
			equal(t, len(table.AppendTime(nil, row)) > 0, r.Time != "")
		}
	})
}
