# BPSK with independent Rayleigh fading that the receiver knows
kind: rayleigh
ebn0_db: 2.0
llr_max: 20.0
