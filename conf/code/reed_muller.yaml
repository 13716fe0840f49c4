# A Reed-Muller code of order r and length 2^m
_target_: gbench.decoding.codes.polar.ReedMuller
r: 2 # the order
m: 5 # the block length is 2^m
