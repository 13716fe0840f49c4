summary: Turn, scale and move each image a little, as suits handwriting
_target_: gbench.networks.training.augmentations.affine
applies_to: [network]
degrees: 10.0
scale: 0.1
pixels: 2.0
