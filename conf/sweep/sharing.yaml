# @package _global_
# Shared against unshared filters
defaults:
  - override /task: cnn

grid:
  width:
    smoke: "4"
    quick: "16"
    paper: 8,16,32

hydra:
  sweeper:
    params:
      cnn: conv,local
      cnn.width: ${grid.width.${scale}}
