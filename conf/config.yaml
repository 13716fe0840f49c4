defaults:
  - _self_
  - task: decoder
  - code: tanner
  - decoder: nnms
  - channel: awgn
  - cnn: conv
  - dataset: mnist5k
  - scale: quick
  - sweep: null
  - launcher: serial

seed: 0 # the first seed
certify: false
device: auto # or cpu, cuda
backend: auto # or torch, fused
threads: null # for each job; null shares out the cores
checkpoint_s: 60 # seconds between checkpoints
name: null # null: something readable, such as nnms-T
root: runs
report: true # write report.html when the sweep ends

hydra:
  mode: MULTIRUN
