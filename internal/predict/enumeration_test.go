package predict

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/internal/job"
)

var background = context.Background()

func eachKind(t *testing.T, check func(t *testing.T, m *job.Model, data *job.Data, rows *graph.Data)) {
	for name, body := range kinds {
		t.Run(name, func(t *testing.T) {
			m := model("", body)
			data := read(m, fiveRow)
			check(t, m, data, must(data.Bind(m.Graph)))
		})
	}
}

func TestFilterMatchesEnumeration(t *testing.T) {
	eachKind(t, func(t *testing.T, m *job.Model, data *job.Data, rows *graph.Data) {
		columns := must(Filter(background, m, data))
		for row := range rows.Rows() {
			want, _ := lastChances(m, rows, row+1, row+1)
			for i, column := range columns {
				near(t, fmt.Sprint(column.Name, " at ", row), column.Values[row], want[i], 1e-12)
			}
		}
	})
}

func TestForecastMatchesEnumeration(t *testing.T) {
	lines := strings.SplitAfter(fiveRow, "\n")
	eachKind(t, func(t *testing.T, m *job.Model, _ *job.Data, rows *graph.Data) {
		for _, known := range []int{0, 2} {
			var past *job.Data
			before := 1.0
			if known > 0 {
				past = read(m, strings.Join(lines[:1+known], ""))
				_, before = lastChances(m, rows, known, known)
			}
			p := must(Forecast(background, m, past, ForecastOptions{Steps: 3, Inputs: inputs(m, lines[0]+strings.Join(lines[1+known:], ""))}))
			for step := range 3 {
				want, total := lastChances(m, rows, known+step+1, known)
				for i, name := range StateNames(m.Graph) {
					near(t, name, p.Column(name)[step], want[i], 1e-12)
				}
				if m.Graph.Ends() {
					near(t, "ended", p.Column("ended")[step], 1-total/before, 1e-12)
				}
			}
		}
	})
}

func TestBestPathsMatchEnumeration(t *testing.T) {
	eachKind(t, func(t *testing.T, m *job.Model, _ *job.Data, rows *graph.Data) {
		best := map[string]float64{}
		enumerate(m, rows, 5, 5, true, func(path [][]int, chance float64) {
			if key := fmt.Sprint(path); chance > best[key] {
				best[key] = chance
			}
		})
		chances := slices.Sorted(maps.Values(best))
		slices.Reverse(chances)
		for _, n := range []int{1, 3, 2000} {
			ranked, seen := must(must(m.Ready()).BestPaths(background, rows, n)), map[string]bool{}
			if len(ranked) != min(n, len(best)) {
				t.Fatalf("got %d of %d paths, when %d were asked for", len(ranked), len(best), n)
			}
			for rank, paths := range ranked {
				path := make([][]uint16, 5)
				for row := range path {
					for _, states := range paths.Path {
						path[row] = append(path[row], states[row])
					}
				}
				key := fmt.Sprint(path)
				near(t, "the score of its rank", paths.LogProbabilities[0], math.Log(chances[rank]), 1e-10)
				near(t, "the score of "+key, paths.LogProbabilities[0], math.Log(best[key]), 1e-10)
				seen[key] = true
			}
			if len(seen) != len(ranked) {
				t.Errorf("only %d of %d paths differ", len(seen), len(ranked))
			}
		}
	})
}

func TestSampledPathsHaveTheirChances(t *testing.T) {
	const sequences, length = 20000, 3
	eachKind(t, func(t *testing.T, m *job.Model, _ *job.Data, rows *graph.Data) {
		want, got := map[string]float64{}, map[string]float64{}
		for n := 1; n <= length; n++ {
			if n == length || m.Graph.Ends() {
				enumerate(m, rows, n, 0, n < length, func(path [][]int, chance float64) { want[fmt.Sprint(path)] += chance })
			}
		}
		sample := must(Sample(background, m, SampleOptions{Length: length, Sequences: sequences, Inputs: inputs(m, fiveRow), Seed: 5}))
		for i := range sequences {
			var path [][]float64
			for row := sample.Starts[i]; row < sample.Starts[i+1]; row++ {
				var states []float64
				for latent := range m.Graph.Latents {
					states = append(states, sample.Columns[latent].Values[row])
				}
				path = append(path, states)
			}
			got[fmt.Sprint(path)] += 1.0 / sequences
		}
		for path := range got {
			want[path] += 0
		}
		for path, chance := range want {
			near(t, path, got[path], chance, 4.5*math.Sqrt(chance/sequences))
		}
	})
}
