# WiMAX (802.16e): n from 576 to 2304, at rate 1/2, 2/3A, 2/3B, 3/4A, 3/4B or 5/6
_target_: gbench.decoding.codes.ieee.Wimax
n: 576 # the block length, which for nr is the number of bits in one transmission
rate: 1/2 # one of the standard's rates
errors: information # which bits count in error rates and in training: all, or information
