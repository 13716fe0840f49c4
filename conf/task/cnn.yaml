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
  updates: null # a number of steps, in place of epochs
  loss: mse # or cross_entropy
  optimizer: sgd # or adam, adamw
  decay: milestones # or cosine
  stop_loss: null # stop at the first epoch whose training loss is at most this
  clip: null # the largest norm of a step's gradient
  augment: none # or shift, crop_flip, affine
  warmup: 0 # steps over which the rate rises from 0
  keep: last # or best, the weights with the least validation error
  patience: null # stop after this many checks of the validation error with no improvement
measures: none # or norms, all, or a list of names
# Every option of these groups has these keys, a user's too.
cnn:
  pretrained_elsewhere: false # true asserts that the weights which it loads never saw this data
dataset:
  scaling: unit # or standard, none
  label_noise: 0.0
  split: given # or random
  independent: false # true asserts that samples which repeat are still independent
  unlabelled: null # a file or folder of inputs, for certificate_trained
  group: null # the column or array that says which samples belong together
