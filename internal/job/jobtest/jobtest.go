// Package jobtest makes specs and data in memory, for tests.
package jobtest

import (
	"bytes"
	"testing"

	"github.com/hmmrun/hmmrun/internal/job"
	"github.com/hmmrun/hmmrun/internal/table"
	"github.com/hmmrun/hmmrun/plugins"
	"github.com/hmmrun/hmmrun/specs"
)

// New compiles a spec that has no data block, and reads columns named x, y and z for it.
// sequences names each row's sequence, or is nil. NaN is a missing cell.
func New(t testing.TB, models string, sequences []float64, columns ...[]float64) (*job.Spec, *job.Data) {
	t.Helper()
	csv := []byte("id,x,y,z"[:2+2*len(columns)] + "\n")
	for row := range columns[0] {
		if sequences != nil {
			csv = table.AppendNumber(csv, sequences[row])
		} else {
			csv = append(csv, '1')
		}
		for _, column := range columns {
			csv = table.AppendNumber(append(csv, ','), column[row])
		}
		csv = append(csv, '\n')
	}
	source, err := specs.Parse([]byte(models), "test.hcl", nil)
	if err != nil {
		t.Fatal(err)
	}
	source.Data = &specs.Data{Paths: []string{"-"}, Sequence: "id"}
	spec, err := job.Compile(source, job.Environment{Families: plugins.NewRegistry(plugins.Options{}), Threads: 1, Stdin: bytes.NewReader(csv)})
	if err != nil {
		t.Fatal(err)
	}
	data, err := spec.Read(t.Context(), spec.Models)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { data.Close() })
	return spec, data
}
