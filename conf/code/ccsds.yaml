# A short CCSDS code of rate 1/2, for telecommands
_target_: gbench.decoding.codes.ccsds.Ccsds
n: 128 # the block length: 128, 256 or 512
