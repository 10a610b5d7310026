package hmmrun_test

import (
	"context"
	"fmt"
	"log"

	"github.com/hmmrun/hmmrun"
)

func ExampleModel_Fit() {
	ctx := context.Background()
	spec, err := hmmrun.Load("examples/geyser/hmm.hcl", hmmrun.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer spec.Close()
	data, err := spec.Read(ctx)
	if err != nil {
		log.Fatal(err)
	}
	fit, err := spec.Models()[0].Fit(ctx, data, hmmrun.FitOptions{})
	if err != nil {
		log.Fatal(err)
	}
	means, _ := fit.Parameter("waiting", "means")
	fmt.Printf("log-likelihood %.1f, mean waits %.0f\n", fit.LogLikelihood, means)
	// Output: log-likelihood -1092.4, mean waits [59 82]
}

func ExampleModel_Score() {
	spec, err := hmmrun.Load("examples/activities/spec.hcl", hmmrun.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer spec.Close()
	data, err := spec.NewData(hmmrun.Columns{Symbols: map[string][]string{"weather": {"rain"}}})
	if err != nil {
		log.Fatal(err)
	}
	score, err := spec.Models()[0].Score(context.Background(), data)
	fmt.Printf("%.4f %v\n", score, err) // the log of 0.4·0.05 + 0.4·0.1 + 0.2·0.65
	// Output: -1.6607 <nil>
}

func ExampleModel_Decode() {
	spec, err := hmmrun.Load("examples/weather/spec.hcl", hmmrun.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer spec.Close()
	data, err := spec.NewData(hmmrun.Columns{
		Numbers: map[string][]float64{"temperature": {23, 21, 13}},
		Symbols: map[string][]string{"rain": {"dry", "", "wet"}},
	})
	if err != nil {
		log.Fatal(err)
	}
	decoding, err := spec.Models()[0].Decode(context.Background(), data, true)
	if err != nil {
		log.Fatal(err)
	}
	sky := decoding.Latents["sky"]
	for row, state := range sky.Path {
		fmt.Printf("%s %.1f\n", sky.States[state], sky.Probabilities[state][row])
	}
	// Output:
	// fair 1.0
	// fair 1.0
	// unsettled 1.0
}
