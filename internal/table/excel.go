package table

import (
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/xuri/excelize/v2"
)

// maxWorkbook is the most that a workbook may unpack to, in bytes.
const maxWorkbook = 2 << 30

// excelToCSV writes the first visible sheet that has the required columns, one line for each row.
func excelToCSV(w io.Writer, r *io.SectionReader, o *options) error {
	book, err := excelize.OpenReader(r, excelize.Options{UnzipSizeLimit: maxWorkbook, ShortDatePattern: "yyyy" + dateSign})
	if err != nil {
		return fmt.Errorf("this is a zip archive, but not a workbook that can be read: %w", err)
	}
	defer book.Close()
	sheet, err := chooseSheet(book, o.required())
	if err != nil {
		return err
	}
	epoch := time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)
	if props, err := book.GetWorkbookProps(); err == nil && props.Date1904 != nil && *props.Date1904 {
		epoch = time.Date(1904, 1, 1, 0, 0, 0, 0, time.UTC)
	}
	flagDates(book)
	return writeSheet(w, book, sheet, epoch)
}

func chooseSheet(book *excelize.File, required []string) (string, error) {
	first := ""
	for _, sheet := range book.GetSheetList() {
		rows, err := book.Rows(sheet)
		if visible, _ := book.GetSheetVisible(sheet); err != nil || !visible {
			continue // a chart, or hidden
		}
		found := false
		for n := 0; n < headSize && !found && rows.Next(); n++ {
			cells, _ := rows.Columns() // writeSheet reports what is wrong with the chosen sheet
			if first == "" && len(cells) > 0 {
				first = sheet
			}
			found = len(cells) > 0 && indexNames(cells).hasAll(required)
		}
		if rows.Close(); found {
			return sheet, nil
		}
	}
	if first == "" {
		return "", errors.New("this is a zip archive, but it has no worksheet with any cells")
	}
	return first, nil
}

// dateSign ends the formatted text of each date after flagDates.
const dateSign = "/"

// flagDates restyles the workbook in memory so that a date can be told by its formatted text.
// A date is stored as a number, and the streaming reader does not give a cell's style.
func flagDates(book *excelize.File) {
	const general, shortDate = 0, 14
	if book.Styles == nil || book.Styles.CellXfs == nil {
		return
	}
	literals := regexp.MustCompile(`"[^"]*"|\[[^\]]*\]|[\\_*].`)
	for i := range book.Styles.CellXfs.Xf {
		id := general
		if style, err := book.GetStyle(i); err == nil && isDateStyle(style, literals) {
			id = shortDate
		}
		book.Styles.CellXfs.Xf[i].NumFmtID = &id
	}
	book.Styles.NumFmts = nil
}

func isDateStyle(style *excelize.Style, literals *regexp.Regexp) bool {
	if style.CustomNumFmt != nil {
		code := strings.ToLower(*style.CustomNumFmt)
		return !strings.Contains(code, "[h") && strings.ContainsAny(literals.ReplaceAllString(code, ""), "ymdhs")
	}
	// The built-in date and time formats of ECMA-376; 27 to 58 include those of East Asia.
	id := style.NumFmt
	return 14 <= id && id <= 22 || 27 <= id && id <= 36 || id == 45 || id == 47 || 50 <= id && id <= 58
}

// writeSheet reads the sheet twice, side by side: stored values have all their digits, and
// formatted ones show which are dates and truth values.
func writeSheet(w io.Writer, book *excelize.File, sheet string, epoch time.Time) error {
	stored, err := book.Rows(sheet)
	if err != nil {
		return err
	}
	defer stored.Close()
	formatted, err := book.Rows(sheet)
	if err != nil {
		return err
	}
	defer formatted.Close()
	var line []byte
	for width := 0; stored.Next() && formatted.Next(); {
		cells, err := stored.Columns(excelize.Options{RawCellValue: true})
		shown, shownErr := formatted.Columns()
		if err := errors.Join(err, shownErr); err != nil {
			return err
		}
		for i := range min(len(cells), len(shown)) {
			cells[i] = excelCell(cells[i], shown[i], epoch)
		}
		width = max(width, len(cells)) // a row leaves out the empty cells at its end
		line = appendRecord(line[:0], append(cells, slices.Repeat([]string{""}, width-len(cells))...), appendQuoted)
		if _, err := w.Write(line); err != nil {
			return err
		}
	}
	return stored.Error()
}

func excelCell(stored, shown string, epoch time.Time) string {
	v, isNumber := parseDecimal(stored)
	switch {
	case !isNumber:
		return stored
	case shown == "TRUE" || shown == "FALSE":
		return shown
	case !strings.HasSuffix(shown, dateSign) || v < 0 || v > 3e6:
		return stored
	}
	t := time.UnixMilli(epoch.UnixMilli() + int64(math.Round(v*day*1000))).UTC()
	if v == math.Trunc(v) {
		return t.Format(time.DateOnly)
	}
	return t.Format(time.DateTime + ".999")
}
