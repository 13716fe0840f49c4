# Gaussian noise
_target_: gbench.decoding.channels.gaussian.Awgn
ebn0_db: 2.0
esn0_db: null # in place of ebn0_db
spread_db: 0.0 # each frame's Eb/N0 is uniform within this of ebn0_db
modulation: bpsk # or qpsk, qam16, qam64, qam256
demapper: exact # or max_log
