# 5,000 real MNIST digits (4,000 to train); needs no download
kind: mnist5k
scaling: unit
label_noise: 0.0
