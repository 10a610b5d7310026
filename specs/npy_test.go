package specs

import (
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"testing"
)

func npyFile(dtype, fortran, shape string, order binary.ByteOrder, data any) []byte {
	header := fmt.Sprintf("{'descr': '%s', 'fortran_order': %s, 'shape': %s, }\n", dtype, fortran, shape)
	file := append([]byte("\x93NUMPY\x01\x00"), byte(len(header)), 0)
	file, _ = binary.Append(append(file, header...), order, data)
	return file
}

func TestNpy(t *testing.T) {
	t.Chdir(t.TempDir())
	read := func(file []byte) (any, error) {
		must(t, os.WriteFile("a.npy", file, 0o666))
		return valueOf(withValue(`npy("a.npy")`), nil)
	}
	little := binary.LittleEndian
	for _, c := range []struct {
		file []byte
		want Array
	}{
		{npyFile("<f8", "False", "()", little, 2.5), number(2.5)},
		{npyFile(">f4", "False", "(2,)", binary.BigEndian, []float32{1, 0.5}), vector(1, 0.5)},
		{npyFile("<f2", "False", "(1,)", little, uint16(0x3800)), vector(0.5)},
		{npyFile("|b1", "False", "(2,)", little, []bool{true, false}), vector(1, 0)},
		{npyFile("|u1", "False", "(1,)", little, uint8(200)), vector(200)},
		{npyFile("<i8", "True", "(2, 1, 3)", little, []int64{1, 4, 2, 5, 3, -6}), Array{Shape: []int{2, 1, 3}, Values: []float64{1, 2, 3, 4, 5, -6}}},
	} {
		got, err := read(c.file)
		must(t, err)
		equal(t, got, c.want)
	}
	for _, c := range []struct {
		file []byte
		want string
	}{
		{npyFile("<f8", "False", "(3,)", little, 1.0), "ends before"},
		{npyFile("<f8", "False", "(4294967296, 4294967296)", little, 1.0), "limit"},
		{npyFile("<f8", "False", "(0,)", little, 1.0), "no values"},
		{npyFile("<f8", "False", "(1,)", little, math.NaN()), "NaN"},
		{npyFile("|O", "False", "(1,)", little, 1.0), "dtype"},
		{[]byte("\x93NUMPY\x02\x00\xff\xff\xff\xff"), "numpy.save"},
		{[]byte("\x93NUMPY\x01\x00\x04\x00abcd"), "numpy.save"},
		{[]byte("1,2,3"), "numpy.save"},
	} {
		_, err := read(c.file)
		refused(t, err, c.want)
	}
}
