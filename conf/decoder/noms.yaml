# Neural offset min-sum: learns an offset for each edge and iteration
_target_: gbench.decoding.decoders.min_sum.Noms
T: 5 # the number of iterations
w: 2.0 # weights stay within ±w, and offsets and channel weights in [0, w]
share: none # which messages share a weight: none, iterations, edges, all, protograph or degree
recurrent: false # whether protograph and degree weights also serve all iterations
channel_weights: false # whether it also learns a weight on each LLR in each iteration
schedule: flooding # flooding; or layered, in which the checks answer in row order
bits: null # the bits of a message in fixed point, or null for floating point
step: 0.5 # the LLR that one unit stands for in fixed point
checks: null # null for H as given; or a number of light parity checks, or auto
weights: null # a weights.csv or parameters.csv to start from, or for an ensemble its exported folder
