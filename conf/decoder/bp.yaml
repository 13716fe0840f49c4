# Plain belief propagation (sum-product); not trained
_target_: gbench.decoding.decoders.sum_product.Bp
T: 5 # the number of iterations
schedule: flooding # flooding; or layered, in which the checks answer in row order
checks: null # null for H as given; or a number of light parity checks, or auto
weights: null # a weights.csv or parameters.csv to start from, or for an ensemble its exported folder
