# A Hamming code
_target_: gbench.decoding.codes.hamming.Hamming
n: 7 # the block length, which for nr is the number of bits in one transmission
k: null # the message length, which for nr includes the CRC
