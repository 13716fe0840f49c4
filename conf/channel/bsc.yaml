# Flips each bit with probability p
_target_: gbench.decoding.channels.binary.Bsc
p: 0.08 # the probability that a bit is flipped or erased
