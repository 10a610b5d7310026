// Command hmmrun fits and uses hidden Markov models and their relatives.
package main

import (
	"os"

	"github.com/hmmrun/hmmrun/internal/cli"
)

func main() { os.Exit(cli.Main()) }
