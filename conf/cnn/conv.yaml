# CONV-L-H of the paper: bias-free convolutions, then one linear layer
_target_: gbench.networks.models.paper.Conv
depth: 3 # the number of hidden layers, or of blocks in each stage
width: ${sizes.width} # the number of channels or hidden units
kernel: 2 # the side of a convolution's kernel
stride: 1 # the step of a convolution
bias: false # whether the layers have biases
