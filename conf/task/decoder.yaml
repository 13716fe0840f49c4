# @package _global_
# Neural channel decoders (Adiga et al.)
task: decoder
m: 1000 # the number of training frames
seeds: ${sizes.decoder_seeds} # the number of seeds for each point
delta: 0.05 # the probability with which a guarantee may fail
train:
  steps: ${sizes.steps} # the number of training steps
  lr: 0.01 # the learning rate
  batch_size: 128 # the samples in each step
  weight_decay: 0.0 # the weight decay
  milestones: [] # the rate drops tenfold after each of these
  optimizer: adam # sgd, adam, adamw or your own
  loss: null # null for the recipe's own; or cross_entropy, bits, frames or your own
  clip: null # the largest norm of a step's gradient
  floor_db: null # with recipe=practical, the Eb/N0 at which it also lowers the error floor
  warmup: 0 # steps over which the rate rises from 0
  keep: last # last; or best, the weights with the least validation error
  patience: null # stop after this many checks of the validation error with no improvement
test:
  frames: ${sizes.test_frames} # the number of test frames
# Every option of these groups has these keys, a user's too.
decoder:
  pretrained_elsewhere: false # true asserts that the weights which it loads never saw these frames
code:
  errors: all # which bits count in error rates and in training: all, or information
  punctured: [] # positions from 1, or ranges such as 257-320, that are not sent
  shortened: [] # positions that are known to be 0
  information: [] # the positions that hold the message
  interleave: false # whether the bits go through the interleaver of 5G, which matters for QPSK and QAM
channel:
  llr_max: 20.0 # LLRs are clipped to this size
