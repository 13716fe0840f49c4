# @package _global_
# The number of light checks of BCH(63,45), whose own H has 18 dense ones
defaults:
  - override /task: decoder
  - override /code: bch

channel:
  ebn0_db: 4.0

grid:
  checks:
    smoke: 18,36
    quick: 18,36,72,144,288
    converged: 18,36,72,144,288,576
    paper: 18,36,72,144,288,576

hydra:
  sweeper:
    params:
      decoder.checks: ${grid.checks.${scale}}
