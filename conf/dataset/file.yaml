# Your own data: a CSV table, .npz, .mat, IDX files, or a folder of images for each class
_target_: gbench.networks.datasets.file.DatasetFile
path: null # the file or folder with the data
test: null # the folder, file, arrays or column that gives the test set
channels: auto # where the channels of an array of images are: auto, first or last
scaling: auto # unit for images and standard for a table; or none
label: null # the column or array of labels
ignore: [] # columns or arrays to leave out
keep: [] # columns or arrays to take as they stand, though they look like ids or mistakes
header: null # false for a table with no header, true for a header that looks like data
shape: [] # reads each row as an image, as in [28,28]
size: null # resizes a folder's images to this height and width
layout: auto # or classes, if each sub-folder is a class whatever it is named or holds
