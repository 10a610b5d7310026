package table

import (
	"errors"
	"io"
)

func excelToCSV(io.Writer, *io.SectionReader, *options) error {
	return errors.New("workbooks are not read yet")
}
func parquetToCSV(io.Writer, *io.SectionReader, *options) error {
	return errors.New("parquet is not read yet")
}
