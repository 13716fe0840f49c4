# @package _global_
# Convolutional image classifiers (Galanti et al.)
task: cnn
m: ${sizes.images}
seeds: ${sizes.cnn_seeds}
delta: 0.001
gamma: 1.0
train:
  epochs: ${sizes.epochs}
  lr: 0.01
  batch_size: 32
  weight_decay: 3.0e-3
  momentum: 0.9
  milestones: [60, 100, 300]
  reduction: mean # of the squared error over classes; or sum
  precision: fp32 # or tf32, bf16
