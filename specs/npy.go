package specs

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"codeberg.org/sbinet/npyio/npy"
	"codeberg.org/sbinet/npyio/npy/float16"
	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
)

var errNotNumPy = errors.New("it is not a file written by numpy.save")

// npy reads each file once, however many variants use it.
func (d *decoder) npy(at hcl.Range, args []cty.Value) (cty.Value, error) {
	if len(args) != 1 || args[0].IsNull() || args[0].Type() != cty.String {
		return cty.DynamicVal, errors.New("it takes one file's name")
	}
	if !d.spend(at, fileWork) {
		return cty.DynamicVal, nil
	}
	path := join(filepath.Dir(d.spec.Path), args[0].AsString())
	if d.arrays[path] == nil {
		array, err := readArray(path, &d.arrayValues)
		if err != nil {
			return cty.DynamicVal, fmt.Errorf("cannot read %s: %w", path, err)
		}
		d.arrays[path] = array
		d.spec.Arrays = append(d.spec.Arrays, path)
	}
	return cty.CapsuleVal(arrayType, d.arrays[path]), nil
}

// readArray adds the file's values to *total before it allocates them.
func readArray(path string, total *int) (*Array, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	if !info.Mode().IsRegular() {
		return nil, errNotNumPy
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer file.Close()
	reader, err := readHeader(bufio.NewReaderSize(file, 64<<10))
	if err != nil {
		return nil, err
	}
	header := reader.Header.Descr
	count := 1
	for _, n := range header.Shape {
		if n < 1 {
			return nil, errors.New("it holds no values")
		}
		if n > (MaxValues-*total)/count {
			return nil, fmt.Errorf("its shape %v passes the limit of %d values in one spec", header.Shape, MaxValues)
		}
		count *= n
	}
	read := elementReaders[strings.TrimLeft(strings.Trim(header.Type, "'"), "<>|=")]
	if read == nil {
		return nil, fmt.Errorf("its dtype is %s, but it must hold real numbers of up to 64 bits", header.Type)
	}
	*total += count
	values, err := read(reader)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, fmt.Errorf("it ends before the %d values that its header promises", count)
	} else if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(values, func(x float64) bool { return !isFinite(x) }) {
		return nil, errors.New("it holds NaN or an infinity")
	}
	if header.Fortran {
		values = rowMajor(values, header.Shape)
	}
	return &Array{Shape: header.Shape, Values: values}, nil
}

// readHeader guards npyio, which trusts a header's length and panics on a malformed one.
func readHeader(input *bufio.Reader) (reader *npy.Reader, err error) {
	defer func() {
		if recover() != nil {
			reader, err = nil, errNotNumPy
		}
	}()
	start, err := input.Peek(12)
	if err != nil || start[6] > 1 && binary.LittleEndian.Uint32(start[8:]) > math.MaxUint16 {
		return nil, errNotNumPy
	}
	if reader, err = npy.NewReader(input); err != nil || len(reader.Header.Descr.Shape) > MaxNesting {
		return nil, errNotNumPy
	}
	return reader, nil
}

var elementReaders = map[string]func(*npy.Reader) ([]float64, error){
	"i1": readNumbers[int8], "i2": readNumbers[int16], "i4": readNumbers[int32], "i8": readNumbers[int64],
	"u1": readNumbers[uint8], "u2": readNumbers[uint16], "u4": readNumbers[uint32], "u8": readNumbers[uint64],
	"f4": readNumbers[float32],
	"f8": func(r *npy.Reader) (values []float64, err error) {
		err = r.Read(&values)
		return values, err
	},
	"f2": func(r *npy.Reader) ([]float64, error) {
		return readElements(r, func(x float16.Num) float64 { return float64(x.Float32()) })
	},
	"b1": func(r *npy.Reader) ([]float64, error) {
		return readElements(r, func(x bool) float64 {
			if x {
				return 1
			}
			return 0
		})
	},
}

func readNumbers[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32](r *npy.Reader) ([]float64, error) {
	return readElements(r, func(x T) float64 { return float64(x) })
}

func readElements[T any](r *npy.Reader, convert func(T) float64) ([]float64, error) {
	var elements []T
	if err := r.Read(&elements); err != nil {
		return nil, err
	}
	values := make([]float64, len(elements))
	for i, element := range elements {
		values[i] = convert(element)
	}
	return values, nil
}

// rowMajor reorders values whose first index varies fastest.
func rowMajor(values []float64, shape []int) []float64 {
	ordered := make([]float64, len(values))
	for from, x := range values {
		to := 0
		for _, n := range shape {
			to, from = to*n+from%n, from/n
		}
		ordered[to] = x
	}
	return ordered
}

// encodeArray returns an npy file, version 1.0. npyio cannot write a flat slice with a shape.
func encodeArray(array Array) []byte {
	var shape strings.Builder
	for _, n := range array.Shape {
		fmt.Fprintf(&shape, "%d,", n)
	}
	header := fmt.Sprintf("{'descr': '<f8', 'fortran_order': False, 'shape': (%s), }", shape.String())
	const prefix, alignment = 10, 64
	header += strings.Repeat(" ", alignment-1-(prefix+len(header))%alignment) + "\n"
	file := make([]byte, 0, prefix+len(header)+8*len(array.Values))
	file = append(append(file, npy.Magic[:]...), 1, 0)
	file = append(binary.LittleEndian.AppendUint16(file, uint16(len(header))), header...)
	for _, x := range array.Values {
		file = binary.LittleEndian.AppendUint64(file, math.Float64bits(x))
	}
	return file
}
