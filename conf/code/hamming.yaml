# A Hamming code
kind: hamming
n: 7
k: null
