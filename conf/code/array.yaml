# An array LDPC code of length p², with `rows` checks at each bit
_target_: gbench.decoding.codes.array.Array
p: 11
rows: 4
