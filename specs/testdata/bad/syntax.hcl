model "m" {
  latent "chain" "z" {
    states = [1, 2
  }
}
