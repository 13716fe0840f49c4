# Plain, normalised or offset min-sum; not trained
_target_: gbench.decoding.decoders.min_sum.MinSum
T: 5
scale: 1.0
offset: 0.0
schedule: flooding
bits: null
step: 0.5
checks: null # H as given; or a number of light checks, or auto
weights: null # a weights.csv or parameters.csv to start from
