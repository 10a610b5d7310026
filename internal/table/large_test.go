package table

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
)

var nan = math.NaN()

// large returns many chunks of rows, with what dump should make of x and w, and each row's line.
func large(rows int) (text, want string, lines []int) {
	var in, out strings.Builder
	in.WriteString("id,t,x,w\r\n")
	random := rand.New(rand.NewPCG(1, 2))
	for row, line := 0, 2; row < rows; row, line = row+1, line+1 {
		if row%1000 == 0 && row > 0 {
			out.WriteString("| ")
		}
		x, w := string(AppendNumber(nil, math.Round(1e6*random.NormFloat64())/1e6)), fmt.Sprint(random.IntN(300))
		if lines = append(lines, line); row%7 == 0 {
			w, line = w+",\n\"", line+1
		}
		fmt.Fprintf(&in, "%d,%d.5,%s,%s\r\n", row/1000, row, x, AppendText(nil, w))
		fmt.Fprintf(&out, "%s,%s ", x, w)
	}
	return in.String(), strings.TrimSuffix(out.String(), " "), lines
}

func TestSameOnAnyThreadsAndUnderAnyLimit(t *testing.T) {
	text, want, lines := large(60_000)
	for _, r := range []Request{{Threads: 1}, {Threads: 2}, {Threads: 7}, {MemoryLimit: 1 << 20}} {
		if r.MemoryLimit > 0 && !canMap {
			continue
		}
		r.Sequence, r.Time, r.Columns = "id", "t", wants("x s:w")
		table := mustRead(t, text, r)
		table.Evict()
		equal(t, table.Spilled(), r.MemoryLimit > 0)
		equal(t, dump(table) == want, true)
		for row := 0; row < table.Rows; row += 997 {
			equal(t, table.Locate(row), fmt.Sprint("standard input, line ", lines[row]))
			equal(t, string(table.AppendTime(nil, row)), fmt.Sprint(row, ".5"))
		}
		_, err := readText(text+"59,1e9,bad,1\n"+text, r)
		failsWith(t, err, fmt.Sprintf(`line %d, column "x": "bad"`, strings.Count(text, "\n")+1))
	}
}

func TestBlankLinesAcrossChunks(t *testing.T) {
	table := mustRead(t, "x\n1\n"+strings.Repeat("\n", 3*chunkSize)+"2\n"+strings.Repeat("\n", 2*chunkSize), Request{Columns: wants("x")})
	equal(t, fmt.Sprint(table.Rows, table.Columns[0].Missing), fmt.Sprint(3*chunkSize+2, 3*chunkSize))
	equal(t, table.Locate(chunkSize), fmt.Sprint("standard input, line ", chunkSize+2))
}

func TestMemoryLimit(t *testing.T) {
	if !canMap {
		t.Skip("this system does not map files")
	}
	folder := t.TempDir()
	t.Setenv("TMPDIR", folder)
	table := mustRead(t, "x\n1\n", Request{Columns: wants("x"), MemoryLimit: 1 << 20})
	equal(t, table.Spilled(), false)
	derived, err := table.Alloc(1 << 18)
	if err != nil {
		t.Fatal(err)
	}
	derived[5] = 7
	table.Evict()
	equal(t, fmt.Sprint(table.Spilled(), len(derived), derived[4:7]), "true 262144 [0 7 0]")
	left, _ := os.ReadDir(folder)
	equal(t, len(left), 0)

	interleaved := "id,a,b,c,d\n" + strings.Repeat("p,1,2,3,4\nq,5,6,7,8\n", 15_000)
	r := Request{Sequence: "id", Columns: wants("a b c d"), MemoryLimit: 1 << 20}
	table = mustRead(t, interleaved, r)
	equal(t, fmt.Sprint(table.Spilled(), table.Columns[3].Values[14_999:15_001]), "true [4 8]")
	r.MemoryLimit = 1 << 18
	_, err = readText(interleaved, r)
	failsWith(t, err, "needs more than the memory limit")
}

func TestParsingAllocatesNothingForEachCell(t *testing.T) {
	text := "id,t,x,long,w\n" + strings.Repeat("a,2024-01-02 03:04:05,-1.5,0.12345678901234567,sun\nb,2024-01-03,NA,1e-7,a long symbol\n", 500)
	s, err := OpenStream(Request{Paths: []string{"-"}, Stdin: strings.NewReader(text), Sequence: "id", Time: "t", Columns: wants("x long s:w")})
	if err != nil {
		t.Fatal(err)
	}
	chunk := []byte(text[strings.IndexByte(text, '\n')+1:])
	if n := testing.AllocsPerRun(5, func() { s.block.parse(chunk, s.found) }); n > 20 || s.block.row != 1000 {
		t.Errorf("%v allocations for %d rows", n, s.block.row)
	}
}

type fullDisk struct{ room int }

func (d *fullDisk) Write(b []byte) (int, error) {
	if d.room -= len(b); d.room < 0 {
		return 0, errors.New("disk full")
	}
	return len(b), nil
}

func TestWriteRows(t *testing.T) {
	const rows = 30_000
	appendRow := func(dst []byte, row int) []byte {
		if row == 1 {
			return AppendNumber(dst, nan)
		}
		return AppendNumber(dst, float64(row))
	}
	want := []byte("'=x\n0\n\"\"\n")
	for row := 2; row < rows; row++ {
		want = fmt.Appendln(want, row)
	}
	for _, threads := range []int{1, 5} {
		var got bytes.Buffer
		equal(t, WriteRows(&got, []string{"=x"}, rows, threads, appendRow), nil)
		equal(t, bytes.Equal(got.Bytes(), want), true)
		failsWith(t, WriteRows(&fullDisk{50_000}, nil, rows, threads, appendRow), "disk full")
	}
}

func TestAppendText(t *testing.T) {
	for text, want := range map[string]string{
		"sun": "sun", "-1": "-1", "+2.5e3": "+2.5e3", "-": "-", "it's": "it's", "a;b": `"a;b"`, " a": `" a"`, `a"b`: `"a""b"`,
		"=1+1": "'=1+1", "-1+1": "'-1+1", "@a": "'@a", "'=a": "''=a", "\tx": "\"'\tx\"",
	} {
		equal(t, string(AppendText(nil, text)), want)
	}
}

func BenchmarkRead(b *testing.B) {
	const rows, columns = 200_000, 4
	text, random := []byte("id,a,b,c,d\n"), rand.New(rand.NewPCG(1, 2))
	for row := range rows {
		text = fmt.Append(text, row/1000)
		for range columns {
			text = AppendNumber(append(text, ','), math.Round(3e6*random.NormFloat64())/1e6)
		}
		text = append(text, '\n')
	}
	inFolder(b, "data.csv", string(text))
	for b.Loop() {
		if _, err := Read(b.Context(), Request{Paths: []string{"data.csv"}, Sequence: "id", Columns: wants("a b c d"), Threads: 1}); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N)/rows/(columns+1), "ns/cell")
}
