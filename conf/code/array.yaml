# An array LDPC code of length p², with `rows` checks at each bit
_target_: gbench.decoding.codes.array.Array
p: 11 # a prime, whose square is the block length
rows: 4 # the number of checks at each bit
