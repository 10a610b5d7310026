# A switching autoregression: each regime has its own level, persistence and noise.
data {
  path = "macro.csv"
  time = "quarter"
}

model "inflation" {
  latent "chain" "regime" {
    states  = 2
    initial = "stationary"
  }

  observed "inflation" {
    given = [latent.regime]
    lags  = 1
    emission "gaussian" {}
  }
}
