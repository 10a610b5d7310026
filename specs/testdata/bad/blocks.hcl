data {
  pth     = "a.csv"
  decimal = ";"
}
data {}

fit {
  restarts  = 0
  tolerance = -1
  seed      = 1.5
}

modle "a" {}

model "m" {
  latent "chian" "sky" {
    fixed = ["transition"]
  }
  latent "chain" "sky" {}
  observed "x" {
    given = [latent.skye, sky]
  }
  observed "y" {
    emission "gaussian" {}
    emission "poisson" {}
  }
}

model "m" {}
