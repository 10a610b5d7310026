package emissions

import (
	"math"
	"math/rand/v2"
)

func (e *gmmEmission) Start(params []float64, held []bool, rows Block, weights Matrix, seed uint64) error {
	cells, random := e.normals.cells, rand.New(rand.NewPCG(seed, 0))
	e.maximizeWeights(params, held, make([]float64, cells), 1)
	e.normals.guess(params[cells:], held[cells:], random)
	size := e.components * e.normals.dim
	chances, distances := make([]float64, rows.Cols), make([]float64, rows.Cols)
	for state := range e.states {
		at := cells + state*size
		copy(chances, weights.Row(state))
		for m := range e.components {
			mean, held := params[at+m*e.normals.dim:][:e.normals.dim], held[at+m*e.normals.dim:]
			row, ok := gmmChoose(chances, random)
			if !ok {
				break // every row of the state is at a mean already
			}
			for column := range mean {
				if x := rows.At(column, row); !held[column] && !math.IsNaN(x) {
					mean[column] = x
				}
			}
			e.measure(distances, mean, rows)
			// As in k-means++, a row's chance follows its squared distance from the nearest mean.
			for j, weight := range weights.Row(state) {
				chances[j] = min(chances[j], weight*distances[j])
			}
		}
	}
	return gaussianSettle(e, params, held, rows, weights)
}

// measure sets each row's squared distance from mean, where 1 is three scales in every column.
// A row's chance never exceeds its weight, so an outlier is not drawn every time.
func (e *gmmEmission) measure(distances, mean []float64, rows Block) {
	clear(distances)
	for column, center := range mean {
		scale := 1 / (9 * float64(len(mean)) * gaussianSpread(e.normals.columns[column]))
		for j, x := range rows.Row(column) {
			if !math.IsNaN(x) {
				distances[j] = min(distances[j]+scale*(x-center)*(x-center), 1)
			}
		}
	}
}
