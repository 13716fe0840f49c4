# @package _global_
# Convolutional image classifiers (Galanti et al.)
task: cnn
m: ${sizes.images} # the size of the training set; null takes all the images
seeds: ${sizes.cnn_seeds} # the number of seeds for each point
delta: 0.001 # the probability with which a guarantee may fail
gamma: 1.0 # the margin of the networks' bounds, or auto
train:
  epochs: ${sizes.epochs} # the number of epochs; null sets it from the weight decay
  lr: 0.01 # the learning rate
  batch_size: 32 # the samples in each step
  weight_decay: 3.0e-3 # the weight decay
  momentum: 0.9 # the momentum
  milestones: [60, 100, 300] # the rate drops tenfold after each of these
  reduction: mean # mean or sum, of the squared error over the classes
  precision: fp32 # fp32, tf32 or bf16, for the training steps. With tf32 or bf16, a GPU also computes the history in tf32. The final scores are always in fp32
  updates: null # a number of steps, in place of epochs
  loss: mse # mse, cross_entropy or your own
  optimizer: sgd # sgd, adam, adamw or your own
  decay: milestones # how the rate falls: milestones or cosine
  stop_loss: null # stop at the first epoch whose training loss is at most this
  clip: null # the largest norm of a step's gradient
  augment: none # none, shift, crop_flip, affine or your own
  warmup: 0 # steps over which the rate rises from 0
  keep: last # last; or best, the weights with the least validation error
  patience: null # stop after this many checks of the validation error with no improvement
measures: none # none, norms, all or a list of names
# Every option of these groups has these keys, a user's too.
cnn:
  pretrained_elsewhere: false # true asserts that the weights which it loads never saw this data
dataset:
  scaling: unit # unit maps bytes to [0, 1], standard gives mean 0 and spread 1, and none keeps the values
  label_noise: 0.0 # the probability that a train or test label is drawn again
  split: given # given; or random, which splits all images afresh for each seed
  independent: false # true asserts that samples which repeat are still independent
  unlabelled: null # a file or folder of inputs, for certificate_trained
  group: null # the column or array that says which samples belong together
