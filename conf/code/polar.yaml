# A polar code, with no CRC
_target_: gbench.decoding.codes.polar.Polar
n: 64
k: 32
design: bhattacharyya # or nr, the sequence of 5G
design_db: 4.0 # the Es/N0 of the Bhattacharyya parameters
systematic: false # decides which bits code.errors=information counts
