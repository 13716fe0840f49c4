# BPSK in Gaussian noise with rare, strong impulses
_target_: impulsive.build
ebn0_db: 5.0
share: 0.02 # of the bits that an impulse hits
strength: 10.0 # its standard deviation, over the background's
