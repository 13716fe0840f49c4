# Plain, normalised or offset min-sum; not trained
_target_: gbench.decoding.decoders.min_sum.MinSum
T: 5 # the number of iterations
scale: 1.0 # the factor on each message
offset: 0.0 # what is taken off the size of each message
schedule: flooding # flooding; or layered, in which the checks answer in row order
bits: null # the bits of a message in fixed point, or null for floating point
step: 0.5 # the LLR that one unit stands for in fixed point
checks: null # null for H as given; or a number of light parity checks, or auto
weights: null # a weights.csv or parameters.csv to start from, or for an ensemble its exported folder
