"""Compression: a model that K bits describe has its share 2^-K of δ (Occam's razor).

The bound covers all descriptions at once, so it holds however one was found. gbench tries several
step sizes, and fine-tuned copies with more sharing or with whole-number weights, and keeps the
best. Whatever is not in the description is taken as fixed before the data:

- A built-in decoder's has its sharing, step size and weights, but not H, the channel, the rule, the
  schedule, T, w or the bits. One with no weights is the only model of its kind, so K = 0.
- That of `conv`, `local` or `tiny` has each layer's shape, any standardisation and the weights, but
  not the images' shape and range, or the labels.
- Any other module's has its weights, its running statistics and any standardisation, but not its
  structure or its initial weights.
"""
