package plugins

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/hmmrun/hmmrun/emissions"
	"github.com/hmmrun/hmmrun/plugins/internal/memory"
	"github.com/hmmrun/hmmrun/plugins/protocol"
)

// pieceValues is how many values of a large block a family works on at once, so that they stay in cache.
const pieceValues = 1 << 14

// server answers a host's calls. A panic in a family ends the process, and the host shows it.
type server struct {
	protocol.UnimplementedEmissionServer
	descriptions []emissions.Description
	families     map[string]emissions.Family
	memory       *memory.View
	connected    func()
	emissions    cache[[2]string, emissions.Emission] // by family and setup
	densities    cache[uint64, emissions.Density]
}

func newServer(families []emissions.Family, view *memory.View, connected func()) *server {
	s := &server{families: map[string]emissions.Family{}, memory: view, connected: connected}
	for _, family := range families {
		description := family.Describe()
		s.descriptions = append(s.descriptions, description)
		s.families[description.Name] = family
	}
	return s
}

func (s *server) Calls(stream protocol.Emission_CallsServer) error {
	s.connected()
	for {
		call, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		values, err := s.memory.Values(int(call.MemorySize))
		if err != nil {
			return err
		}
		reply := &protocol.Reply{}
		if err := s.answer(request{call, values}, reply); err != nil {
			reply.Error = encodeError(err)
		}
		if err := stream.Send(reply); err != nil {
			return err
		}
	}
}

func (s *server) answer(r request, reply *protocol.Reply) (err error) {
	switch {
	case r.Method == protocol.Method_METHOD_DESCRIBE:
		reply.Document, err = json.Marshal(s.descriptions)
		return err
	case r.Density != 0:
		density, err := s.density(r)
		if err != nil {
			return err
		}
		return r.onDensity(density, reply)
	}
	emission, err := s.emission(r)
	if err != nil {
		return err
	}
	return r.onEmission(emission, reply)
}

func (s *server) emission(r request) (emissions.Emission, error) {
	key := [2]string{r.Family, string(r.Setup)}
	if emission, found := s.emissions.get(key); found {
		return emission, nil
	}
	family := s.families[r.Family]
	if family == nil {
		return nil, fmt.Errorf("there is no family %q here", r.Family)
	}
	var setup emissions.Setup
	if err := json.Unmarshal(r.Setup, &setup); err != nil {
		return nil, err
	}
	emission, err := family.Configure(setup)
	if err == nil {
		s.emissions.put(key, emission, len(r.Setup))
	}
	return emission, err
}

func (s *server) density(r request) (emissions.Density, error) {
	if density, found := s.densities.get(r.Density); found {
		return density, nil
	}
	if r.Parameters == nil {
		return nil, errNeedParameters
	}
	emission, err := s.emission(r)
	if err != nil {
		return nil, err
	}
	// The density outlives the call, and the host reuses the memory.
	params := slices.Clone(r.vector(r.Parameters))
	density, err := emission.At(params)
	if err == nil {
		s.densities.put(r.Density, density, len(params))
	}
	return density, err
}

// request is a call and the memory that it points into.
type request struct {
	*protocol.Call
	values []float64
}

func (r request) onEmission(emission emissions.Emission, reply *protocol.Reply) (err error) {
	switch r.Method {
	case protocol.Method_METHOD_CONFIGURE:
		reply.Document, err = json.Marshal(emission.Layout())
		return err
	case protocol.Method_METHOD_CHECK:
		return emission.Check(r.block())
	case protocol.Method_METHOD_START:
		return emission.Start(r.vector(r.Result), r.held(), r.block(), r.matrix(r.Weights), r.Seed)
	}
	return emissions.ErrUnsupported
}

func (r request) onDensity(density emissions.Density, reply *protocol.Reply) (err error) {
	switch r.Method {
	case protocol.Method_METHOD_AT:
		reply.Collapsed, err = density.Collapsed()
		return err
	case protocol.Method_METHOD_LOG_LIKELIHOOD:
		return inPieces(r.block(), r.matrix(r.Result), func(rows emissions.Block, dst emissions.Matrix) error {
			return density.LogLikelihood(dst, rows)
		})
	case protocol.Method_METHOD_ACCUMULATE:
		stats := r.vector(r.Statistics)
		return inPieces(r.block(), r.matrix(r.Weights), func(rows emissions.Block, weights emissions.Matrix) error {
			return density.Accumulate(stats, rows, weights)
		})
	case protocol.Method_METHOD_MAXIMIZE:
		return density.Maximize(r.vector(r.Result), r.held(), r.vector(r.Statistics))
	case protocol.Method_METHOD_SAMPLE:
		states := make([]int, r.States.GetColumns())
		for i, state := range r.vector(r.States) {
			states[i] = int(state)
		}
		return density.Sample(r.block(), states, r.Seed)
	case protocol.Method_METHOD_MOMENTS:
		return density.Moments(r.matrix(r.Result), r.matrix(r.Variances), r.block())
	case protocol.Method_METHOD_CDF:
		return density.CDF(r.matrix(r.Result), r.block())
	}
	return emissions.ErrUnsupported
}

// inPieces visits matching runs of the rows and of a matrix with one column for each.
func inPieces(rows emissions.Block, byState emissions.Matrix, visit func(emissions.Block, emissions.Matrix) error) error {
	width := max(256, pieceValues/(rows.Rows+byState.Rows)&^63)
	for from := 0; from < rows.Cols; from += width {
		to := min(from+width, rows.Cols)
		piece := emissions.Block{Matrix: rows.ColRange(from, to), Gaps: rows.Gaps}
		if err := visit(piece, byState.ColRange(from, to)); err != nil {
			if cell, ok := errors.AsType[*emissions.CellError](err); ok {
				return &emissions.CellError{Row: from + cell.Row, Column: cell.Column, Reason: cell.Reason}
			}
			return err
		}
	}
	return nil
}

func (r request) matrix(m *protocol.Matrix) emissions.Matrix {
	view := emissions.Matrix{Rows: int(m.GetRows()), Cols: int(m.GetColumns()), Stride: int(m.GetStride())}
	if view.Rows > 0 {
		// The capacity ends with the matrix, so that a stray index panics here and spares the host.
		n := (view.Rows-1)*view.Stride + view.Cols
		view.Data = r.values[m.Offset:][:n:n]
	}
	return view
}

func (r request) vector(m *protocol.Matrix) []float64 { return r.matrix(m).Data }

func (r request) block() emissions.Block {
	return emissions.Block{Matrix: r.matrix(r.Rows), Gaps: r.Gaps}
}

func (r request) held() []bool {
	held := make([]bool, r.Result.GetColumns())
	for i, flag := range r.vector(r.Held) {
		held[i] = flag != 0
	}
	return held
}
