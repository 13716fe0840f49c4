# @package _global_
# LeNet-5: convolutions with pooling, then two hidden layers
cnn:
  _target_: gbench.networks.models.lenet.LeNet
  depth: 2 # the number of hidden layers, or of blocks in each stage
  width: 6 # the number of channels or hidden units
  bias: true # whether the layers have biases
  dropout: 0.0 # the share of hidden values that training drops
  batch_norm: false # whether batch normalisation follows the hidden layers
train:
  epochs: ${oc.select:sizes.adam_epochs,10}
  loss: cross_entropy
  optimizer: adam
  lr: 0.003
  batch_size: 128
  weight_decay: 0.0
  decay: cosine
  milestones: []
