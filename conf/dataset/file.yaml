# Your own .npz of images and labels
kind: file
path: null
scaling: unit
label_noise: 0.0
channels: auto # or first, last
