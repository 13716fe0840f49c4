# Fashion-MNIST, from gbench fetch or a folder of IDX files
kind: fashion_mnist
path: null
scaling: unit
label_noise: 0.0
