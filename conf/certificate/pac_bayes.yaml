summary: Train a network with Gaussian weights, and pay for their distance from the initial ones
_target_: gbench.networks.certificates.pac_bayes.method.PacBayes
applies_to: [network]
version: 4
