# Erases each bit with probability p
_target_: gbench.decoding.channels.binary.Bec
p: 0.45 # the probability that a bit is flipped or erased
