# CIFAR-10, from gbench fetch or a folder of its binary files
_target_: gbench.networks.datasets.cifar.Cifar10
path: null # the file or folder with the data
