summary: Turn, scale and move each image a little, as suits handwriting
_target_: gbench.networks.training.augmentations.affine
applies_to: [network]
degrees: 10.0 # the largest turn
scale: 0.1 # the largest change in size, as a share
pixels: 2.0 # the largest move
