# Full MNIST, from gbench fetch or a folder of IDX files
_target_: gbench.networks.datasets.named.Mnist
path: null # the file or folder with the data
