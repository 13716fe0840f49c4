# Min-sum decoders on light checks, each trained on the failures of those before it
_target_: gbench.decoding.decoders.ensemble.Ensemble
members: 8
T: 50 # the most iterations of each member
bits: null
step: 0.5
weights: null # the folder that export wrote for an ensemble
