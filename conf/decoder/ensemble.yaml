# Min-sum decoders on light checks, each trained on the failures of those before it
_target_: gbench.decoding.decoders.ensemble.Ensemble
members: 8 # the number of decoders in the ensemble
T: 50 # the number of iterations
bits: null # the bits of a message in fixed point, or null for floating point
step: 0.5 # the LLR that one unit stands for in fixed point
weights: null # a weights.csv or parameters.csv to start from, or for an ensemble its exported folder
