# BPSK in Gaussian noise
kind: awgn
ebn0_db: 2.0
llr_max: 20.0
