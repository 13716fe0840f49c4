# @package _global_
# Message length, and so the rate, for regular codes with n = 360 and d_v = 3, at T = 3
defaults:
  - override /task: decoder
  - override /code: regular

code:
  n: 360 # for which each of these k gives a whole row weight

decoder:
  T: 3

grid:
  k:
    smoke: 90,180
    quick: 90,144,180,240,270
    converged: 90,144,180,225,240,270,288
    paper: 90,144,180,225,240,270,288

hydra:
  sweeper:
    params:
      code.k: ${grid.k.${scale}}
