# A primitive BCH code, with H made of cyclic shifts
kind: bch
n: 63
k: 45
