# Old Faithful's waits, in minutes, as a hidden Markov model: each wait depends on the last.
data {
  path = "geyser.csv"
}

model "hmm" {
  latent "chain" "wait" {
    states = ["short", "long"]
  }

  observed "waiting" {
    given = [latent.wait]
    emission "gaussian" {}
  }
}
