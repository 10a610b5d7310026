package table

import (
	"bytes"
	"fmt"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/xuri/excelize/v2"
)

func TestWorkbook(t *testing.T) {
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	book := excelize.NewFile()
	must(book.SetCellValue("Sheet1", "A1", "Notes"))
	_, err := book.NewSheet("Data")
	must(err)
	noon := time.Date(2024, 3, 4, 12, 0, 0, 0, time.UTC)
	for cell, row := range map[string][]any{
		"B1": {"Levels"},
		"B3": {"day", "level", "open"},
		"B4": {noon.Add(12 * time.Hour), nil, true},
		"B6": {noon, 1.234},
	} {
		must(book.SetSheetRow("Data", cell, &row))
	}
	must(book.SetCellDefault("Data", "C4", "0.1234567890123456")) // more digits than Excel shows
	for column, code := range map[string]string{"B": "dd/mm/yy", "C": `0.0 "days"`} {
		style, err := book.NewStyle(&excelize.Style{CustomNumFmt: &code})
		must(err)
		must(book.SetCellStyle("Data", column+"4", column+"6", style))
	}
	content, err := book.WriteToBuffer()
	must(err)
	inFolder(t, "book.xlsx", content.String())

	table, err := Read(t.Context(), Request{Paths: []string{"book.xlsx"}, Time: "day", Decimal: ",", Columns: wants("level s:open")})
	must(err)
	equal(t, dump(table), "1.234,_ 0.1234567890123456,TRUE")
	equal(t, fmt.Sprintf("%s|%s", table.AppendTime(nil, 0), table.AppendTime(nil, 1)), "2024-03-04 12:00:00|2024-03-05")
	equal(t, table.Locate(0), "book.xlsx, row 6")
}

func TestParquet(t *testing.T) {
	type row struct {
		At    time.Time `parquet:"at,timestamp(millisecond)"`
		Level *float64  `parquet:"level,optional"`
		Price int64     `parquet:"price,decimal(2:10)"`
		Sky   string    `parquet:"sky,dict"`
		Tags  []int32   `parquet:"tags"`
	}
	var content bytes.Buffer
	rows := []row{{time.UnixMilli(2500), new(0.1), -125, "a,\"b\"\nc", []int32{1, 2}}, {time.UnixMilli(-500), nil, 7, "d", nil}}
	if err := parquet.Write(&content, rows, parquet.MaxRowsPerRowGroup(1)); err != nil {
		t.Fatal(err)
	}
	table := mustRead(t, content.String(), Request{Time: "at", Columns: wants("level price s:sky")})
	equal(t, dump(table), "_,0.07,d 0.1,-1.25,a,\"b\"\nc")
	equal(t, [2]float64(table.Times()), [2]float64{-0.5, 2.5})
	equal(t, table.Locate(0), "standard input, row 2")
	equal(t, dump(mustRead(t, content.String(), Request{Columns: wants("level")})), "0.1 _")
	for column, want := range map[string]string{"tags": "is a list", "leevl": `standard input: there is no column "leevl"; did you mean "level"?`} {
		_, err := readText(content.String(), Request{Columns: wants(column)})
		failsWith(t, err, want)
	}
}
