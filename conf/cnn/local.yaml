# The same graph with a separate filter at each position
kind: local
depth: 3
width: ${sizes.local_width}
kernel: 2
stride: 1
