# Plain belief propagation (sum-product); not trained
_target_: gbench.decoding.decoders.sum_product.Bp
T: 5
schedule: flooding
checks: null # H as given; or a number of light checks, or auto
weights: null # a weights.csv or parameters.csv to start from
