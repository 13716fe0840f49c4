# Wi-Fi (802.11n): n is 648, 1296 or 1944, at rate 1/2, 2/3, 3/4 or 5/6
_target_: gbench.decoding.codes.ieee.Wifi
n: 648 # the block length, which for nr is the number of bits in one transmission
rate: 1/2 # one of the standard's rates
errors: information # which bits count in error rates and in training: all, or information
