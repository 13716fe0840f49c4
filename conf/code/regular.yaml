# A seeded regular LDPC code; the rate is 1/2 unless d_c or k is given
_target_: gbench.decoding.codes.regular.Regular
n: 96 # the block length, which for nr is the number of bits in one transmission
d_v: 3 # the number of checks at each bit
d_c: null # the number of bits at each check, or null for rate 1/2
k: null # the message length, which for nr includes the CRC
seed: 0 # the seed of the random graph
