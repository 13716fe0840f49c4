# @package _global_
# A multilayer perceptron, for images or a table of features
cnn:
  _target_: gbench.networks.models.mlp.Mlp
  depth: 2 # the number of hidden layers, or of blocks in each stage
  width: 128 # the number of channels or hidden units
  bias: true # whether the layers have biases
  dropout: 0.0 # the share of hidden values that training drops
  batch_norm: false # whether batch normalisation follows the hidden layers
train:
  epochs: ${oc.select:sizes.adam_epochs,10}
  loss: cross_entropy
  optimizer: adam
  lr: 0.003
  batch_size: 64
  weight_decay: 0.0
  decay: cosine
  milestones: []
