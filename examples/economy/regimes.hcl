# Regimes in US growth and inflation, by quarter. Try --var regimes=2.
variable "regimes" {
  default = 3
}

data {
  path = "macro.csv"
  time = "quarter"
}

model "economy" {
  latent "chain" "regime" {
    states = var.regimes
  }

  observed "rates" {
    given   = [latent.regime]
    columns = ["growth", "inflation"]

    emission "gaussian" {
      covariance = "diag"
    }
  }
}
