# A polar code, with no CRC
_target_: gbench.decoding.codes.polar.Polar
n: 64 # the block length, which for nr is the number of bits in one transmission
k: 32 # the message length, which for nr includes the CRC
design: bhattacharyya # bhattacharyya; or nr, the sequence of 5G
design_db: 4.0 # the Es/N0 of the Bhattacharyya parameters
systematic: false # decides which bits code.errors=information counts
