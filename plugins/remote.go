package plugins

import (
	"encoding/json"
	"errors"
	"slices"
	"sync"

	"github.com/hmmrun/hmmrun/emissions"
	"github.com/hmmrun/hmmrun/plugins/protocol"
)

// shortVector is the most parameters that travel with every call.
const shortVector = 1024

// remoteFamily, remoteEmission and remoteDensity stand in the host for a plugin's values.
type remoteFamily struct {
	process     *process
	description emissions.Description
}

func (f *remoteFamily) Describe() emissions.Description { return f.description }

func (f *remoteFamily) Configure(setup emissions.Setup) (emissions.Emission, error) {
	document, err := json.Marshal(setup)
	if err != nil {
		return nil, err
	}
	e := &remoteEmission{remoteFamily: f, setup: document, states: setup.States}
	reply, err := e.newCall(protocol.Method_METHOD_CONFIGURE).send()
	if err != nil {
		return nil, err
	}
	if err = json.Unmarshal(reply.Document, &e.layout); err == nil {
		err = validateLayout(e.layout, f.description, setup.States)
	}
	if err != nil {
		return nil, f.process.fault("lays out its parameters wrongly: %v", err)
	}
	e.layout.Remote = true
	return e, nil
}

type remoteEmission struct {
	*remoteFamily
	setup  []byte
	states int
	layout emissions.Layout
}

func (e *remoteEmission) newCall(method protocol.Method) *call {
	c := e.process.newCall(method)
	c.Family, c.Setup = e.description.Name, e.setup
	return c
}

func (e *remoteEmission) Layout() emissions.Layout { return e.layout }

// Allocate returns n values of unspecified contents, aligned to 64 bytes, that every plugin of
// the Registry reads and writes in place. They are valid until release is called, even after Close.
func (e *remoteEmission) Allocate(n int) (data []float64, release func()) {
	block, err := e.process.arena.Take(n)
	if err != nil {
		return make([]float64, n), func() {} // the first call that needs a copy reports the error
	}
	return block.Data[:n:n], sync.OnceFunc(func() { e.process.arena.Return(block) })
}

func (e *remoteEmission) Check(rows emissions.Block) error {
	c := e.newCall(protocol.Method_METHOD_CHECK)
	c.setRows(rows, read)
	_, err := c.send()
	return err
}

func (e *remoteEmission) Start(params []float64, held []bool, rows emissions.Block, weights emissions.Matrix, seed uint64) error {
	c := e.newCall(protocol.Method_METHOD_START)
	c.setRows(rows, read)
	c.setHeld(held)
	c.Result, c.Weights, c.Seed = c.vector(params, read|written), c.matrix(weights, read), seed
	if _, err := c.send(); err != nil {
		return err
	}
	return e.vetParameters(params, "its starting values")
}

// At asks the plugin at once, since callers rely on its error to refuse parameters. The reply
// carries Collapsed too, which saves that call.
func (e *remoteEmission) At(params []float64) (emissions.Density, error) {
	d := &remoteDensity{remoteEmission: e, id: e.process.densities.Add(1), params: params}
	reply, err := d.newCall(protocol.Method_METHOD_AT, true).send()
	if err != nil {
		return nil, err
	}
	if d.collapsed = reply.Collapsed; len(d.collapsed) != e.states {
		return nil, e.process.fault("returned the wrong length: %d collapse flags for %d states", len(d.collapsed), e.states)
	}
	return d, nil
}

type remoteDensity struct {
	*remoteEmission
	id        uint64
	params    []float64
	collapsed []bool
}

func (d *remoteDensity) newCall(method protocol.Method, withParameters bool) *call {
	c := d.remoteEmission.newCall(method)
	if c.Density = d.id; withParameters {
		c.Parameters = c.vector(d.params, read)
	}
	return c
}

// do makes the call that fill describes, and again with the parameters if the plugin has forgotten them.
func (d *remoteDensity) do(method protocol.Method, fill func(*call)) error {
	for withParameters := len(d.params) <= shortVector; ; withParameters = true {
		c := d.newCall(method, withParameters)
		fill(c)
		if _, err := c.send(); !errors.Is(err, errNeedParameters) {
			return err
		}
	}
}

func (d *remoteDensity) LogLikelihood(dst emissions.Matrix, rows emissions.Block) error {
	markEnds(dst)
	err := d.do(protocol.Method_METHOD_LOG_LIKELIHOOD, func(c *call) {
		c.setRows(rows, read)
		c.Result = c.matrix(dst, written)
	})
	if err != nil {
		return err
	}
	return d.vetLogLikelihoods(dst, rows)
}

func (d *remoteDensity) Accumulate(stats []float64, rows emissions.Block, weights emissions.Matrix) error {
	err := d.do(protocol.Method_METHOD_ACCUMULATE, func(c *call) {
		c.setRows(rows, read)
		c.Statistics, c.Weights = c.vector(stats, read|written), c.matrix(weights, read)
	})
	if err != nil {
		return err
	}
	return d.vetStatistics(stats)
}

func (d *remoteDensity) Maximize(next []float64, held []bool, stats []float64) error {
	err := d.do(protocol.Method_METHOD_MAXIMIZE, func(c *call) {
		c.setHeld(held)
		c.Result, c.Statistics = c.vector(next, read|written), c.vector(stats, read)
	})
	if err != nil {
		return err
	}
	return d.vetParameters(next, "its M-step")
}

func (d *remoteDensity) Collapsed() ([]bool, error) { return slices.Clone(d.collapsed), nil }

func (d *remoteDensity) Sample(rows emissions.Block, states []int, seed uint64) error {
	indices := make([]float64, len(states))
	for i, state := range states {
		indices[i] = float64(state)
	}
	return d.do(protocol.Method_METHOD_SAMPLE, func(c *call) {
		c.setRows(rows, read|written)
		c.States, c.Seed = c.vector(indices, read), seed
	})
}

func (d *remoteDensity) Moments(means, variances emissions.Matrix, rows emissions.Block) error {
	return d.summarise(protocol.Method_METHOD_MOMENTS, means, variances, rows)
}

func (d *remoteDensity) CDF(dst emissions.Matrix, rows emissions.Block) error {
	return d.summarise(protocol.Method_METHOD_CDF, dst, emissions.Matrix{}, rows)
}

func (d *remoteDensity) summarise(method protocol.Method, result, variances emissions.Matrix, rows emissions.Block) error {
	markEnds(result)
	markEnds(variances)
	err := d.do(method, func(c *call) {
		c.setRows(rows, read)
		c.Result, c.Variances = c.matrix(result, written), c.matrix(variances, written)
	})
	if err != nil {
		return err
	}
	return d.vetEnds(result, variances)
}
