# @package _global_
# Weight decay (CNN paper, Figure 4)
defaults:
  - override /task: cnn

grid:
  width:
    smoke: "8"
    quick: "16"
    converged: 8,16,32
    paper: 200,600,1000
  weight_decay:
    smoke: 1e-4,3e-3,1e-2
    quick: 1e-4,1e-3,3e-3,1e-2
    converged: 3e-4,5e-4,1e-3,3e-3,1e-2
    paper: 1e-4,3e-4,1e-3,3e-3,1e-2

hydra:
  sweeper:
    params:
      cnn.width: ${grid.width.${scale}}
      train.weight_decay: ${grid.weight_decay.${scale}}
