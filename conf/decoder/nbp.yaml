# Neural belief propagation: learns a weight for each input of each message
_target_: gbench.decoding.decoders.sum_product.Nbp
T: 5 # the number of iterations
w: 2.0 # weights stay within ±w, and offsets and channel weights in [0, w]
share: none # which messages share a weight: none, iterations, edges, all, protograph or degree
recurrent: false # whether protograph and degree weights also serve all iterations
schedule: flooding # flooding; or layered, in which the checks answer in row order
checks: null # null for H as given; or a number of light parity checks, or auto
weights: null # a weights.csv or parameters.csv to start from, or for an ensemble its exported folder
