# Min-sum with one scale and one offset, chosen on the training frames
_target_: gbench.decoding.decoders.min_sum.TunedMinSum
T: 5
schedule: flooding
bits: null
step: 0.5
checks: null # H as given; or a number of light checks, or auto
weights: null # a weights.csv or parameters.csv to start from
