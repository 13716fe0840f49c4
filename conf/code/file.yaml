# Your own H: alist, a base matrix, text or CSV, lists of bits, .npy, .npz, .mat or .mtx
_target_: gbench.decoding.codes.file.CodeFile
path: null # the file with H
lift: null # Z, for a base matrix with no header
variable: null # which array of a .npz or .mat file
format: auto # auto; or alist, dense, base or rows
header: null # whether a table's first row is a header, where it could be either
index: null # whether a table's first column is an index, where it could be either
transpose: null # must be true or false if the file has more checks than bits
generator: null # a file with G, which says where the message is
