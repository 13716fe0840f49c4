# 5G NR, with k message bits and n bits sent
_target_: gbench.decoding.codes.nr.Nr
k: 256 # the message length, which for nr includes the CRC
n: 512 # the block length, which for nr is the number of bits in one transmission
graph: null # base graph 1 or 2, or null to choose as the standard does
rv: [0] # the redundancy version of each transmission
interleave: true # whether the bits go through the interleaver of 5G, which matters for QPSK and QAM
errors: information # which bits count in error rates and in training: all, or information
