# Erases each bit with probability p
kind: bec
p: 0.45
llr_max: 20.0
