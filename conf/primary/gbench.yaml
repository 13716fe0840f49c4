defaults:
  - _self_
  - task: decoder
  - code: tanner
  - decoder: nnms
  - post: none
  - channel: awgn
  - cnn: conv
  - dataset: mnist5k
  - scale: quick
  - recipe: paper
  - sweep: null
  - launcher: serial

seed: 0 # the first seed
certify: false # or true, holdout, laplace, fresh, pac_bayes, pick_to_learn
holdout: 0.1 # the share of the m samples that certify=holdout keeps out of training
validation: 0.0 # the share of the training samples that is set aside for choosing
history: [] # measures and bounds to record through training
logger: none # or tensorboard
risks: [] # errors to test and certify besides the plain one, such as class_error
device: auto # or cpu, cuda
backend: auto # or torch, fused
threads: null # for each job; null shares out the cores
checkpoint_s: 60 # seconds between checkpoints
name: null # null: something readable, such as nnms-T
root: runs
report: true # write report.html when the sweep ends

hydra:
  mode: MULTIRUN
