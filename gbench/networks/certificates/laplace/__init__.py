"""PAC-Bayes about the trained weights. docs/laplace.md derives it.

The last layer is the head, and the rest is the front. The front is drawn first, and the head's
posterior is then fitted to that very front, so their costs add up. In nats, these are:

- For each Gaussian tensor, ln(dQ/dP) at its draw, and ln 256 for its prior's deviation.
- For a tensor of the front, also ln 2, for whether its prior lies about 0 or the initial weights.
- For a front that is written out in K bits, K ln 2.
- For a standardisation of images, 32 ln 2 for each of its two numbers.

A prior that is chosen from a list is a mixture over that list, which is why each choice costs the
logarithm of the list's length. A tensor's prior is N(0, σ² I) about its centre, which is the same
in every orthonormal basis, so the posterior may be diagonal along axes that come from the data.
Along an axis with the mean μ and the spread s, in units of σ, a standard normal draw z costs ((μ +
sz)² − z²)/2 − ln s. Along all other axes the posterior is the prior, and costs nothing.
"""
