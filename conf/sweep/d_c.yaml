# @package _global_
# Row weight, for regular codes with d_v = 3 and 180 message bits, at T = 3
defaults:
  - override /task: decoder
  - override /code: regular

code:
  n: ${oc.select:grid.n.d_c_${code.d_c},360}

decoder:
  T: 3

grid:
  n: { d_c_4: 720, d_c_5: 450, d_c_6: 360, d_c_8: 288, d_c_9: 270, d_c_12: 240, d_c_15: 225 }
  d_c:
    smoke: 6,9
    quick: 4,5,6,9,12
    converged: 4,5,6,8,9,12,15
    paper: 4,5,6,8,9,12,15

hydra:
  sweeper:
    params:
      code.d_c: ${grid.d_c.${scale}}
