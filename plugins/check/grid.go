package check

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hmmrun/hmmrun/emissions"
	"github.com/hmmrun/hmmrun/internal/kernel"
)

const (
	farthestReal  = 1e30
	nearestGap    = 1e-60 // to an end of the support
	farthestCount = 1e5
	evenPanels    = 8000
)

// node is a point of a quadrature rule over the support.
type node struct{ x, width float64 }

// grid returns, in order, every whole number of a discrete support, or two Gauss points in each
// panel of a continuous one.
func (t *trial) grid() ([]node, error) {
	if t.rows.Rows > 1 {
		return nil, skip("it is only tested for a family that takes one column")
	} else if t.nodes != nil {
		return t.nodes, nil
	}
	low, high, err := t.support()
	if err != nil {
		return nil, err
	}
	if t.layout.Discrete {
		for x := low; x <= high; x++ {
			t.nodes = append(t.nodes, node{x, 1})
		}
		return t.nodes, nil
	}
	edges := t.panelEdges(low, high)
	for i := range len(edges) - 1 {
		middle, half := (edges[i]+edges[i+1])/2, (edges[i+1]-edges[i])/2
		t.nodes = append(t.nodes, node{max(low, middle-half/math.Sqrt(3)), half}, node{min(high, middle+half/math.Sqrt(3)), half})
	}
	return t.nodes, nil
}

// panelEdges are even across the data, and geometric out into the tails and in towards the
// support's ends, where a density may be unbounded.
func (t *trial) panelEdges(low, high float64) []float64 {
	least, most := slices.Min(t.rows.Row(0)), slices.Max(t.rows.Row(0))
	span := most - least
	edges := append(floats.Span(make([]float64, evenPanels), least-span, most+span), low, high)
	for gap := nearestGap; gap < farthestReal; gap *= 1.1 {
		edges = append(edges, low+gap, high-gap, least-gap, most+gap)
	}
	edges = slices.DeleteFunc(edges, func(x float64) bool { return x < low || x > high })
	slices.Sort(edges)
	return slices.Compact(edges)
}

// support returns the interval of accepted values around the data, or one turn of a circle.
func (t *trial) support() (low, high float64, err error) {
	inside, far := t.rows.At(0, 0), farthestReal
	if t.layout.Discrete {
		far = farthestCount
	}
	if low, err = t.edge(inside, -far); err != nil {
		return 0, 0, err
	}
	if high, err = t.edge(inside, far); err != nil || t.layout.Discrete || high-low < farthestReal {
		return low, high, err
	}
	logs, err := t.logLikelihood(t.points[0], column(inside, inside+2*math.Pi, inside+4*math.Pi))
	if turns := logs.Row(0); slices.Max(turns)-slices.Min(turns) < 1e-9 {
		t.circular = true
		return -math.Pi, math.Pi, err
	}
	return low, high, err
}

// edge bisects for the last accepted value on the way out.
func (t *trial) edge(inside, outside float64) (float64, error) {
	for x := outside; math.Abs(outside-inside) > nearestGap; {
		if accepted, err := t.accepts(x); err != nil {
			return 0, err
		} else if accepted {
			inside = x
		} else {
			outside = x
		}
		if x = (inside + outside) / 2; t.layout.Discrete {
			x = math.Floor(x)
		}
		if x == inside || x == outside {
			break
		}
	}
	if !t.layout.Discrete && math.Abs(inside) < 2*nearestGap {
		// A density may be unbounded at zero, even where zero is accepted.
		return math.Copysign(2*nearestGap, t.rows.At(0, 0)), nil
	}
	return inside, nil
}

func column(values ...float64) emissions.Block {
	return emissions.Block{Matrix: kernel.Dense(values, 1, len(values))}
}

// curve is one state's distribution, as its density implies it.
type curve struct {
	x, mass, cumulative []float64
	total               float64
}

func (t *trial) curves(params []float64) ([]curve, error) {
	nodes, err := t.grid()
	if err != nil {
		return nil, err
	}
	x := make([]float64, len(nodes))
	for j, node := range nodes {
		x[j] = node.x
	}
	logs, err := t.logLikelihood(params, column(x...))
	if err != nil {
		return nil, err
	}
	curves := make([]curve, states)
	for k := range curves {
		mass := logs.Row(k)
		for j, node := range nodes {
			mass[j] = math.Exp(mass[j]) * node.width
		}
		curves[k] = curve{x, mass, floats.CumSum(make([]float64, len(x)), mass), floats.Sum(mass)}
	}
	return curves, nil
}

// below returns the chance of a value no greater than x.
func (c curve) below(x float64) float64 {
	n, found := slices.BinarySearch(c.x, x)
	if found {
		n++
	}
	if n == 0 {
		return 0
	}
	return c.cumulative[n-1] / c.total
}

func (c curve) quantile(chance float64) float64 {
	j, _ := slices.BinarySearch(c.cumulative, chance*c.total)
	return c.x[min(j, len(c.x)-1)]
}

// moments are those of the part within reach of zero.
func (c curve) moments(reach float64) (mean, variance float64) {
	var square float64
	for j, x := range c.x {
		if math.Abs(x) <= reach {
			mean += c.mass[j] / c.total * x
			square += c.mass[j] / c.total * x * x
		}
	}
	return mean, square - mean*mean
}
