summary: Move each image by up to `pixels` in each direction
_target_: gbench.networks.training.augmentations.shift
applies_to: [network]
pixels: 2 # the largest move
