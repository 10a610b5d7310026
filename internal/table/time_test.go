package table

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestDateSpellings(t *testing.T) {
	for _, c := range []struct{ cell, format, want string }{
		{cell: "2024/3/9", want: "2024-03-09 00:00:00"},
		{cell: "09.03.2024 7:05", want: "2024-03-09 07:05:00"},
		{cell: "2024-03-09T07:05:01.25Z", want: "2024-03-09 07:05:01.25"},
		{cell: "2024-03-09 00:05:00+05:30", want: "2024-03-08 18:35:00"},
		{cell: "2024-03-09 07:05:00 -0100", want: "2024-03-09 08:05:00"},
		{cell: "3/19/69 12:05 AM", want: "1969-03-19 00:05:00"},
		{cell: "Sat, 9th March 2024 1:05 pm UTC", want: "2024-03-09 13:05:00"},
		{cell: "2024年3月9日", want: "2024-03-09 00:00:00"},
		{cell: "2024-03", want: "2024-03-01 00:00:00"},
		{cell: "Sept 2024", want: "2024-09-01 00:00:00"},
		{cell: "1959Q3", want: "1959-07-01 00:00:00"},
		{cell: "10:30", want: "1970-01-01 10:30:00"},
		{cell: "03/04/2020", format: "%m/%d/%Y", want: "2020-03-04 00:00:00"},
		{cell: "20200304", format: "%Y%m%d", want: "2020-03-04 00:00:00"},
		{cell: "3/4/20 1:02:03.5+01:00", format: "%d/%m/%y %H:%M:%S.%f%z", want: "2020-04-03 00:02:03.5"},
	} {
		table := mustRead(t, "t\n"+c.cell+"\n", Request{Time: "t", TimeFormat: c.format})
		equal(t, time.UnixMilli(int64(1000*table.Times()[0])).UTC().Format(time.DateTime+".999"), c.want)
		equal(t, string(table.AppendTime(nil, 0)), c.cell)
	}
}

func TestLooksLikeTime(t *testing.T) {
	equal(t, LooksLikeTime([]string{"2024-01-02", "", "1/31/2024 10:00"}), true)
	for _, cell := range []string{"", "2024", "2024.5", "2024,5", "1.5", "May", "2024-02-30", "1-2", "a:b"} {
		equal(t, LooksLikeTime([]string{cell}), false)
	}
}

// timed reads times that are given apart by bars, beside x = 1, 2, ...
func timed(times string, r Request) (*Table, error) {
	text := "t;x\n"
	for i, cell := range strings.Split(times, "|") {
		text += fmt.Sprintf("%s;%d\n", cell, i+1)
	}
	r.Time, r.Columns = "t", wants("x")
	return readText(text, r)
}

func TestOrderAndStep(t *testing.T) {
	for _, c := range []struct{ times, step, want string }{
		{"10|9|-1,5", "", "3 2 1"},
		{"2020,5|2020,25", "", "2 1"},
		{"1700000000000000002|1700000000000000001", "", "2 1"},
		{"2024-01-01 00:00:00.000000002|2024-01-01 00:00:00.000000001", "", "2 1"},
		{"4|1|2", "1", "2 3 _ 1"},
		{"0.1|0.2|0.5", "0.1", "1 2 _ _ 3"},
		{"2024-02-28|2024-03-01", "24h", "1 _ 2"},
		{"2024-03-30T00:00+01:00|2024-04-01T00:00+02:00", "1 day", "1 _ 2"},
		{"2024-10-27 02:30+02:00|2024-10-27 02:30+01:00", "1h", "1 2"},
		{"2023-01-31|2023-02-28|2023-04-30", "1 month", "1 2 _ 3"},
		{"2023Q4|2024Q2", "quarter", "1 _ 2"},
	} {
		table, err := timed(c.times, Request{Step: c.step})
		if err != nil {
			t.Fatal(err)
		}
		equal(t, dump(table), c.want)
	}
}

func TestBadTimes(t *testing.T) {
	for _, c := range []struct{ times, step, format, want string }{
		{times: "03/04/2020 1:00 PM", want: `"%d/%m/%Y %I:%M %p" or "%m/%d/%Y %I:%M %p"`},
		{times: "01/01/20|03/04/20", want: `line 3, column "t": "03/04/20" is ambiguous`},
		{times: "13/01/2020|01/14/2020", want: `has the month first, but "13/01/2020" above it has the day first`},
		{times: "2023-02-29", want: "not a date in the calendar"},
		{times: "1|", want: `line 3, column "t": the time is empty`},
		{times: "1|2024-01-01", want: "a number and a date"},
		{times: "soon", want: "set time_format"},
		{times: "2|1|2.0", want: `line 4, column "t": the time "2.0" is repeated from standard input, line 2`},
		{times: "2024-01-01", format: "%d/%m/%Y", want: "does not match time_format"},
		{times: "1", format: "dd/mm", want: "is not understood"},
		{times: "1|2.5", step: "1", want: `"2.5" is not a whole number of steps of 1 after "1"`},
		{times: "1|1e300", step: "1", want: "past the limit"},
		{times: "1", step: "24h", want: "must be a number too"},
		{times: "2024-01-01", step: "1", want: "needs a unit"},
		{times: "1", step: "-1", want: "is not understood"},
	} {
		_, err := timed(c.times, Request{Step: c.step, TimeFormat: c.format})
		failsWith(t, err, c.want)
	}
}

func TestRowsLeadBackToTheInput(t *testing.T) {
	table := mustRead(t, "id,t,x\na,03,1\n\nb,1,2\na,1,3\n", Request{Sequence: "id", Time: "t", Step: "1", Columns: wants("x")})
	equal(t, dump(table), "3 _ 1 | 2")
	equal(t, fmt.Sprint(table.InputOrder(), table.Times(), table.Columns[0].Missing), "[2 3 0] [1 2 3 1] 1")
	equal(t, table.Locate(3), "standard input, line 4")
	equal(t, table.Locate(1), "an absent time after standard input, line 5")
	equal(t, string(table.AppendTime(nil, 2)), "03")
	equal(t, mustRead(t, clean, cleanRequest).InputOrder() == nil, true)
}
