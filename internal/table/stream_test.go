package table

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

// streamed returns a line for each record, and the error that ended them.
func streamed(r Request) (lines []string, err error) {
	s, err := OpenStream(r)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	for {
		record, err := s.Next()
		if err != nil {
			return lines, err
		}
		lines = append(lines, fmt.Sprint(record.line, record.Sequence, " ", record.Time, " ", record.Absent, record.Cells))
	}
}

func TestStream(t *testing.T) {
	for _, c := range []struct {
		text, want, end string
		request         Request
	}{
		{
			"Title\r\nid;t;x;w\r\na;1;0,5;\"u\r\nv\"\r\nb;1;1.234;\r\na;4;;7\r\na;3;1;u\r\n",
			"3a 1 0 [{0.5  false} {NaN u\r\nv false}]|5b 1 0 [{1234  false} {NaN  true}]|6a 4 2 [{NaN  true} {7 7 false}]",
			`line 7, column "t": the time "3" is not later than "4"`,
			Request{Sequence: "id", Time: "t", Step: "1", Columns: wants("x e:w")},
		},
		{
			"x\n1\n\n2\n\n", "2standard input  0 [{1  false}]|3standard input  0 [{NaN  true}]|4standard input  0 [{2  false}]",
			"EOF", Request{Columns: wants("x")},
		},
		{"x\n1\n1,234\n", "2standard input  0 [{1  false}]", `line 3, column "x": "1,234" is ambiguous`, Request{Columns: wants("x")}},
		{"x\n1\nten\n", "2standard input  0 [{1  false}]", `line 3, column "x": "ten" is not a number`, Request{Columns: wants("x")}},
		{"x\n", "", "no rows", Request{Columns: wants("x")}},
	} {
		for _, stdin := range []io.Reader{strings.NewReader(c.text), iotest.OneByteReader(strings.NewReader(c.text))} {
			c.request.Paths, c.request.Stdin = []string{"-"}, stdin
			lines, err := streamed(c.request)
			equal(t, strings.Join(lines, "|"), c.want)
			failsWith(t, err, c.end)
		}
	}
}

func TestStreamOfFiles(t *testing.T) {
	inFolder(t, "a.csv", "x\n1\n\n", "b.csv", "y;x\n0;2,5\n")
	lines, err := streamed(Request{Paths: []string{"*.csv"}, Columns: wants("x")})
	equal(t, strings.Join(lines, "|"), "2a.csv  0 [{1  false}]|2b.csv  0 [{2.5  false}]")
	equal(t, err, io.EOF)
}

// Each line is sent only after the one before is answered, so looking ahead would deadlock.
func TestStreamAnswersEachLineAsItArrives(t *testing.T) {
	stdin, w := io.Pipe()
	go fmt.Fprint(w, "x\n0\n")
	s, err := OpenStream(Request{Paths: []string{"-"}, Stdin: stdin, Columns: wants("x")})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	for i := range 5 {
		record, err := s.Next()
		if err != nil {
			t.Fatal(err)
		}
		equal(t, record.Cells[0].Number, float64(i))
		equal(t, record.Place(), fmt.Sprint("standard input, line ", i+2))
		if equal(t, s.Buffered(), i%2 == 1); i%2 == 0 {
			go fmt.Fprintf(w, "%d\n%d\n", i+1, i+2)
		}
	}
}
