# @package _global_
# Layers (CNN paper, Figure 3)
defaults:
  - override /task: cnn

grid:
  width:
    smoke: "8"
    quick: "16"
    converged: 8,16,32
    paper: 200,600,1000
  depth:
    smoke: 2,3,4
    quick: 2,3,4,5
    converged: 2,3,4,5,6
    paper: 3,4,5,6,7,8
  updates:
    converged: 80000 # a deep network's norms take longer to settle

train:
  updates: ${oc.select:grid.updates.${scale},null}

hydra:
  sweeper:
    params:
      cnn.width: ${grid.width.${scale}}
      cnn.depth: ${grid.depth.${scale}}
