package kalman

import (
	"math"
	"slices"

	"github.com/hmmrun/hmmrun/internal/kernel"
)

// moments gathers the statistics. They are one square matrix for each law of the chain: the first
// state's, the move's, and then each node's. Its lower triangle is Σ weight·E[v·vᵀ], where v is 1,
// the law's noise, the state less System.Mean (but not for the first law), and the law's regressors
// less their centres.
//
// All sums are outer products of columns, which wait in a buffer until there are enough for a kernel.
type moments struct {
	statistics []float64
	laws       [][]int // the buffer's rows that make up each law's v
	active     []bool  // the laws that the waiting columns add to
	chosen     []bool

	buffer, sums kernel.Matrix // the rows are 1, the state, the sensors' noise, the move's, and the regressors
	waiting      int
}

// start returns the statistics, at zero.
func (m *moments) start(s *System) []float64 {
	d, p := s.size()
	m.laws = resize(m.laws, 2+len(s.Nodes))
	size := 0
	law := func(i int, parts ...[2]int) {
		m.laws[i] = append(m.laws[i][:0], 0)
		for _, part := range parts {
			for row := range part[1] {
				m.laws[i] = append(m.laws[i], part[0]+row)
			}
		}
		size += len(m.laws[i]) * len(m.laws[i])
	}
	state, sensor, regressor := [2]int{1, d}, 1+d, 1+2*d+p
	law(0, state)
	law(1, [2]int{1 + d + p, d}, state)
	for i, node := range s.Nodes {
		law(2+i, [2]int{sensor, len(node.Sensors)}, state, [2]int{regressor, len(node.Regressors)})
		sensor, regressor = sensor+len(node.Sensors), regressor+len(node.Regressors)
	}
	m.buffer.Resize(regressor, 2*tile+2*d+p)
	m.sums.Resize(regressor, regressor)
	m.statistics, m.active, m.waiting = make([]float64, size), m.active[:0], 0
	return m.statistics
}

// choose says which laws the coming columns add to.
func (m *moments) choose(s *System, first, moves bool, present []bool) {
	m.chosen = append(m.chosen[:0], first, moves)
	for _, node := range s.Nodes {
		m.chosen = append(m.chosen, slices.Contains(present[:len(node.Sensors)], true))
		present = present[len(node.Sensors):]
	}
	if !slices.Equal(m.chosen, m.active) {
		m.flush()
		m.active = append(m.active[:0], m.chosen...)
	}
}

// reserve returns room for some more columns.
func (m *moments) reserve(columns int) kernel.Matrix {
	if m.waiting+columns > m.buffer.Cols {
		m.flush()
	}
	m.waiting += columns
	return m.buffer.ColRange(m.waiting-columns, m.waiting)
}

func (m *moments) flush() {
	if m.waiting == 0 {
		return
	}
	columns := m.buffer.ColRange(0, m.waiting)
	m.sums.Fill(0)
	kernel.AddOuterLower(m.sums, columns, columns)
	statistics := m.statistics
	for law, rows := range m.laws {
		for i := 0; m.active[law] && i < len(rows); i++ {
			for j, other := range rows[:i+1] {
				statistics[i*len(rows)+j] += m.sums.At(max(rows[i], other), min(rows[i], other))
			}
		}
		statistics = statistics[len(rows)*len(rows):]
	}
	m.waiting = 0
}

// addNoise adds the covariance of the deviations, given its root.
func (m *moments) addNoise(root kernel.Matrix, weight float64) {
	columns, scale := m.reserve(root.Cols), math.Sqrt(weight)
	for i := range columns.Rows {
		row := columns.Row(i)
		if i == 0 || i > root.Rows {
			clear(row)
			continue
		}
		for j, value := range root.Row(i - 1) {
			row[j] = scale * value
		}
	}
}

// addMeans adds the means of a segment's deviations. A missing regressor spoils only the sums of
// its own node, which is then not active.
func (w *worker) addMeans(s segment, deviations kernel.Matrix) {
	columns, from := w.reserve(deviations.Cols), s.from*w.lanes
	fill(columns.Row(0), 1)
	for i := range deviations.Rows {
		row := columns.Row(1 + i)
		if copy(row, deviations.Row(i)); i < len(w.Mean) {
			center := w.Mean[i]
			for j, mean := range w.means.Row(i)[from:][:len(row)] {
				row[j] += mean - center
			}
		}
	}
	for i := range w.regressors.Rows {
		copy(columns.Row(1+deviations.Rows+i), w.regressors.Row(i)[from:])
	}
	if w.Weights != nil {
		w.work.Resize(1, columns.Cols)
		scales := w.work.Row(0)
		for j := range scales {
			scales[j] = math.Sqrt(w.weights[j%w.lanes])
		}
		kernel.ScaleColumns(columns, columns, scales)
	}
}
