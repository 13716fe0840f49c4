# 5G NR, with k message bits and n bits sent
_target_: gbench.decoding.codes.nr.Nr
k: 256 # with the CRC's bits
n: 512
graph: null # base graph 1 or 2; null chooses as the standard does
rv: [0] # the redundancy version of each transmission
interleave: true
errors: information
