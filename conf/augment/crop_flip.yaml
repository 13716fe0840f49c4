summary: Move each image by up to `pixels`, and mirror half of them, as is usual for photographs
_target_: gbench.networks.training.augmentations.crop_flip
applies_to: [network]
pixels: 4 # the largest move
