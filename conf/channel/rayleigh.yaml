# Gaussian noise after Rayleigh fading, which the receiver knows
_target_: gbench.decoding.channels.gaussian.Rayleigh
ebn0_db: 2.0 # Eb/N0 in dB
esn0_db: null # Es/N0 in dB, in place of ebn0_db
spread_db: 0.0 # each frame's Eb/N0 is uniform within this of ebn0_db
modulation: bpsk # bpsk, qpsk, qam16, qam64 or qam256
demapper: exact # exact or max_log
coherence: 1 # the number of symbols that share a gain, or frame
