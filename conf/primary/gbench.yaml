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
  - launcher: local

seed: 0 # the first seed
certify: false # false; or true, holdout, fresh, laplace, pac_bayes, pick_to_learn or pick_to_learn_warm
holdout: 0.1 # the share of the m samples that certify=holdout keeps out of training
validation: 0.0 # the share of the training samples that is set aside for choosing
history: [] # measures and bounds to record through training
logger: none # none, tensorboard or your own
risks: [] # errors to test and certify besides the plain one, such as class_error
device: auto # auto, cpu or cuda
backend: auto # auto, torch or fused, which means gbench's own kernels
threads: null # the threads for each job; null shares out the cores
checkpoint_s: 60 # seconds between checkpoints
name: null # the results go to root/name; null gives a name such as nnms-T
root: runs # the folder of all results
report: true # write report.html when the sweep ends

hydra:
  mode: MULTIRUN
