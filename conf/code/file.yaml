# Your own H: alist, a base matrix, text or CSV, lists of bits, .npy, .npz, .mat or .mtx
_target_: gbench.decoding.codes.file.CodeFile
path: null
lift: null # Z, for a base matrix with no header
variable: null # which array of a .npz or .mat file
format: auto # or alist, dense, base, rows
header: null # whether a table's first row is a header, where it could be either
index: null # likewise, whether its first column is an index
transpose: null # must be true or false if the file has more checks than bits
generator: null # a file with G, which says where the message is
