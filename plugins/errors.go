package plugins

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/hmmrun/hmmrun/emissions"
	"github.com/hmmrun/hmmrun/plugins/protocol"
)

// Fault is a plugin's failure to keep to the protocol, as opposed to an error that it reports.
type Fault struct {
	Plugin    string // the program's path
	Problem   string // completes "plugin PATH …"
	LastWords []string
}

func (f *Fault) Error() string {
	message := "plugin " + f.Plugin + " " + f.Problem
	if len(f.LastWords) > 0 {
		message += "\nIts last words:\n  " + strings.Join(f.LastWords, "\n  ")
	}
	return message
}

// ErrClosed is returned by a call that was made, or was still running, after Registry.Close.
var ErrClosed = errors.New("the plugins have been stopped")

var errNeedParameters = errors.New("the parameters are needed again")

func encodeError(err error) *protocol.Error {
	valid := func(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }
	if attribute, ok := errors.AsType[*emissions.AttributeError](err); ok {
		return &protocol.Error{Kind: protocol.Error_KIND_ATTRIBUTE, Attribute: valid(attribute.Attribute), Reason: valid(attribute.Reason)}
	}
	if cell, ok := errors.AsType[*emissions.CellError](err); ok {
		return &protocol.Error{Kind: protocol.Error_KIND_CELL, Row: uint64(cell.Row), Column: uint64(cell.Column), Reason: valid(cell.Reason)}
	}
	encoded := &protocol.Error{Reason: valid(err.Error())}
	switch {
	case errors.Is(err, emissions.ErrUnsupported):
		encoded.Kind = protocol.Error_KIND_UNSUPPORTED
	case errors.Is(err, errNeedParameters):
		encoded.Kind = protocol.Error_KIND_NEED_PARAMETERS
	}
	return encoded
}

func (p *process) decodeError(call *protocol.Call, encoded *protocol.Error) error {
	switch encoded.Kind {
	case protocol.Error_KIND_ATTRIBUTE:
		return &emissions.AttributeError{Attribute: encoded.Attribute, Reason: encoded.Reason}
	case protocol.Error_KIND_CELL:
		if encoded.Row >= call.Rows.GetColumns() || encoded.Column >= call.Rows.GetRows() {
			return p.fault("refused a cell that it was not given (row %d, column %d)", encoded.Row, encoded.Column)
		}
		return &emissions.CellError{Row: int(encoded.Row), Column: int(encoded.Column), Reason: encoded.Reason}
	case protocol.Error_KIND_UNSUPPORTED:
		return unsupportedError(cmp.Or(encoded.Reason, emissions.ErrUnsupported.Error()))
	case protocol.Error_KIND_NEED_PARAMETERS:
		if call.Density == 0 || call.Parameters != nil {
			return p.fault("asked for parameters that it was given or that do not exist")
		}
		return errNeedParameters
	}
	return fmt.Errorf("plugin %s: %s", p.name, encoded.Reason)
}

// unsupportedError is ErrUnsupported in the family's own words.
type unsupportedError string

func (e unsupportedError) Error() string { return string(e) }
func (unsupportedError) Unwrap() error   { return emissions.ErrUnsupported }
