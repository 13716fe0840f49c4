# Ordered-statistics decoding, where the decoder's output is no codeword
order: 2 # the most bits of the basis that it flips, from 0 to 4
