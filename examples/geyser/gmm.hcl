# Old Faithful's waits, in minutes, as a Gaussian mixture: each wait is drawn afresh.
data {
  path = "geyser.csv"
}

model "gmm" {
  latent "mixture" "wait" {
    states = ["short", "long"]
  }

  observed "waiting" {
    given = [latent.wait]
    emission "gaussian" {}
  }
}
