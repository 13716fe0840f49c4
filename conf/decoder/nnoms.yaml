# Learns both a scale and an offset for each edge and iteration
_target_: gbench.decoding.decoders.min_sum.Nnoms
T: 5
w: 2.0
share: none
recurrent: false
channel_weights: false
schedule: flooding
bits: null
step: 0.5
checks: null # H as given; or a number of light checks, or auto
weights: null # a weights.csv or parameters.csv to start from
