# Min-sum with one scale and one offset, chosen on the training frames
_target_: gbench.decoding.decoders.min_sum.TunedMinSum
T: 5 # the number of iterations
schedule: flooding # flooding; or layered, in which the checks answer in row order
bits: null # the bits of a message in fixed point, or null for floating point
step: 0.5 # the LLR that one unit stands for in fixed point
checks: null # null for H as given; or a number of light parity checks, or auto
weights: null # a weights.csv or parameters.csv to start from, or for an ensemble its exported folder
