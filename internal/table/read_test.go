package table

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

// wants turns "x s:word e:any ?maybe" into numbers, symbols, either, and optional numbers.
func wants(list string) (all []Want) {
	for name := range strings.FieldsSeq(list) {
		var w Want
		name, w.Optional = strings.CutPrefix(name, "?")
		kind, rest, ok := strings.Cut(name, ":")
		if w.Name = name; ok {
			w.Name, w.Kind = rest, map[string]Kind{"s": Symbols, "e": Either}[kind]
		}
		all = append(all, w)
	}
	return all
}

func readText(text string, r Request) (*Table, error) {
	r.Paths, r.Stdin = []string{"-"}, strings.NewReader(text)
	return Read(context.Background(), r)
}

func mustRead(t testing.TB, text string, r Request) *Table {
	t.Helper()
	table, err := readText(text, r)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { table.Close() })
	return table
}

// dump writes cells apart by commas, rows by spaces and sequences by bars. A missing cell is _.
func dump(t *Table) string {
	var sequences []string
	for s := range t.Sequences {
		var rows []string
		for row := t.Starts[s]; row < t.Starts[s+1]; row++ {
			var cells []string
			for _, c := range t.Columns {
				switch v := c.Values[row]; {
				case v != v:
					cells = append(cells, "_")
				case c.Kind == Symbols:
					cells = append(cells, c.Symbols[int(v)])
				default:
					cells = append(cells, string(AppendNumber(nil, v)))
				}
			}
			rows = append(rows, strings.Join(cells, ","))
		}
		sequences = append(sequences, strings.Join(rows, " "))
	}
	return strings.Join(sequences, " | ")
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func failsWith(t testing.TB, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want one with: %s", err, want)
	}
}

func zipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	fmt.Fprint(w, text)
	w.Close()
	return b.String()
}

