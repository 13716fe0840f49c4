# Your own H: alist, QC base matrix, dense text or CSV, .npy, .npz or .mat
kind: file
path: null
lift: null # Z, for a base matrix with no header
variable: null # which array of a .npz or .mat file
transpose: null # must be true or false if the file has more checks than bits
