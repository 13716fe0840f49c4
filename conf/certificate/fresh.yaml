summary: Count the trained model's own errors on new frames, or for a network on the test samples
_target_: gbench.certificates.fresh.Fresh
uses: [test_frames, certified_ebn0_db]
needs_clean_start: [network] # whose earlier weights may have seen the test samples
