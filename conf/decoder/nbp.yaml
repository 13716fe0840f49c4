# Neural belief propagation: learns a weight for each input of each message
_target_: gbench.decoding.decoders.sum_product.Nbp
T: 5
w: 2.0
share: none
recurrent: false
schedule: flooding
checks: null # H as given; or a number of light checks, or auto
weights: null # a weights.csv or parameters.csv to start from
