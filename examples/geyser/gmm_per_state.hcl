# Two states, in each of which the wait follows a mixture of two Gaussians.
data {
  path = "geyser.csv"
}

model "gmm_per_state" {
  latent "chain" "phase" {
    states = 2
  }

  observed "waiting" {
    given = [latent.phase]

    emission "gmm" {
      components = 2
    }
  }
}
