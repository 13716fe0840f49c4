# A primitive BCH code, with H made of cyclic shifts
_target_: gbench.decoding.codes.bch.Bch
n: 63 # the block length, which for nr is the number of bits in one transmission
k: 45 # the message length, which for nr includes the CRC
