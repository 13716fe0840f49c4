summary: Draw one network from a Gaussian about the trained weights, and pay for how narrow it is
_target_: gbench.networks.certificates.laplace.method.Laplace
applies_to: [network]
version: 2
