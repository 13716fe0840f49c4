# @package _global_
# A small network with whole-number weights, made for certify=true
cnn:
  _target_: gbench.networks.models.tiny.Tiny
  depth: 2 # the number of hidden layers, or of blocks in each stage
  width: 8 # the number of channels or hidden units
  kernel: 3 # the side of a convolution's kernel
  bit_cost: 6.0 # the weight of the description's length in the training loss
train:
  epochs: ${sizes.tiny_epochs}
  lr: 0.06
  batch_size: 128
  weight_decay: 0.0
  milestones: []
