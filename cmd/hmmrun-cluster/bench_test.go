package main

import (
	"fmt"
	"testing"
	"time"
)

// BenchmarkIteration reports what a cluster adds to each iteration over eight files and to a fit's
// start, and what a row costs locally. It times a short fit and a long one, on both sides.
func BenchmarkIteration(b *testing.B) {
	const few, many, files = 10, 210, 8
	for _, workers := range []int{2, 8} {
		b.Run(fmt.Sprint("workers=", workers), func(b *testing.B) {
			s := newSite(b, workers)
			s.writeWinds(files, shardRows, "gaussian", "[2]")
			var start, each, local float64 // seconds, summed over the rounds
			for b.Loop() {
				clusterShort, localShort := timeSteps(s.cluster, few), timeSteps(s.local, few)
				here := (timeSteps(s.local, many) - localShort) / (many - few)
				added := (timeSteps(s.cluster, many)-clusterShort)/(many-few) - here
				start, each, local = start+clusterShort-localShort-few*added, each+added, local+here
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(1e3*each/float64(b.N), "ms/iteration")
			b.ReportMetric(1e3*start/float64(b.N), "ms/start")
			b.ReportMetric(1e9*local/float64(b.N*files*shardRows), "local-ns/row")
		})
	}
}

func timeSteps(run func(...string) *process, iterations int) (seconds float64) {
	start := time.Now()
	run(plainSteps(iterations)...).fits()
	return time.Since(start).Seconds()
}
