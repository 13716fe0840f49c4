# @package _global_
# Channels (CNN paper, Figure 2)
defaults:
  - override /task: cnn

grid:
  depth:
    smoke: "3"
    quick: "3"
    converged: 3,4
    paper: 3,4,5
  width:
    smoke: 8,12,16
    quick: 8,16,24,32
    converged: 8,16,32,64
    paper: 50,100,200,600,1000
  updates:
    converged:
      depth_4: 80000 # its norms take longer to settle

train:
  updates: ${oc.select:grid.updates.${scale}.depth_${cnn.depth},null}

hydra:
  sweeper:
    params:
      cnn.depth: ${grid.depth.${scale}}
      cnn.width: ${grid.width.${scale}}
