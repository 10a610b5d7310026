package table

import (
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

// parquetToCSV writes the names of all the columns, and the cells of those that are wanted.
func parquetToCSV(w io.Writer, r *io.SectionReader, o *options) error {
	file, err := parquet.OpenFile(r, r.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return fmt.Errorf("the Parquet file cannot be read: %w", err)
	}
	// The first field has no name and is never empty, so a row of nulls is not taken for a blank line.
	names := []string{""}
	for _, path := range file.Schema().Columns() {
		names = append(names, strings.Join(path, "."))
	}
	if _, err := w.Write(appendRecord(nil, names, appendQuoted)); err != nil {
		return err
	}
	wanted, index := o.required(), indexNames(names[1:])
	for _, want := range o.Columns {
		wanted = append(wanted, want.Name)
	}
	formats := make([]valueFormat, len(names)-1)
	for _, name := range wanted {
		for _, i := range index.matches(name) {
			leaf, _ := file.Schema().Lookup(file.Schema().Columns()[i]...)
			if formats[i] = formatOf(leaf.Node.Type()); leaf.MaxRepetitionLevel > 0 || formats[i] == nil {
				return fmt.Errorf("column %s is a list, or of a type that is not read", show(name))
			}
		}
	}
	for _, group := range file.RowGroups() {
		if err := writeRowGroup(w, group, formats); err != nil {
			return err
		}
	}
	return nil
}

// A valueFormat appends a value that is not null.
type valueFormat func(dst []byte, v parquet.Value) []byte

type parquetColumn struct {
	values         parquet.ValueReader
	buffer, unread []parquet.Value
}

func (c *parquetColumn) next() (parquet.Value, error) {
	if len(c.unread) == 0 {
		n, err := c.values.ReadValues(c.buffer)
		if c.unread = c.buffer[:n]; n == 0 {
			if err == nil || errors.Is(err, io.EOF) {
				err = io.ErrUnexpectedEOF
			}
			return parquet.Value{}, err
		}
	}
	v := c.unread[0]
	c.unread = c.unread[1:]
	return v, nil
}

func writeRowGroup(w io.Writer, group parquet.RowGroup, formats []valueFormat) error {
	columns := make([]parquetColumn, len(formats))
	for i, chunk := range group.ColumnChunks() {
		if formats[i] != nil {
			values := parquet.NewColumnChunkValueReader(chunk)
			defer values.Close()
			columns[i] = parquetColumn{values: values, buffer: make([]parquet.Value, 1024)}
		}
	}
	var line []byte
	for range group.NumRows() {
		line = append(line[:0], '0')
		for i, appendValue := range formats {
			if line = append(line, ','); appendValue == nil {
				continue
			}
			v, err := columns[i].next()
			if err != nil {
				return err
			}
			if !v.IsNull() {
				line = appendValue(line, v)
			}
		}
		line = append(line, '\n')
		if _, err := w.Write(line); err != nil {
			return err
		}
	}
	return nil
}

// formatOf returns nil for a type that is not read.
func formatOf(t parquet.Type) valueFormat {
	var logical format.LogicalTypeValue
	if l := t.LogicalType(); l != nil {
		logical = l.Value
	}
	switch l := logical.(type) {
	case *format.DateType:
		return func(dst []byte, v parquet.Value) []byte {
			return time.Unix(int64(v.Int32())*day, 0).UTC().AppendFormat(dst, time.DateOnly)
		}
	case *format.TimestampType:
		perSecond := int64(time.Second / l.Unit.Value.Duration())
		return func(dst []byte, v parquet.Value) []byte {
			return appendTimestamp(dst, v.Int64()/perSecond, v.Int64()%perSecond*(1e9/perSecond))
		}
	case *format.DecimalType:
		return func(dst []byte, v parquet.Value) []byte { return appendDecimal(dst, v, l.Scale) }
	case *format.UUIDType:
		return func(dst []byte, v parquet.Value) []byte { return hex.AppendEncode(dst, v.ByteArray()) }
	case *format.IntType:
		if !l.IsSigned && t.Kind() == parquet.Int32 {
			return func(dst []byte, v parquet.Value) []byte { return strconv.AppendUint(dst, uint64(v.Uint32()), 10) }
		} else if !l.IsSigned {
			return func(dst []byte, v parquet.Value) []byte { return strconv.AppendUint(dst, v.Uint64(), 10) }
		}
	}
	if t.Kind() == parquet.FixedLenByteArray {
		return nil
	}
	return appendPlainValue
}

func appendPlainValue(dst []byte, v parquet.Value) []byte {
	switch v.Kind() {
	case parquet.Boolean:
		return strconv.AppendBool(dst, v.Boolean())
	case parquet.Int32:
		return strconv.AppendInt(dst, int64(v.Int32()), 10)
	case parquet.Int64:
		return strconv.AppendInt(dst, v.Int64(), 10)
	case parquet.Float:
		return AppendNumber(dst, float64(v.Float()))
	case parquet.Double:
		return AppendNumber(dst, v.Double())
	case parquet.Int96: // Spark's timestamp: nanoseconds of the day, and then the Julian day
		const julianDayOf1970 = 2440588
		parts := v.Int96()
		return appendTimestamp(dst, (int64(parts[2])-julianDayOf1970)*day, int64(parts[1])<<32|int64(parts[0]))
	}
	return appendQuoted(dst, string(v.ByteArray()))
}

func appendTimestamp(dst []byte, seconds, nanoseconds int64) []byte {
	return time.Unix(seconds, nanoseconds).UTC().AppendFormat(dst, time.DateTime+".999999999")
}

func appendDecimal(dst []byte, v parquet.Value, scale int32) []byte {
	if v.Kind() == parquet.Int32 || v.Kind() == parquet.Int64 {
		dst = appendPlainValue(dst, v)
	} else { // big-endian two's complement
		digits := v.ByteArray()
		n := new(big.Int).SetBytes(digits)
		if len(digits) > 0 && digits[0] >= 0x80 {
			n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(digits))))
		}
		dst = n.Append(dst, 10)
	}
	if scale == 0 {
		return dst
	}
	return strconv.AppendInt(append(dst, 'e'), -int64(scale), 10)
}