// inFolder writes files, given as names and contents in turn, and moves to their folder.
func inFolder(t testing.TB, files ...string) {
	t.Chdir(t.TempDir())
	for pair := range slices.Chunk(files, 2) {
		if err := os.WriteFile(filepath.FromSlash(pair[0]), []byte(pair[1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

const (
	clean     = "site,day,level,sky\nBâle,2024-01-12,1234.5,nuée\nBâle,2024-01-13,,clear\nRio,2024-01-12,-0.25,clear\n"
	cleanDump = "1234.5,nuée _,clear | -0.25,clear"
)

var cleanRequest = Request{Sequence: "site", Time: "day", Columns: wants("level s:sky")}

func edit(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }

func TestFilesAsPeopleSaveThem(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(edit(",", "\t"))
	for name, text := range map[string]string{
		"clean":              clean,
		"no last line end":   strings.TrimSpace(clean),
		"BOM and CRLF":       "\ufeff" + edit("\n", "\r\n"),
		"CR":                 edit("\n", "\r"),
		"CR CR LF":           edit("\n", "\r\r\n"),
		"UTF-16 with tabs":   utf16,
		"gzip":               zipped(clean),
		"bars":               edit(",", "|"),
		"sep line":           "sep=~\n" + edit(",", "~"),
		"German":             edit(",", ";", "1234.5", "1.234,5", ".", ",", "2024-01-12", "12.01.2024", "2024-01-13", "13.01.2024"),
		"French":             edit(",", ";", "1234.5", "1\u202f234,5", ".", ",", "2024-01-12", "12/01/2024", "2024-01-13", "13/01/2024"),
		"American":           edit("1234.5", `"1,234.50"`, "2024-01-12", "1/12/24", "2024-01-13", "1/13/24"),
		"month names":        edit("2024-01-12", `"Jan 12, 2024"`, "2024-01-13", "13-JAN-24"),
		"title":              "Levels, winter\nsite,Bâle\n,,,\n\n" + edit("\nRio", "\n,,,\n\nRio") + ",,,\n\n",
		"header spelling":    edit("site,day,level,sky", "# Site, DAY ,Level_,Sky"),
		"spaces":             edit(",", " , "),
		"quoted":             strings.TrimSuffix(`"`+edit(",", `","`, "\n", "\"\n\""), `"`),
		"trailing separator": edit("sky\n", "sky\n", "\n", ",\n"),
		"decomposed":         edit("â", "a\u0302", "é", "e\u0301"),
		"pandas index":       edit("site", ",site", "Bâle", "7,Bâle", "Rio", "3,Rio"),
		"R write.table": `"site" "day" "level" "sky"` + "\n" + `"1" "Bâle" 2024-01-12 1234.5 "nuée"` + "\n" +
			`"2" "Bâle" 2024-01-13 NA "clear"` + "\n" + `"3" "Rio" 2024-01-12 -0.25 "clear"` + "\n",
		"out of order": "site,day,level,sky\nBâle,2024-01-13,nan,clear\nRio,2024-01-12,−2.5e-1,clear\nBâle,2024-01-12,1234.5,nuée\n",
	} {
		t.Run(name, func(t *testing.T) {
			table := mustRead(t, text, cleanRequest)
			equal(t, dump(table), cleanDump)
			equal(t, fmt.Sprint(table.Sequences, table.Columns[0].Missing, table.TimeIsDate()), "[Bâle Rio] 1 true")
			equal(t, [3]float64(table.Times()), [3]float64{1705017600, 1705104000, 1705017600})
		})
	}
}

func TestCells(t *testing.T) {
	for _, c := range []struct {
		name, text, columns, want string
		request                   Request
	}{
		{name: "blank line in one column", text: "x\n\n1\n\n2\n\n\n", columns: "x", want: "_ 1 _ 2"},
		{name: "pandas' missing last cell", text: "x\n1\n\"\"\n", columns: "x", want: "1 _"},
		{name: "blank line in two columns", text: "x,y\n1,2\n\n3,4\n", columns: "x y", want: "1,2 3,4"},
		{name: "row of missing cells", text: "x,y\n1,2\n,\n3,4\n,\n", columns: "x", want: "1 _ 3"},
		{name: "spacer among numbered rows", text: "n,x\n1,7\n,\n2,8\n3,9\n", columns: "x", want: "7 8 9"},
		{name: "one column of decimal commas", text: "x\n1,5\n2,25\n3,125\n", columns: "x", want: "1.5 2.25 3.125"},
		{name: "one column with row names", text: "\"x\"\n\"1\",0.5\n\"2\",7\n", columns: "x", want: "0.5 7"},
		{name: "bare row names", text: "x\ty\n1\t5\t6\n2\t7\t8\n3\t9\t0\n", columns: "x y", want: "5,6 7,8 9,0"},
		{name: "title is the name", text: "x\nt,x\n1,5\n2,6\n", columns: "x", want: "5 6"},
		{name: "symbol is the name", text: "word\nword\nthe word\n", columns: "s:word", want: "word the word"},
		{name: "aligned", text: "  x    y\n  1  2.5\n 10    3\n", columns: "x y", want: "1,2.5 10,3"},
		{name: "exact name first", text: "X,x\n1,2\n", columns: "x X", want: "2,1"},
		{name: "thousands shown later", text: "x;y\n1.234;1\n2,5;1\n", columns: "x", want: "1234 2.5"},
		{name: "thousands shown by a neighbour", text: "x,y\n\"1,234\",0.5\n", columns: "x y", want: "1234,0.5"},
		{name: "thousands shown by an unused column", text: "x;y\n1.234;0,5\n", columns: "x", want: "1234"},
		{name: "usual point", text: "x,y\n1.234,\"1,2\"\n", columns: "x", want: "1.234"},
		{name: "decimal point given", text: "x\n1,234\n", columns: "x", want: "1234", request: Request{Decimal: "."}},
		{name: "decimal comma given", text: "x\n1,234\n1.234\n", columns: "x", want: "1.234 1234", request: Request{Decimal: ","}},
		{name: "other groupings", text: "x\n1'234.5\n12,34,567\n１２\n+.5\nTRUE\n", columns: "x", want: "1234.5 1234567 12 0.5 1"},
		{name: "own missing", text: "x,w\n-999.0,NA\n3,?\n", columns: "x s:w", want: "_,NA 3,_", request: Request{Missing: []string{"-999", "?"}}},
		{name: "symbols stay distinct", text: "w\n1\n01\n1.0\nNa\nNA\n\"a\"\"b\"\n5\" pipe\n", columns: "s:w", want: `1 01 1.0 Na _ a"b 5" pipe`},
		{name: "known symbols", text: "w\nNA\n1.0\n \nnull\n", want: "NA 1   _", request: Request{Columns: []Want{{Name: "w", Kind: Symbols, Known: []string{"NA", "1", " "}}}}},
		{name: "either", text: "a,b\n01,01\n2.50,x\n", columns: "e:a e:b", want: "1,01 2.5,x"},
		{name: "both kinds", text: "a\n01\n", columns: "a s:a", want: "1,01"},
		{name: "optional", text: "a\n1\n\n2\n", columns: "?b a", want: "_,1 _,_ _,2"},
		{name: "total among labels", text: "k,x\nTotal,1\nTotal,2\n", columns: "x", want: "1 2"},
		{name: "bad bytes in an unused cell", text: "x,note\n1,\xe9\n", columns: "x", want: "1"},
		{name: "windows-1252", text: "\xe9\nnu\xe9e\n", columns: "s:é", want: "nuée", request: Request{Encoding: "windows-1252"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			c.request.Columns = append(c.request.Columns, wants(c.columns)...)
			equal(t, dump(mustRead(t, c.text, c.request)), c.want)
		})
	}
}

func TestBadInput(t *testing.T) {
	for _, c := range []struct {
		text, want string
		request    Request
	}{
		{text: "", want: "standard input: the file is empty"},
		{text: "x,y\n\n", want: "standard input: there is a header, but no rows"},
		{text: "x,y\n1,\"a\nb\"\nten,2\n", want: `standard input, line 4, column "x": "ten" is not a number`},
		{text: "x\n1\n-Inf\n", want: `line 3, column "x": "-Inf" is not a finite number`},
		{text: "x\n1e999\n", want: "not a finite number"},
		{text: "x\n0x10\n", want: "not a number"},
		{text: "x\n1 2\n", want: "not a number"},
		{text: "x,y\n1,2\n3\n", want: "line 3: the row that starts with \"3\" has only 1 of the 2 columns"},
		{text: "x,y\n1,5,2\n7,5,3\n4,5,3\n", want: "line 2: the row has 3 cells, but there are 2 columns"},
		{text: "x,y\n1,\"a\n2,b\n", want: "line 2: a quote is never closed"},
		{text: "x,y\n1,\"a\"b\n", want: "line 2: text follows a closing quote"},
		{text: "x,x\n1,2\n", want: `columns 1 and 2 are both named "x"`},
		{text: "Title\n\na;b\n1,5;2\n3;4\n", want: `line 3: there is no column "x"; the columns are "a", "b"`},
		{text: "t,leevl\n1,2\n", want: `did you mean "leevl"?`, request: Request{Columns: wants("level")}},
		{text: "x\n1,234\n", want: `line 2, column "x": "1,234" is ambiguous`},
		{text: "x;y\n1.234;5\n", want: `set decimal = "." for decimals`},
		{text: "x;y\n1.5;1\n2,5;1\n", want: `line 3, column "x": "2,5" has a decimal comma, but "1.5" above it has a decimal point`},
		{text: "k,x\na,1\nb,2\nTotal,3\n", want: "line 4: the last row is a total"},
		{text: "w\n\xe9\n", want: "set encoding", request: Request{Columns: wants("s:w")}},
		{text: "\xe9,y\n1,2\n", want: "set encoding", request: Request{Columns: wants("é")}},
		{text: "x\x00,\x00y\x00\n\x001\x00,\x002\x00", want: "set encoding"},
		{text: "x\n1\n", want: `encoding "klingon" is not known`, request: Request{Encoding: "klingon"}},
		{text: "id,x\n,1\n", want: `line 2, column "id": the cell is empty`, request: Request{Sequence: "id"}},
		{text: zipped("x\n1\n")[:20], want: "the file is cut short"},
		{text: "\xd0\xcf\x11\xe0", want: "save it as .xlsx"},
		{text: "PK\x03\x04junk", want: "not a workbook"},
		{text: "PAR1\x15junk", want: "Parquet file cannot be read"},
	} {
		if c.request.Columns == nil {
			c.request.Columns = wants("x")
		}
		_, err := readText(c.text, c.request)
		failsWith(t, err, c.want)
	}
}

type endless struct{}

func (endless) Read(b []byte) (int, error) { return copy(b, bytes.Repeat([]byte("7"), len(b))), nil }

func TestLineLimit(t *testing.T) {
	for head, line := range map[string]string{"": "line 1", "x\n1\n": "line 3", "x\n" + strings.Repeat("1\n", 999) + `"`: "line 1001"} {
		_, err := Read(t.Context(), Request{Paths: []string{"-"}, Stdin: io.MultiReader(strings.NewReader(head), endless{}), Columns: wants("x")})
		failsWith(t, err, line+": the line is longer than the limit")
	}
	long := "1," + strings.Repeat("a", MaxLine-3) + "\n"
	equal(t, dump(mustRead(t, "x,note\n"+long+long, Request{Columns: wants("x")})), "1 1")
}

func TestSeveralFiles(t *testing.T) {
	inFolder(t, "d10.csv", "id,t,x,y\na,01/02/2024,3,9\nb,01/03/2024,4,9\n", "d2.csv", "x;t;id\n1,5;01/31/2024;a\n", ".d.csv", "junk", "e[1].csv", "x\n8\n")
	read := func(r Request) *Table {
		table, err := Read(t.Context(), r)
		if err != nil {
			t.Fatal(err)
		}
		return table
	}
	table := read(Request{Paths: []string{"*d*.csv", "./d2.csv", "e[1].csv"}, Columns: wants("x ?y ?z")})
	equal(t, dump(table), "1.5,_,_ | 3,9,_ 4,9,_ | 8,_,_")
	equal(t, fmt.Sprint(table.Sequences, table.Columns[1].Absent, table.Columns[2].Absent), "[d2.csv d10.csv e[1].csv] false true")

	table = read(Request{Paths: []string{"d*.csv"}, Sequence: "id", Time: "t", Columns: wants("x")})
	equal(t, dump(table), "3 1.5 | 4") // d2.csv shows that the month comes first
	equal(t, table.Locate(0), "d10.csv, line 2")

	for path, want := range map[string]string{"*.tsv": "*.tsv: no file matches", "none.csv": "none.csv: ", ".": ".: "} {
		_, err := Read(t.Context(), Request{Paths: []string{path}})
		failsWith(t, err, want)
	}
}

func TestLateEvidenceRereadsAPipe(t *testing.T) {
	const rows = 150_000
	table := mustRead(t, "a;b\n"+strings.Repeat("01;1.250\n", rows)+"x;0,5\n", Request{Columns: wants("e:a b")})
	equal(t, fmt.Sprint(table.Rows, table.Columns[0].Symbols, table.Columns[1].Values[rows-1:]), "150001 [01 x] [1250 0.5]")
}

func TestCancelWhileWaitingForInput(t *testing.T) {
	silent, w := io.Pipe()
	defer w.Close()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Read(ctx, Request{Paths: []string{"-"}, Stdin: silent}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestHeader(t *testing.T) {
	for text, want := range map[string]string{
		clean:                                    `["site" "day" "level" "sky"]`,
		"Levels, winter\n\na;b, c\n1,5;2\n3;4\n": `["a" "b, c"]`,
		",0,1\n0,5,6\n":                          `["0" "1"]`,
		"\"a\" \"b\"\n\"1\" 5 6\n\"2\" 7 8\n":    `["a" "b"]`,
		"river level\n1,5\n2,5\n3,5\n":           `["river level"]`,
		"Title\n\nx\n1\n2\n":                     `["x"]`,
		"first name\nAnn Lee\nBo Ek\n":           `["first name"]`,
		"x,y\n":                                  `["x" "y"]`,
	} {
		names, err := Header(Request{Paths: []string{"-"}, Stdin: strings.NewReader(text)})
		equal(t, fmt.Sprintf("%q %v", names, err), want+" <nil>")
	}
}

func TestNew(t *testing.T) {
	table := New([]*Column{{Values: []float64{1, nan, 3}}}, nil)
	equal(t, fmt.Sprint(table.Rows, table.Starts, table.Columns[0].Missing, table.InputOrder() == nil), "3 [0 3] 1 true")
	equal(t, table.Locate(2), "row 3")
	equal(t, dump(New(table.Columns, []int{0, 1, 3})), "1 | _ 3")
}

func TestSortSymbols(t *testing.T) {
	for _, want := range []string{"-2 -1.5 01 1 9 10 1e2", "-1 -2 10 B a s02 s2 s10"} {
		symbols := strings.Fields(want)
		slices.Reverse(symbols)
		SortSymbols(symbols)
		equal(t, strings.Join(symbols, " "), want)
	}
}
