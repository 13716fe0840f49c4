# The same graph with a separate filter at each position
_target_: gbench.networks.models.paper.Local
depth: 3 # the number of hidden layers, or of blocks in each stage
width: ${sizes.local_width} # the number of channels or hidden units
kernel: 2 # the side of a convolution's kernel
stride: 1 # the step of a convolution
