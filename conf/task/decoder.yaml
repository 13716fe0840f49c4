# @package _global_
# Neural channel decoders (Adiga et al.)
task: decoder
m: 1000
seeds: ${sizes.decoder_seeds}
delta: 0.05
train:
  steps: ${sizes.steps}
  lr: 0.01
  batch_size: 128
  weight_decay: 0.0
  milestones: []
  optimizer: adam # or adamw, sgd
  loss: null # the recipe's own; or cross_entropy, bits, frames
  clip: null # the largest norm of a step's gradient
  floor_db: null # with recipe=practical, the Eb/N0 at which it also lowers the error floor
  warmup: 0 # steps over which the rate rises from 0
  keep: last # or best, the weights with the least validation error
  patience: null # stop after this many checks of the validation error with no improvement
test:
  frames: ${sizes.test_frames}
# Every option of these groups has these keys, a user's too.
decoder:
  pretrained_elsewhere: false # true asserts that the weights which it loads never saw these frames
code:
  errors: all # or information
  punctured: [] # positions from 1, or ranges such as 257-320, that are not sent
  shortened: [] # those that are known to be 0
  information: [] # those that hold the message
  interleave: false # 5G's bit interleaver, for QPSK and QAM
channel:
  llr_max: 20.0
