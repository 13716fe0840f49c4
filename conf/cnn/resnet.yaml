# @package _global_
# A residual network of three stages; depth 3 and width 16 is ResNet-20
cnn:
  _target_: gbench.networks.models.resnet.ResNet
  depth: 1 # the number of hidden layers, or of blocks in each stage
  width: 8 # the number of channels or hidden units
  bias: true # whether the layers have biases
  dropout: 0.0 # the share of hidden values that training drops
  batch_norm: true # whether batch normalisation follows the hidden layers
train:
  epochs: ${oc.select:sizes.adam_epochs,10}
  loss: cross_entropy
  optimizer: adam
  lr: 0.01
  batch_size: 64
  weight_decay: 0.0
  decay: cosine
  milestones: []
