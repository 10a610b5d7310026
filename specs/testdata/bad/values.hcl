variable "count" { default = 2 }
variable "unset" {}

model "m" {
  for_each = [2, 2]
  latent "chain" "z" {
    states     = var.cuont
    initial    = stationary
    transition = [[0.5, 0.5], [1]]
    terminal   = [1 / 0, 0]
    smoothing  = 0 / 0
    labels     = rnage(3)
    inputs     = npy("absent.npy")
    topology   = var.unset
  }
}
