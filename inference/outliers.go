package inference

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/internal/words"
)

// Outliers returns the few values that lie ten times as far from the median as all the others do,
// the farthest last. More than a few are a state of their own.
func Outliers(values []float64) []float64 {
	const few, gap = 10, 10
	center, _ := centerAndSpread(everyNth(values, 2048))
	distance := func(value float64) float64 { return math.Abs(value - center) }
	var farthest []float64
	for _, value := range values {
		if distance(value) > 0 && (len(farthest) <= 2*few || distance(value) > distance(farthest[0])) {
			farthest = append(farthest, value)
			slices.SortFunc(farthest, func(a, b float64) int { return cmp.Compare(distance(a), distance(b)) })
			farthest = farthest[max(len(farthest)-2*few-1, 0):]
		}
	}
	for i := max(len(farthest)-few, few); i < len(farthest); i++ {
		if distance(farthest[i]) > gap*distance(farthest[i-1]) {
			return farthest[i:]
		}
	}
	return nil
}

// notesOnOutliers names the outliers of the continuous columns, if the rows are at hand.
func notesOnOutliers(g *graph.Graph, data *graph.Data) (notes []string) {
	const most = 3
	for _, f := range g.Factors {
		if data == nil || g.FreeParameters() == 0 || !isContinuous(g, f) {
			continue
		}
		for _, column := range f.Columns[:f.Observed] {
			if far := Outliers(data.Columns[column]); far != nil && len(notes) < most {
				notes = append(notes, fmt.Sprintf("%q has %s far from all the others, reaching %.6g, which can take a state or stretch one. "+
					"If that is a mistake or marks a gap, list it in missing.", g.Columns[column].Title(), words.Count(len(far), "value"), far[len(far)-1]))
			}
		}
	}
	return notes
}
