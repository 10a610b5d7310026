package predict

import (
	"fmt"
	"io"
	"math"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/internal/job"
)

const (
	lagged = `observed "x" { given = [latent.z]; lags = 2;
		emission "gaussian" { covariance = "diag"; means = [0, 2]; variances = [1, 0.5]; coefficients = [[[0.5, 0.1]], [[-0.3, 0.2]]] } };`
	level = `latent "linear" "z" { dimension = 1; transition = [[1]]; noise = [[0.5]]; initial_mean = [3]; initial_covariance = [[4]] };`
	gauge = `observed "x" { given = [latent.z]; emission "linear" { loadings = [[1]]; noise = [[2]] } };`
	echo  = `observed "x" { given = [latent.z]; lags = 1; emission "linear" { loadings = [[1]]; noise = [[2]]; coefficients = [[0.5]] } };`
)

// follow returns the first column that Follow gives.
func follow(m *job.Model, input io.Reader) (values []float64, err error) {
	m.Spec.Stdin = input
	err = Follow(background, m, func(a *Answers) error {
		values = append(values, a.Columns[0].Values[:len(a.Times)]...)
		return nil
	})
	return values, err
}

func TestFollowMatchesFilter(t *testing.T) {
	for _, c := range []struct{ step, body string }{
		{"step = 1", chain("z", moves) + lagged}, {"step = 1", level + echo}, {"step = 1", kinds["durations"]},
		{"", kinds["automaton"]}, {"", kinds["terminal inputs"]}, {"", kinds["mixture inputs"]},
	} {
		m, csv := model(`sequence = "id"; time = "t";`+c.step, c.body), "id,t,x,u,key\n"
		for i := range 400 { // three interleaved sequences, with absent times
			if i%17 != 9 {
				csv += fmt.Sprintf("s%d,%d,%.3f,%.2f,%c\n", i%3, i/3, 2*math.Sin(float64(i*i)), math.Cos(float64(i)), 'p'+i%2)
			}
		}
		data := read(m, csv)
		want, rows := must(Filter(background, m, data))[0].Values, data.Map(m.Graph.Conditioned)
		for _, input := range []io.Reader{strings.NewReader(csv), iotest.OneByteReader(strings.NewReader(csv))} {
			got := must(follow(m, input))
			for i, row := range data.InputOrder() {
				if row = rows.Row(row); row >= 0 {
					near(t, "a scored row", got[i], want[row], 1e-12)
				} else {
					near(t, "a given row", got[i], math.NaN(), 0)
				}
			}
		}
	}
}

func TestFollowAnswersBeforeTheNextRowArrives(t *testing.T) {
	m := model("", kinds["chain"])
	reader, writer := io.Pipe()
	m.Spec.Stdin = reader
	answered := make(chan int)
	go func() {
		defer close(answered)
		must(0, Follow(background, m, func(a *Answers) error { answered <- len(a.Times); return nil }))
	}()
	for _, text := range []string{"x\n1\n", "2\n", "0.5\n"} {
		if must(io.WriteString(writer, text)); <-answered != 1 {
			t.Errorf("%q did not get one answer", text)
		}
	}
	writer.Close()
	<-answered
}

func TestFollowAnswersTheRowsBeforeABadOne(t *testing.T) {
	counts := chain("z", moves+slopes) + `observed "x" { given = [latent.z]; emission "poisson" { rates = [0, 0] } }`
	for bad, want := range map[string]string{
		"2.5,1": `line 5, column "x": the value 2.5`, "3,1": "line 5: the model gives this row no chance",
		"0,": `line 5, column "u": the cell is missing`, "0,high": `line 5, column "u": "high" is not a number`,
	} {
		got, err := follow(model("", counts), strings.NewReader("x,u\n0,\n0,1\n0,1\n"+bad+"\n0,1\n"))
		if fails(t, err, want); len(got) != 3 {
			t.Errorf("%d rows were answered before %s", len(got), bad)
		}
	}
}

func TestFilterKeepsAStateThatUnderflows(t *testing.T) {
	m := model("", chain("z", "transition = [[1, 0], [0, 1]]")+
		`observed "x" { given = [latent.z]; emission "gaussian" { covariance = "diag"; means = [0, 100]; variances = [1, 1] } }`)
	got := must(Filter(background, m, read(m, "x\n0\n0\n0\n100\n100\n100\n")))[0].Values
	near(t, "the chance with one row to go", got[4], 1, 0)
	near(t, "the chance once the evidence has cancelled", got[5], 0.6, 1e-10)
}

// The stays here are far longer than their family expects, so the trellis must grow more than once.
func TestLongStays(t *testing.T) {
	m := model("", chain("z", "transition = [[0, 1], [1, 0]];"+stays)+`observed "x" { given = [latent.z];
		emission "gaussian" { covariance = "diag"; means = [0, 20]; variances = [1, 1] } }`)
	data := read(m, "x\n"+strings.Repeat("0\n", 90)+"10\n10\n20\n")
	bound, got := must(m.Bind(data)), must(Filter(background, m, data))[0].Values
	for _, rows := range []int{91, 92} {
		prefix := bound
		prefix.Data = bound.Data.Select([]graph.Span{{To: rows}}, 1)
		want := must(prefix.Decode(background, true)).Marginals[0].At(0, rows-1)
		near(t, "the chance after a long stay", got[rows-1], want, 1e-10)
	}
	best := must(bound.BestPaths(background, bound.Data, 2))[0].LogProbabilities[0]
	near(t, "the best path's score", best, must(bound.Decode(background, false)).LogProbability, 1e-9)
}

func TestLinearFilter(t *testing.T) {
	m := model("", level+gauge)
	columns := must(Filter(background, m, read(m, "x\n6\n")))
	near(t, "the mean", columns[0].Values[0], 3+3*4.0/6, 1e-12)
	near(t, "the deviation", columns[1].Values[0], math.Sqrt(4*2.0/6), 1e-12)
}
