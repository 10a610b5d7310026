package table

import (
	"errors"
	"fmt"
	"slices"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
)

// options is a Request that has been checked.
type options struct {
	Request
	files      []string
	encoding   encoding.Encoding // nil for UTF-8
	decimal    reading
	timeLayout string
	step       step
	missing    *missingCells
	// eitherAsText is for a reader that cannot start again when a column proves not to be numbers.
	eitherAsText bool
}

func newOptions(r Request) (o *options, err error) {
	o = &options{Request: r, missing: newMissingCells(r.Missing)}
	o.Columns = slices.Clone(r.Columns) // a kind of Either is settled in place
	switch r.Decimal {
	case "":
	case ".":
		o.decimal = decimalPoint
	case ",":
		o.decimal = decimalComma
	default:
		return nil, fmt.Errorf(`decimal is %s, but must be "." or ","`, show(r.Decimal))
	}
	if r.Encoding != "" {
		if o.encoding, err = htmlindex.Get(r.Encoding); err != nil {
			return nil, fmt.Errorf(`encoding %s is not known; some that are: "utf-8", "windows-1252", "latin1", "utf-16le", "shift_jis", "gbk"`, show(r.Encoding))
		}
		if name, _ := htmlindex.Name(o.encoding); name == "utf-8" {
			o.encoding = nil // its decoder would hide bad bytes
		}
	}
	if r.Time == "" && r.Step != "" {
		return nil, errors.New("step needs a time column; set time in the data block")
	}
	if o.timeLayout, err = goLayout(r.TimeFormat); err != nil {
		return nil, err
	}
	if o.step, err = parseStep(r.Step); err != nil {
		return nil, err
	}
	o.files, err = Expand(r.Paths)
	return o, err
}

// required lists the columns that every file must have.
func (o *options) required() []string {
	names := []string{o.Sequence, o.Time}
	for _, want := range o.Columns {
		if !want.Optional {
			names = append(names, want.Name)
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// conventions returns what is known of a file before it is read.
func (o *options) conventions(f *file) conventions {
	cs := make(conventions, len(o.Columns)+2)
	if !f.typed { // or else decimal is only for the numbers that were stored as text
		for i := range len(cs) - 1 {
			cs[i].settled = o.decimal
		}
	}
	return cs
}
