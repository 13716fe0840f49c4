# Flips each bit with probability p
kind: bsc
p: 0.08
llr_max: 20.0
