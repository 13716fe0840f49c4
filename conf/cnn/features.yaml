# @package _global_
# A linear model on fixed image features, made for pac_bayes and pick_to_learn
cnn:
  _target_: gbench.networks.models.features.Features
  orientations: 12 # the number of bins for a gradient's direction
  grid: 7 # the number of cells along each side of the image
  deskew: true # whether each image is first sheared upright
train:
  epochs: ${oc.select:sizes.adam_epochs,10}
  loss: cross_entropy
  optimizer: adam
  lr: 0.1
  batch_size: 128
  weight_decay: 0.0
  decay: cosine
  milestones: []
