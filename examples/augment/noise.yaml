summary: Gaussian noise, in the units of the inputs
_target_: noise.gaussian
spread: 0.1
